package sizes

import (
	"cmp"
	"math"
	"slices"

	"github.com/kubetoll/kubetoll/attribute/internal/codec"
	"github.com/kubetoll/kubetoll/attribute/internal/kube"
)

const (
	maxLearned = 2000
	// drift is the variance by which a size may have changed since it was learned.
	drift = 0.03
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
func (e *Estimate) learnShape(m *shapeModel) {
	if b := m.fitted.and(m.measuredMean()); b.known() && m.Op.Answer != kube.Stream && !m.unlogged {
		e.learned = append(e.learned, learnedSize{m.Key, b, b.size() * float64(m.all().count)})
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

// Read adds what WriteLearned stored. Give the oldest slot first: a newer size replaces an older one
// unless it is far less sure.
func (l Learned) Read(r codec.Reader) {
	for range r.Length() {
		key, b := r.Hash(), normal(min(r.Fraction(), math.Log(maxResponseBytes)), r.Fraction()+0.001)
		if old := l[key]; !old.known() || b.variance() < old.variance()+5*drift {
			l[key] = b
		}
	}
}
