package sizes

import (
	"math"

	"github.com/kubetoll/kubetoll/attribute/internal/fit"
	"github.com/kubetoll/kubetoll/attribute/internal/kube"
)

// learnFromEvents sizes written objects by the watch events that their writes set off. No metric sizes
// the response to a write, but a window's mean event is the mean of the objects written in it.
func (e *estimator) learnFromEvents(writes, watches []*shapeModel) {
	events := e.ledger.meter.Events(e.catalog.resource.Name)
	if events == nil || len(writes) == 0 {
		return
	}
	mix := e.eventMix(watches)
	if mix.scale == 0 {
		return
	}
	blockOf := make([]int, (len(events)-1)>>e.ledger.shift+1)
	for i := range blockOf {
		blockOf[i] = i
	}
	counted, totals, written := make([]float64, len(blockOf)), make([]fit.Total, len(blockOf)), make([]float64, len(blockOf))
	for w, delta := range events {
		counted[w>>e.ledger.shift] += delta.Responses
		totals[w>>e.ledger.shift].Bytes += delta.Bytes
	}
	terms := termsOf(writes, blockOf, func(m *shapeModel, s sample) float64 { return m.objectBytes * float64(s.count) })
	for i := range terms {
		terms[i].Noise = max(terms[i].Noise, 0.15)
		for _, s := range terms[i].Samples {
			written[s.Window] += s.Count
		}
	}
	for b := range totals {
		if counted[b] < written[b]/2 { // The writes changed nothing, or nobody watched them.
			totals[b] = fit.Total{}
			continue
		}
		// Dividing by the events counted gives too little, since bookmarks are among them. Dividing by those
		// expected gives too much, since the log does not show every encoding. The truth lies between.
		events := math.Sqrt(counted[b] * min(counted[b], max(1, written[b])*mix.perWrite))
		mean := (totals[b].Bytes/max(events, 1) - mix.metadata - watchEventFrameBytes) / mix.scale
		totals[b] = fit.Total{Bytes: mean * written[b], Error: 0.1 + max(0, 1-counted[b]/max(written[b], 1))}
	}
	fit.Fit(terms, totals)
	for i, m := range writes {
		m.watched = fittedMean(&terms[i], totals, 0.03)
		m.item.evidence = m.item.evidence.and(m.watched)
	}
}

// eventMix tells how sized events relate to writes. That depends on the encodings that watchers ask for.
type eventMix struct {
	// The mean event is scale × the object's size in JSON + metadata.
	scale, metadata float64
	perWrite        float64
}

func (e *estimator) eventMix(watches []*shapeModel) eventMix {
	profile := &e.catalog.profile
	var json, protobuf, partial float64
	for _, m := range watches {
		if m.Outcome != kube.Succeeded || m.unlogged {
			continue
		}
		deliveries := m.slotEvents
		if m.Selection == kube.Most || m.Selection == kube.Some {
			deliveries *= m.share
		}
		if m.metadataOnly {
			partial += deliveries
		} else {
			json, protobuf = json+deliveries*(1-m.Client.Protobuf), protobuf+deliveries*m.Client.Protobuf
		}
	}
	if profile.Custom {
		json, protobuf = json+protobuf, 0
	}
	if !e.ledger.meter.SizesEachDelivery {
		json, protobuf, partial = min(json, e.writes), min(protobuf, e.writes), min(partial, e.writes)
	}
	all := json + protobuf + partial
	switch {
	case json+protobuf > 0.1*all:
		return eventMix{(json + protobuf*profile.Protobuf) / all, partial / all * kube.MetadataBytes, max(1, all/e.writes)}
	case all > 0: // Only metadata was sent, which no object's size can be read from.
		return eventMix{}
	case profile.Custom: // No watch has ended yet. Assume the operator's and the garbage collector's.
		return eventMix{0.5, kube.MetadataBytes / 2, math.Inf(1)}
	}
	return eventMix{(1 + profile.Protobuf) / 2, 0, math.Inf(1)}
}
