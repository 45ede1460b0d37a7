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
		posterior := e.pace.weigh(prior, &took, family[0].Shape, &e.catalog.profile)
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

// findMetadataReaders marks the informers whose lists were far too small to have held whole objects.
// Their watches are as small, which for a custom resource no metric would show.
func (e *estimator) findMetadataReaders(lists, watches []*shapeModel) {
	readers := map[uint64]bool{}
	for _, m := range lists {
		all, wire := m.all(), m.fitted.and(m.measuredMean())
		if objects := m.objects(all); wire.known() && m.Outcome == kube.Succeeded && m.Selection == kube.Everything && objects >= 1 {
			each := wire.size() / objects
			share, _ := m.compression(m.json(all))
			m.metadataOnly = m.metadataOnly || each < 2*kube.MetadataBytes*m.Client.Encoding(m.profile) && each < share*m.objectBytes/5
			readers[m.Program] = readers[m.Program] || m.metadataOnly
		}
	}
	for _, m := range watches {
		m.metadataOnly = m.metadataOnly || readers[m.Program]
	}
}

// learnMeans gives the catalog what the lists of whole collections showed.
func (e *estimator) learnMeans(lists []*shapeModel) {
	for _, m := range lists {
		all := m.all()
		if m.Outcome != kube.Succeeded || m.unlogged || m.Selection != kube.Everything || m.objects(all) < 1 ||
			m.metadataOnly || m.Namespaced && m.Stock.Namespace == "" {
			continue
		}
		var evidence belief
		if wire := m.fitted.and(m.measuredMean()); wire.known() {
			share, variance := m.compression(m.json(all) * m.factor * m.Client.Encoding(m.profile))
			evidence = wire.moved(-math.Log(share*m.Client.Encoding(m.profile)), variance+0.03)
		} else if m.bodies > 0 {
			evidence = beliefIn(float64(m.bodyBytes), 0.01)
		} else if m.timed.known() {
			evidence = beliefIn(m.json(all)*m.factor, m.timed.variance())
		}
		evidence = evidence.moved(-math.Log(m.objects(all)), e.countVariance+0.3/float64(all.count))
		if m.Namespaced {
			s := e.catalog.shelf(m.Stock)
			s.mean = s.mean.and(evidence)
		} else {
			e.catalog.mean = e.catalog.mean.and(evidence)
		}
	}
}
