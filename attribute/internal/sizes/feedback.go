package sizes

import (
	"maps"
	"math"
	"slices"

	"github.com/kubetoll/kubetoll/attribute/internal/kube"
)

// learnFromTiming takes a program's GETs in a namespace together, since each object's own may be too few to tell.
func (e *estimator) learnFromTiming(gets []*shapeModel) {
	families := map[uint64][]*shapeModel{}
	for _, m := range gets {
		if m.item != nil && m.Detail != "" && !m.item.evidence.known() {
			families[m.Program^m.Stock.Key] = append(families[m.Program^m.Stock.Key], m)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(families)) {
		family := families[key]
		var took timing
		var logSize, variance float64
		for _, m := range family {
			took.join(m.timing)
			logSize, variance = logSize+math.Log(m.item.size)/float64(len(family)), variance+m.item.variance/float64(len(family))
		}
		prior := normal(logSize, variance)
		posterior := e.pace.weigh(prior, &took, family[0])
		if gained := posterior.without(prior); len(family) > 1 && gained.known() {
			for _, m := range family {
				m.item.evidence = m.item.evidence.and(normal(posterior.mean(), gained.variance()+0.3))
			}
		}
	}
}

// learnObjects gives the catalog what the GETs showed.
func (e *estimator) learnObjects(gets []*shapeModel) {
	for _, m := range gets {
		if m.item == nil || m.unlogged {
			continue
		}
		evidence := m.objectEvidence(m.fitted)
		if !evidence.known() && m.timed.known() {
			evidence = beliefIn(m.objectBytes*m.factor, m.timed.variance())
		}
		m.item.evidence = m.item.evidence.and(evidence)
	}
}

// learnForms settles how each list was answered. An informer watches in the form that it listed in,
// which for a custom resource no metric would show.
func learnForms(lists, watches []*shapeModel) {
	forms := map[uint64]*shapeModel{}
	for _, m := range lists {
		if m.mixture == nil {
			continue
		}
		m.mixture.and(m.fitted)
		m.adopt()
		if m.isListOfMany() && m.Selection <= kube.Most && m.Client.Metadata > 0 && forms[m.Program] == nil {
			forms[m.Program] = m
		}
	}
	for _, m := range watches {
		if list := forms[m.Program]; list != nil {
			m.client = list.mixture.client(m.client)
		}
	}
}
