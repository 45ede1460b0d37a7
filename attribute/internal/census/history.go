package census

import (
	"maps"
	"slices"

	"github.com/kubetoll/kubetoll/attribute/internal/codec"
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
	// slots holds the newest first.
	slots []pastSlot
}

type pastSlot struct {
	model.Interval
	// stored is decoded only if a watch reaches back to it.
	stored    codec.Reader
	resources map[string]*Resource
}

// NewHistory begins with the tally's own slot.
func NewHistory(t *Tally) *History {
	return &History{slots: []pastSlot{{Interval: t.slot, resources: t.resources}}}
}

// Extend adds what WriteCurves stored of a slot older than all so far.
func (h *History) Extend(slot model.Interval, stored codec.Reader) {
	h.slots = append(h.slots, pastSlot{Interval: slot, stored: stored})
}

// Writes counts the writes to a stock's objects in an interval, or to its whole resource for the empty namespace.
func (h *History) Writes(stock *Stock, during model.Interval) (writes float64) {
	h.each(stock.Resource.Name, during, func(origin model.Micros, resource *Resource) {
		if stock.Namespace == "" {
			writes += resource.curve.writesDuring(origin, during)
		} else if then := resource.byNamespace[stock.Namespace]; then != nil {
			writes += then.curve.writesDuring(origin, during)
		}
	})
	return writes
}

// EachWriter gives the writes to a resource in an interval by namespace. It may name a namespace more than once.
func (h *History) EachWriter(resource string, during model.Interval, visit func(namespace string, writes float64)) {
	h.each(resource, during, func(origin model.Micros, resource *Resource) {
		for _, stock := range resource.Stocks {
			if writes := stock.curve.writesDuring(origin, during); writes > 0 {
				visit(stock.Namespace, writes)
			}
		}
	})
}

func (h *History) each(name string, during model.Interval, visit func(origin model.Micros, resource *Resource)) {
	for i := range h.slots {
		slot := &h.slots[i]
		if slot.To <= during.From {
			return
		}
		if slot.resources == nil {
			slot.resources = readCurves(&slot.stored)
		}
		if resource := slot.resources[name]; resource != nil {
			visit(slot.From, resource)
		}
	}
}

func readCurves(r *codec.Reader) map[string]*Resource {
	var namespaces codec.Dictionary
	resources := map[string]*Resource{}
	for range r.Length() {
		resource := &Resource{Name: r.Text(), curve: readCurve(r), byNamespace: map[string]*Stock{}}
		for range r.Length() {
			stock := &Stock{Namespace: namespaces.Read(r), curve: readCurve(r)}
			resource.byNamespace[stock.Namespace], resource.Stocks = stock, append(resource.Stocks, stock)
		}
		resources[resource.Name] = resource
	}
	return resources
}
