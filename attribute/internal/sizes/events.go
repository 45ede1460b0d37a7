package sizes

import (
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
	scale, metadata := e.eventMix(watches)
	blockOf := make([]int, (len(events)-1)>>e.ledger.shift+1)
	for i := range blockOf {
		blockOf[i] = i
	}
	counted, totals, written := make([]float64, len(blockOf)), make([]fit.Total, len(blockOf)), make([]float64, len(blockOf))
	for w, delta := range events {
		counted[w>>e.ledger.shift] += delta.Responses
		totals[w>>e.ledger.shift].Bytes += delta.Bytes
	}
	terms := termsOf(writes, blockOf)
	for i, m := range writes {
		terms[i].Noise = max(terms[i].Noise, 0.15)
		for j := range terms[i].Samples {
			s := &terms[i].Samples[j]
			s.Bytes = s.Count * m.objectBytes
			written[s.Window] += s.Count
		}
	}
	for b := range totals {
		mean := (totals[b].Bytes/max(counted[b], 1) - metadata - watchEventFrameBytes) / scale
		// Fewer events than writes means that some writes changed nothing, or that nobody watched them.
		totals[b] = fit.Total{Bytes: mean * written[b], Error: 0.1 + max(0, 1-counted[b]/max(written[b], 1))}
	}
	factors := fit.Solve(terms, totals)
	for i, m := range writes {
		var bytes, ownShare float64
		for _, s := range terms[i].Samples {
			if total := totals[s.Window].Bytes; total > 0 {
				own := s.Bytes * factors[i]
				bytes, ownShare = bytes+own, ownShare+own*min(1, own/total)
			}
		}
		if bytes > 0 {
			unexplained := 1 - ownShare/bytes
			m.item.evidence = m.item.evidence.and(beliefIn(m.objectBytes*factors[i], 0.03+0.2*m.variance*unexplained*unexplained))
		}
	}
}

// eventMix tells how a sized event relates to its object: scale × the size in JSON + metadata.
// That depends on the encodings that watchers ask for.
func (e *estimator) eventMix(watches []*shapeModel) (scale, metadata float64) {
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
		if m.Client.MetadataOnly && profile.Custom {
			partial += deliveries
		} else {
			json, protobuf = json+deliveries*(1-m.Client.Protobuf), protobuf+deliveries*m.Client.Protobuf
		}
	}
	if profile.Custom {
		json, protobuf = json+protobuf, 0
	}
	if !e.ledger.meter.SizesEachDelivery {
		json, protobuf = min(json, e.writes), min(protobuf, e.writes)
	}
	all := json + protobuf + partial
	switch {
	case json+protobuf > 0.1*all:
		return (json + protobuf*profile.Protobuf) / all, partial / all * kube.MetadataBytes
	case all > 0: // Only metadata was sent, which no object's size can be read from.
		return 1, maxObjectBytes
	case profile.Custom: // No watch has ended yet. Assume the operator's and the garbage collector's.
		return 0.5, kube.MetadataBytes / 2
	}
	return (1 + profile.Protobuf) / 2, 0
}
