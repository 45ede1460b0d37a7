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

// plane is the trials of a scope: each number of objects, with each size.
type plane struct {
	openings, sizes []float64
	// weights has a row for each opening.
	weights []float64
}

func (p *plane) row(i int) []float64 { return p.weights[i*len(p.sizes):][:len(p.sizes)] }

// testimony is one kind of evidence on lists.
type testimony struct {
	exists func(list *shapeModel) bool
	// weigh multiplies each trial's weight by how well it explains what was seen of a list, whose model it may change.
	weigh func(list *shapeModel, trials *plane)
}

// weighScope finds the number and the mean size of a scope's objects that best explain its lists. Lists show only
// the product, which each takes up as far as it is in doubt. sharedError is a variance common to all the witnesses,
// and the result is what they showed of that error.
func (e *estimator) weighScope(s scope, sharedError float64, testimony testimony) belief {
	held := &e.catalog.holding
	if s.shelf != nil {
		held = &s.shelf.holding
	}
	objects, size, mean := &held.count, beliefIn(held.size, held.meanVariance), &held.mean
	slices.SortStableFunc(s.lists, func(a, b *shapeModel) int { return cmp.Compare(b.all().count, a.all().count) })
	witnesses := s.lists[:min(len(s.lists), maxListsWeighed)]
	if !slices.ContainsFunc(witnesses, testimony.exists) {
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
	var trials plane
	var logHiddens, logSizes, sizeWeights []float64
	for bytes, weight := range apparent.grid(sizeSteps) {
		trials.sizes, logSizes, sizeWeights = append(trials.sizes, math.Exp(bytes)), append(logSizes, bytes), append(sizeWeights, weight)
	}
	trials.weights = make([]float64, 0, (2*hiddenSteps+1)*len(sizeWeights))
	for hidden, hiddenWeight := range objects.hidden.grid(hiddenSteps) {
		opening := objects.known
		if objects.hidden.known() {
			opening += math.Exp(hidden)
		}
		trials.openings, logHiddens = append(trials.openings, opening), append(logHiddens, hidden)
		for _, weight := range sizeWeights {
			trials.weights = append(trials.weights, weight*hiddenWeight)
		}
	}
	for _, m := range witnesses {
		if testimony.exists(m) {
			trial := *m
			e.expect(&trial)
			testimony.weigh(&trial, &trials)
		}
	}
	var logHidden, logCount, logSize moments
	for i, opening := range trials.openings {
		row := 0.0
		for j, weight := range trials.row(i) {
			logSize.add(logSizes[j], weight)
			row += weight
		}
		logHidden.add(logHiddens[i], row)
		logCount.add(math.Log(opening+1), row)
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
	times := testimony{func(m *shapeModel) bool { return m.timing.count > 0 }, e.weighByTime}
	if slower := e.weighScope(whole, e.pace.slowness.variance(), times); slower.known() {
		e.pace.slowness = e.pace.slowness.and(slower.moved(e.pace.slowness.mean(), 0.05))
	}
	e.weighNamespaces(namespaces, len(whole.lists) > 0, e.pace.slowness.variance(), times)
}

func (e *estimator) weighSizes(lists []*shapeModel) {
	const sharedError = 0.01
	namespaces, whole := e.scopesOf(lists)
	sizes := testimony{func(m *shapeModel) bool { return m.fitted.known() || m.measured.count > 0 || m.bodies > 0 }, weighBySize}
	e.weighScope(whole, sharedError, sizes)
	e.weighNamespaces(namespaces, len(whole.lists) > 0, sharedError, sizes)
}

// weighNamespaces lets them speak for the cluster too, if it has no lists of its own.
func (e *estimator) weighNamespaces(namespaces []scope, clusterListed bool, sharedError float64, testimony testimony) {
	if clusterListed {
		e.spreadCount()
		e.catalog.solve()
	}
	if len(namespaces) == 0 {
		return
	}
	for _, s := range namespaces {
		e.weighScope(s, sharedError, testimony)
	}
	if !clusterListed {
		e.gatherCounts()
	}
	e.spreadCount()
	e.catalog.solve()
}

// weighByTime goes by how long a list took.
func (e *estimator) weighByTime(m *shapeModel, trials *plane) {
	var ofCache, ofEtcd oddsTable
	clock, all := listClock{e.pace.clock(&m.timing, m.Shape), m, m.unevenness(), &ofCache, &ofEtcd}, m.all()
	type formEffort struct {
		effort
		chance float64
	}
	sent, scanned := make([]float64, len(trials.openings)), make([]float64, len(trials.openings))
	for i, opening := range trials.openings {
		m.opening = opening
		sent[i], scanned[i] = m.objects(all), m.scanned(all)
	}
	forms := make([]formEffort, 0, 4)
	for j, size := range trials.sizes {
		forms = forms[:0]
		for form, chance := range m.client.Forms {
			forms = append(forms, formEffort{effortOf(m.Op, m.profile, form, size), chance})
		}
		for i := range trials.openings {
			likelihood := 0.0
			for _, form := range forms {
				likelihood += form.chance * clock.explainsList(form.effort, kube.EmptyListBytes+sent[i]*size, scanned[i]*size)
			}
			trials.row(i)[j] *= likelihood
		}
	}
}

// weighBySize goes by what logged bodies, spans or metrics said of a list's size.
func weighBySize(m *shapeModel, trials *plane) {
	all, wire, client := m.all(), m.fitted.and(m.measuredMean()), m.client
	// The grid's points stand for the sizes between them too.
	unsure := 0.03 + m.unevenness()
	explains := func() (likelihood float64) {
		if !wire.known() {
			return beliefIn(m.json(all), unsure).explains(beliefIn(float64(m.bodyBytes), 0.01))
		}
		for form, chance := range client.Forms {
			m.client = form
			body, variance := m.body(all), unsure+form.EncodingVariance(m.profile, m.objectBytes)
			form.Gzip = 1
			share, gzipVariance := form.Compression(m.profile, body)
			likelihood += chance * ((1-client.Gzip)*beliefIn(body, variance).explains(wire) +
				client.Gzip*beliefIn(body*share, variance+gzipVariance).explains(wire))
		}
		return likelihood
	}
	for i, opening := range trials.openings {
		for j, size := range trials.sizes {
			m.opening, m.objectBytes = opening, size
			trials.row(i)[j] *= explains()
		}
	}
}
