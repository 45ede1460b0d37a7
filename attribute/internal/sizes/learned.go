package sizes

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/kubetoll/kubetoll/attribute/internal/codec"
	"github.com/kubetoll/kubetoll/attribute/internal/kube"
)

const (
	maxLearned = 2000
	// drift is the variance by which a size may have changed since it was learned.
	drift = 0.03
	// A day's end keeps this many sizes, each less sure by dailyDrift, until it says next to nothing.
	maxKept, dailyDrift, maxKeptVariance = 20_000, 0.01, 1.0
)

// learnedSize is the size of a shape on the wire, or of an object in JSON.
type learnedSize struct {
	key    uint64
	belief belief
	// worth is the bytes that depend on it.
	worth float64
}

// Learned holds the sizes that earlier slots learned, by key.
type Learned map[uint64]belief

func (l Learned) belief(key uint64) belief { return l[key].moved(0, drift) }

// learnShape keeps what metrics or spans showed. A watch's size depends on its length, so it teaches nothing.
func (e *estimator) learnShape(m *shapeModel) {
	b := m.fitted.and(m.measuredMean())
	if !b.known() || m.Op.Answer == kube.Stream || m.unlogged {
		return
	}
	learned := learnedSize{m.Key, b, b.size() * float64(m.all().count)}
	if m.holdsMany() && e.population.Anchored {
		learned.key, learned.belief = ^m.Key, b.moved(math.Log(learnedObjects/m.unselected()), 0)
	}
	e.result.learned = append(e.result.learned, learned)
}

// Where objects are counted, a list is learned as if it had been of this many, so that it follows their number.
const learnedObjects = 1000

func (e *estimator) learnedList(m *shapeModel) belief {
	if scaled := e.Learned.belief(^m.Key); scaled.known() {
		return scaled.moved(math.Log(m.unselected()/learnedObjects), 0)
	}
	return e.Learned.belief(m.Key)
}

// unselected is about how many objects the list would hold without its selectors.
func (m *shapeModel) unselected() float64 {
	whole := *m
	whole.share = 1
	return whole.objects(m.all()) + kube.EmptyListBytes/max(m.objectBytes, kube.EmptyListBytes)
}

// learnCount keeps what lists said of the number of objects, for slots that have only watches to size.
func (e *estimator) learnCount() {
	if c := e.catalog; e.counted && !c.population.Anchored && c.count.hidden.known() {
		e.result.learned = append(e.result.learned, learnedSize{c.countKey(), beliefIn(c.count.objects(), c.count.variance(0)), c.count.objects() * c.size})
	}
}

// learnItems keeps the objects that stand out from their namespace's.
func (e *Estimate) learnItems(s *shelf, c *catalog) {
	for _, it := range s.items[1:] {
		if it.evidence.known() && (it.size > 2*c.profile.Bytes || it.size < s.size/2) {
			e.learned = append(e.learned, learnedSize{s.stock.KeyOf(it.family), it.evidence, 10 * max(it.size, s.size)})
		}
	}
}

// WriteLearned stores the learned sizes that are worth most.
func (e *Estimate) WriteLearned(w *codec.Writer) {
	slices.SortStableFunc(e.learned, func(a, b learnedSize) int { return cmp.Compare(b.worth, a.worth) })
	learned := e.learned[:min(len(e.learned), maxLearned)]
	w.Count(len(learned))
	for _, l := range learned {
		w.Hash(l.key)
		w.Fraction(math.Max(0, l.belief.mean()))
		w.Fraction(l.belief.variance())
	}
}

// Write stores the surest sizes at a day's end, in round numbers.
func (l Learned) Write(w *codec.Writer) {
	variance := func(key uint64) float64 { return math.Round(l[key].variance()/dailyDrift+1) * dailyDrift }
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(l)), func(key uint64) bool { return variance(key) > maxKeptVariance })
	slices.SortStableFunc(keys, func(a, b uint64) int { return cmp.Compare(variance(a), variance(b)) })
	keys = keys[:min(len(keys), maxKept)]
	w.Count(len(keys))
	for _, key := range keys {
		w.Hash(key)
		w.Fraction(math.Round(l[key].mean()*50) / 50)
		w.Fraction(variance(key))
	}
}

// Read adds what WriteLearned or Write stored. Give the oldest slot first: a newer size replaces an older one
// unless it is far less sure.
func (l Learned) Read(r codec.Reader) {
	for range r.Length() {
		key, b := r.Hash(), normal(min(r.Fraction(), math.Log(maxResponseBytes)), r.Fraction()+0.001)
		if old := l[key]; !old.known() || b.variance() < old.variance()+5*drift {
			l[key] = b
		}
	}
}
