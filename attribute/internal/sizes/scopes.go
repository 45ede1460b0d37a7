package sizes

import (
	"cmp"
	"math"
	"slices"

	"github.com/kubetoll/kubetoll/attribute/internal/kube"
)

const (
	// The busiest lists of a scope speak for it.
	maxListsWeighed = 12
	// Only the busiest namespaces are weighed: so many, and one more for so many requests, which keeps the cost of a request small.
	namespacesWeighed, requestsPerNamespace = 50, 50_000
)

// scope is a namespace or the whole cluster, with the lists that read all of its objects. They all
// read the same bytes, so one that is slow or small for reasons of its own is outvoted.
type scope struct {
	// shelf is nil for the cluster.
	shelf *shelf
	lists []*shapeModel
	// busy is about the microseconds that the lists took, or their number if they have no durations.
	busy float64
}

func (e *estimator) scopesOf(lists []*shapeModel) (namespaces []scope, whole scope) {
	index := map[*shelf]int{}
	for _, m := range lists {
		switch s := e.catalog.shelf(m.Stock); {
		case !m.isListOfMany() || m.Selection > kube.Most:
		case !m.Namespaced:
			whole.lists = append(whole.lists, m)
		default:
			if _, ok := index[s]; !ok {
				index[s], namespaces = len(namespaces), append(namespaces, scope{shelf: s})
			}
			in := &namespaces[index[s]]
			in.lists, in.busy = append(in.lists, m), in.busy+float64(m.all().count)*max(1, m.Durations().Quick)
		}
	}
	slices.SortStableFunc(namespaces, func(a, b scope) int { return cmp.Compare(b.busy, a.busy) })
	return namespaces[:min(len(namespaces), namespacesWeighed+e.responses.recorded/requestsPerNamespace)], whole
}

// witness says how well a number and size of objects explain what was seen of one list, or is nil if nothing was.
type witness func(trial *shapeModel) float64

// weighScope finds the number and the mean size of a scope's objects that best explain its lists. Lists show only
// the product, which each takes up as far as it is in doubt. sharedError is a variance common to all the witnesses,
// and the result is what they showed of that error.
func (e *estimator) weighScope(s scope, sharedError float64, witnessOf func(*shapeModel) witness) belief {
	held := &e.catalog.holding
	if s.shelf != nil {
		held = &s.shelf.holding
	}
	objects, size, mean := &held.count, beliefIn(held.size, held.meanVariance), &held.mean
	slices.SortStableFunc(s.lists, func(a, b *shapeModel) int { return cmp.Compare(b.all().count, a.all().count) })
	var trials []shapeModel
	var witnesses []witness
	for _, m := range s.lists[:min(len(s.lists), maxListsWeighed)] {
		trial := *m
		e.expect(&trial)
		if w := witnessOf(&trial); w != nil {
			trials, witnesses = append(trials, trial), append(witnesses, w)
		}
	}
	if len(witnesses) == 0 {
		return belief{}
	}
	// Two coarse grids make a fine one of their product.
	apparent, hiddenSteps, sizeSteps := size.moved(0, sharedError), 0, 16
	if objects.hidden.known() {
		hiddenSteps, sizeSteps = 7, 6
	}
	if s.shelf == nil {
		hiddenSteps, sizeSteps = 2*hiddenSteps, 2*sizeSteps
	}
	var logHidden, logCount, logSize moments
	for hidden, hiddenWeight := range objects.hidden.grid(hiddenSteps) {
		opening := objects.known
		if objects.hidden.known() {
			opening += math.Exp(hidden)
		}
		for bytes, weight := range apparent.grid(sizeSteps) {
			weight *= hiddenWeight
			for i := range trials {
				trials[i].opening, trials[i].objectBytes = opening, math.Exp(bytes)
				weight *= witnesses[i](&trials[i])
			}
			logHidden.add(hidden, weight)
			logCount.add(math.Log(opening+1), weight)
			logSize.add(bytes, weight)
		}
	}
	if !(logSize.weight > 0) {
		return belief{}
	}
	seemed := logSize.belief().shownBeyond(apparent)
	*mean = mean.and(seemed.moved(0, sharedError))
	if objects.hidden.known() {
		hidden := max(math.Exp(logCount.belief().mean())-1-objects.known, 0.01)
		shown := normal(math.Log(hidden), logHidden.belief().variance()).shownBeyond(objects.hidden)
		if objects.hidden = objects.hidden.and(shown); s.shelf != nil {
			s.shelf.counted = s.shelf.counted.and(shown)
		}
		e.counted = true
	}
	return seemed.moved(-size.mean(), size.variance())
}

// weighTimes goes from the cluster, whose lists also show how fast the apiserver is, to the namespaces.
func (e *estimator) weighTimes(lists []*shapeModel) {
	if e.pace.base == 0 {
		return
	}
	namespaces, whole := e.scopesOf(lists)
	if slower := e.weighScope(whole, e.pace.slowness.variance(), e.timeWitness); slower.known() {
		e.pace.slowness = e.pace.slowness.and(slower.moved(e.pace.slowness.mean(), 0.05))
	}
	e.weighNamespaces(namespaces, len(whole.lists) > 0, e.pace.slowness.variance(), e.timeWitness)
}

func (e *estimator) weighSizes(lists []*shapeModel) {
	const sharedError = 0.01
	namespaces, whole := e.scopesOf(lists)
	e.weighScope(whole, sharedError, e.sizeWitness)
	e.weighNamespaces(namespaces, len(whole.lists) > 0, sharedError, e.sizeWitness)
}

// weighNamespaces lets them speak for the cluster too, if it has no lists of its own.
func (e *estimator) weighNamespaces(namespaces []scope, clusterListed bool, sharedError float64, witnessOf func(*shapeModel) witness) {
	if clusterListed {
		e.spreadCount()
		e.catalog.solve()
	}
	if len(namespaces) == 0 {
		return
	}
	for _, s := range namespaces {
		e.weighScope(s, sharedError, witnessOf)
	}
	if !clusterListed {
		e.gatherCounts()
	}
	e.spreadCount()
	e.catalog.solve()
}

// timeWitness goes by how long a list took.
func (e *estimator) timeWitness(m *shapeModel) witness {
	clock := e.pace.clock(&m.timing, m.Shape)
	if clock == nil {
		return nil
	}
	all, uneven := m.all(), m.unevenness()
	return func(trial *shapeModel) (likelihood float64) {
		for form, chance := range m.client.Forms {
			likelihood += chance * clock.explainsList(trial, form, all, uneven)
		}
		return likelihood
	}
}

// sizeWitness goes by what logged bodies, spans or metrics said of a list's size.
func (e *estimator) sizeWitness(m *shapeModel) witness {
	all, wire := m.all(), m.fitted.and(m.measuredMean())
	if !wire.known() && m.bodies == 0 {
		return nil
	}
	// The grid's points stand for the sizes between them too.
	unsure := 0.03 + m.unevenness()
	client := m.client
	return func(trial *shapeModel) (likelihood float64) {
		if !wire.known() {
			return beliefIn(trial.json(all), unsure).explains(beliefIn(float64(m.bodyBytes), 0.01))
		}
		for form, chance := range client.Forms {
			trial.client = form
			body, variance := trial.body(all), unsure+form.EncodingVariance(m.profile, trial.objectBytes)
			form.Gzip = 1
			share, gzipVariance := form.Compression(m.profile, body)
			likelihood += chance * ((1-client.Gzip)*beliefIn(body, variance).explains(wire) +
				client.Gzip*beliefIn(body*share, variance+gzipVariance).explains(wire))
		}
		return likelihood
	}
}
