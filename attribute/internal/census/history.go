package census

import (
	"maps"
	"slices"

	"github.com/kubetoll/kubetoll/attribute/internal/codec"
	"github.com/kubetoll/kubetoll/internal/ground/lookup"
	"github.com/kubetoll/kubetoll/internal/model"
)

// A summary keeps the finest grain at which its namespaces' curves have at most this many bursts.
const maxStoredBursts = 12_000

// WriteCurves stores when each namespace's objects were written, for the watches that end in later slots.
func (t *Tally) WriteCurves(w *codec.Writer) {
	grain := t.storedGrain()
	var namespaces codec.Dictionary
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(t.resources)), func(name string) bool { return len(t.resources[name].curve) == 0 })
	w.Count(len(names))
	for _, name := range names {
		resource := t.resources[name]
		w.Text(name)
		writeCurve(w, resource.curve.coarsened(nil, min(grain, 60_000)))
		written := slices.DeleteFunc(slices.Clone(resource.Stocks), func(s *Stock) bool { return len(s.curve) == 0 })
		w.Count(len(written))
		for _, stock := range written {
			namespaces.Write(w, stock.Namespace)
			writeCurve(w, stock.curve.coarsened(nil, grain))
		}
	}
}

func (t *Tally) storedGrain() int32 {
	var buffer curve
	for _, grain := range [...]int32{10_000, 60_000, 300_000, 900_000} {
		bursts := 0
		for _, resource := range t.resources {
			for _, stock := range resource.Stocks {
				buffer = stock.curve.coarsened(buffer[:0], grain)
				bursts += len(buffer)
			}
		}
		if bursts <= maxStoredBursts {
			return grain
		}
	}
	return 1 << 30
}

// writeCurve keeps times to the second.
func writeCurve(w *codec.Writer, c curve) {
	w.Count(len(c))
	var previous burst
	for _, b := range c {
		w.Count(int(b.first/1000 - previous.last/1000))
		w.Count(int(b.last/1000 - b.first/1000))
		w.Count(int(b.writes - previous.writes))
		previous = b
	}
}

func readCurve(r *codec.Reader) curve {
	const most = 1 << 30
	c := make(curve, r.Length())
	var previous burst
	for i := range c {
		first := previous.last + 1000*int32(r.Count(int(most-previous.last)/1000))
		last := first + 1000*int32(r.Count(int(most-first)/1000))
		previous = burst{first: first, last: last, writes: previous.writes + int32(r.Count(int(most-previous.writes)))}
		c[i] = previous
	}
	return c
}

// History tells how often objects were written, in the slot and in those before it.
type History struct {
	tally *Tally
	// earlier holds the newest first.
	earlier []pastSlot
}

type pastSlot struct {
	model.Interval
	// stored is decoded only if a watch reaches back to it.
	stored    codec.Reader
	resources map[string]*pastResource
}

type pastResource struct {
	curve curve
	// stocks are in stored order.
	stocks      []pastStock
	byNamespace lookup.Table[curve]
}

type pastStock struct {
	namespace model.Text
	curve     curve
}

// NewHistory begins with the tally's own slot.
func NewHistory(t *Tally) *History { return &History{tally: t} }

// Extend adds what WriteCurves stored of a slot older than all so far.
func (h *History) Extend(slot model.Interval, stored codec.Reader) {
	h.earlier = append(h.earlier, pastSlot{Interval: slot, stored: stored})
}

// Writes counts the writes to a stock's objects in an interval, or to its whole resource for the empty namespace.
func (h *History) Writes(stock *Stock, during model.Interval) float64 {
	own := stock.curve
	if stock.Namespace == "" {
		own = stock.Resource.curve
	}
	writes := own.writesDuring(h.tally.slot.From, during)
	h.eachEarlier(stock.Resource, during, func(origin model.Micros, then *pastResource) {
		if stock.Namespace == "" {
			writes += then.curve.writesDuring(origin, during)
		} else {
			writes += then.byNamespace.Get(uint64(stock.NamespaceText)).writesDuring(origin, during)
		}
	})
	return writes
}

// EachWriter gives the writes to a resource in an interval by namespace. It may name a namespace more than once.
func (h *History) EachWriter(resource *Resource, during model.Interval, visit func(namespace model.Text, writes float64)) {
	if len(resource.curve) > 0 {
		for _, stock := range resource.Stocks {
			visit(stock.NamespaceText, stock.curve.writesDuring(h.tally.slot.From, during))
		}
	}
	h.eachEarlier(resource, during, func(origin model.Micros, then *pastResource) {
		for _, stock := range then.stocks {
			visit(stock.namespace, stock.curve.writesDuring(origin, during))
		}
	})
}

func (h *History) eachEarlier(resource *Resource, during model.Interval, visit func(origin model.Micros, then *pastResource)) {
	for i := range h.earlier {
		slot := &h.earlier[i]
		if slot.To <= during.From {
			return
		}
		if slot.resources == nil {
			slot.resources = readCurves(&slot.stored, h.tally.texts)
		}
		if then := slot.resources[resource.Name]; then != nil {
			visit(slot.From, then)
		}
	}
}

func readCurves(r *codec.Reader, texts *model.Texts) map[string]*pastResource {
	var namespaces codec.Dictionary
	resources := map[string]*pastResource{}
	for range r.Length() {
		name, resource := r.Text(), &pastResource{curve: readCurve(r)}
		for range r.Length() {
			stock := pastStock{texts.Of(namespaces.Read(r)), readCurve(r)}
			place, _ := resource.byNamespace.Put(uint64(stock.namespace))
			*place, resource.stocks = stock.curve, append(resource.stocks, stock)
		}
		resources[name] = resource
	}
	return resources
}
