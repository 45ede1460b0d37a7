package sizes

import (
	"math"

	"github.com/kubetoll/kubetoll/attribute/internal/fit"
	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/attribute/internal/meter"
	"github.com/kubetoll/kubetoll/internal/model"
)

// watchers is how many times a write is delivered in each encoding.
type watchers struct {
	json, protobuf, metadata float64
	// starting is how many times every object is sent, by watches that begin with a list.
	starting float64
	// open counts the watches, whatever they select. Each gets a bookmark a minute.
	open float64
}

func (w *watchers) add(other watchers, times float64) {
	w.json, w.protobuf, w.metadata = w.json+times*other.json, w.protobuf+times*other.protobuf, w.metadata+times*other.metadata
	w.starting, w.open = w.starting+times*other.starting, w.open+times*other.open
}

// NoteWatcher notes an open watch, whose encoding bears on what the watch events' sizes mean.
func (rs *Responses) NoteWatcher(watch Query, nodes int, during model.Interval) {
	resource, client := watch.Stock.Resource, watch.Client
	if rs.meter.Events(resource.Name) == nil {
		return
	}
	share := 1.0
	switch watch.Selection {
	case kube.OneNode:
		share /= float64(max(1, nodes))
	case kube.Some:
		share = someOfNamespaceShare
	}
	if watch.Stock.Namespace != "" {
		share /= float64(len(resource.Stocks))
	}
	one := watchers{json: 1 - client.Protobuf, protobuf: client.Protobuf}
	if kube.ProfileOf(resource.Name).Custom {
		if one = (watchers{json: 1}); client.CustomMetadata {
			one = watchers{metadata: 1}
		}
	}
	one.open = 1 / share
	changes := rs.watchers[resource]
	if changes == nil {
		changes = make([]watchers, len(rs.meter.Covered)+1)
		rs.watchers[resource] = changes
	}
	// It counts for half in the windows where it begins and ends.
	first, last := rs.meter.Window(during.From), rs.meter.Window(during.To)
	changes[first].add(one, share/2)
	changes[first+1].add(one, share/2)
	if watch.Op.InitialEvents {
		changes[first].starting += share
		changes[first+1].starting -= share
	}
	changes[last].add(one, -share/2)
	changes[last+1].add(one, -share/2)
}

// sizesEachDelivery tells the apiservers that size an event for each watcher from those that size it once
// for each encoding. Patch releases differ in this, so the version does not tell.
func sizesEachDelivery(events []meter.Delta) bool {
	var delivered, sized float64
	for _, window := range events {
		delivered, sized = delivered+window.Requests, sized+window.Responses
	}
	return delivered > 0 && sized > 0.95*delivered
}

// learnFromEvents sizes written objects by the watch events that their writes set off. No metric sizes
// the response to a write, but a window's mean event is the mean of the objects written in it.
func (e *estimator) learnFromEvents(writes []*shapeModel) {
	events, changes := e.responses.meter.Events(e.catalog.resource.Name), e.responses.watchers[e.catalog.resource]
	if changes == nil || len(writes) == 0 {
		return
	}
	type eventBlock struct {
		events, bytes, writes, bookmarks float64
		watchers
	}
	shift := e.responses.shift
	blocks := make([]eventBlock, (len(events)-1)>>shift+1)
	var open watchers
	for w, delta := range events {
		open.add(changes[w], 1)
		b := &blocks[w>>shift]
		b.events, b.bytes = b.events+delta.Responses, b.bytes+delta.Bytes
		if window := e.responses.meter.Interval(w); e.responses.meter.Covered[w] {
			b.bookmarks += open.open * float64(window.To-window.From) / float64(model.Minute)
		}
		b.add(open, 1/float64(int(1)<<shift))
	}
	blockOf := make([]int, len(blocks))
	for i := range blockOf {
		blockOf[i] = i
	}
	for _, m := range writes {
		e.expect(m)
	}
	terms := termsOf(writes, blockOf, func(m *shapeModel, s sample) float64 { return m.objectBytes * float64(s.count) })
	for i := range terms {
		terms[i].Noise = max(terms[i].Noise, 0.15)
		for _, s := range terms[i].Samples {
			blocks[s.Window].writes += s.Count
		}
	}
	totals, eachDelivery := make([]fit.Total, len(blocks)), sizesEachDelivery(events)
	for i, b := range blocks {
		if !eachDelivery {
			b.json, b.protobuf, b.metadata = min(b.json, 1), min(b.protobuf, 1), min(b.metadata, 1)
		}
		whole := b.json + b.protobuf
		if b.writes == 0 || whole < 0.4 || b.events < b.writes/2 {
			continue // Nobody was sent the objects, or the writes changed nothing.
		}
		if b.starting > 0.05 && b.events > 3*b.writes*(whole+b.metadata) {
			continue // Most of the events began a watch.
		}
		deliveries := whole + b.metadata
		changed := b.writes * max(1, deliveries)
		// Events beyond those expected are bookmarks, which are next to nothing, or objects sized once more: for
		// a watcher whose selector they entered or left, or for one that the log does not show.
		expected := min(b.events, changed)
		objects := max(expected, b.events-1.5*b.bookmarks)
		if e.catalog.profile.Opaque { // Kubelets watch these one by one, and those watches are not noted.
			objects = math.Sqrt(objects * expected)
		}
		event := b.bytes/objects - watchEventFrameBytes
		profile := &e.catalog.profile
		object := event * deliveries / (b.json + b.protobuf*profile.Protobuf)
		for range 3 { // Metadata grows with its object.
			object = event * deliveries / (b.json + b.protobuf*profile.Protobuf + b.metadata*kube.Client{Metadata: 1}.Encoding(profile, object))
		}
		totals[i] = fit.Total{Bytes: object * b.writes, Error: 0.1 + 0.3*math.Abs(math.Log(b.events/changed))}
	}
	fit.Fit(terms, totals)
	for i, m := range writes {
		m.watched = fittedMean(&terms[i], totals, 0.03)
		m.item.evidence = m.item.evidence.and(m.watched)
	}
}
