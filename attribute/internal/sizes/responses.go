// Package sizes estimates the bytes of the responses that no span measured.
//
// Responses folds requests into shapes: requests that should be about the same size. Estimate gives each
// shape a size from what is known of its objects, and corrects it by the apiserver's totals.
package sizes

import (
	"cmp"
	"slices"

	"github.com/kubetoll/kubetoll/attribute/internal/census"
	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/attribute/internal/meter"
	"github.com/kubetoll/kubetoll/internal/ground/lookup"
	"github.com/kubetoll/kubetoll/internal/model"
)

// At this many samples, the windows are widened.
const maxSamples = 1_500_000

// Query is what the requests of one shape have in common.
type Query struct {
	Op    *kube.Operation
	Stock *census.Stock
	// Namespaced tells a list of one namespace from one of all, where the stock's namespace is empty.
	Namespaced bool
	Selection  kube.Selection
	Outcome    kube.Outcome
	Client     *kube.Client
	// Detail is the objects' kube.Family or the selectors, or empty if they are not told apart.
	Detail string
	// Program is the same for one program in every slot, and Key for one shape.
	Program, Key uint64
}

// Shape is the requests of one Query.
type Shape struct {
	Query
	cell *cell
	// samples hold the requests that were not measured.
	samples []sample
	// measured sums up the others.
	measured      sample
	measuredBytes int64
	bodies        int32
	bodyBytes     float32
	// unseen sums that of the responses.
	unseen float32
	timing timing
	work   Work
	// unlogged marks the requests that only the metrics counted.
	unlogged bool
}

// sample is a shape's requests in one window.
type sample struct {
	window     uint16
	quarter    uint8
	calibrated bool
	count      uint32
	// gained and events are summed over the requests.
	gained, events float32
	// bytes and calibrated are the last estimate's.
	bytes float64
}

func (s *sample) add(other sample) {
	s.count, s.gained, s.events = s.count+other.count, s.gained+other.gained, s.events+other.events
}

// cell is what the log holds of one metric cell.
type cell struct {
	metered *meter.Cell
	windows []logged
}

type logged struct {
	// requests counts all that the request metric should, and sized those that the size metric should.
	requests, sized, measured uint32
	measuredBytes             int64
}

// Response is one request's end.
type Response struct {
	Quarter int
	// Ended is when the metrics counted it.
	Ended, Took model.Micros
	// Gained is the objects in scope beyond those at the slot's start. Events is what a watch should have been sent.
	Gained, Events float64
	// Unseen is the share of a watch's time that lies before the log.
	Unseen float64
	// Cursor is the namespace in which a later page of a list began, or empty.
	Cursor string
	// Measured is the span's size, or -1. Body is the object's length in JSON as logged, or zero.
	Measured int64
	Body     uint32
}

// Responses is one slot's responses, folded into shapes.
type Responses struct {
	slot   model.Interval
	meter  *meter.Meter
	shapes lookup.Pile[Shape]
	cells  map[*meter.Cell]*cell
	// watchers holds, by window, how a resource's watchers change.
	watchers map[*census.Resource][]watchers
	// cursors counts the later pages of lists by the namespace in which they began.
	cursors     map[*Shape]map[string]uint32
	cursorCount int
	// active runs from the first logged request to the last.
	active   model.Interval
	recorded int
	samples  int
	// A sample's window is the meter's, shifted right by this.
	shift int
	// window is that of the last response, which the next one usually shares.
	window     int
	windowTime model.Interval
}

// NewResponses starts a slot.
func NewResponses(slot model.Interval, m *meter.Meter) *Responses {
	return &Responses{
		slot: slot, meter: m, cells: map[*meter.Cell]*cell{}, watchers: map[*census.Resource][]watchers{},
		cursors: map[*Shape]map[string]uint32{},
		active:  model.Interval{From: slot.To, To: slot.From},
	}
}

// NewShape adds a shape.
func (rs *Responses) NewShape(query Query) *Shape {
	shape := rs.shapes.At(rs.shapes.Add(Shape{Query: query}))
	labels := query.Op.Cell
	if labels.Verb == "LIST" || labels.Verb == "WATCH" {
		labels.Scope = kube.ClusterScope
		if query.Namespaced {
			labels.Scope = kube.NamespaceScope
		}
	}
	if metered := rs.meter.Cell(labels); metered != nil {
		shape.cell = rs.cellOf(metered)
	}
	return shape
}

func (rs *Responses) cellOf(metered *meter.Cell) *cell {
	c := rs.cells[metered]
	if c == nil {
		c = &cell{metered: metered, windows: make([]logged, len(metered.Windows))}
		rs.cells[metered] = c
	}
	return c
}

// PrefetchSamples starts to fetch what Record reads besides the shape itself.
func (s *Shape) PrefetchSamples() {
	if n := len(s.samples); n > 0 {
		lookup.Prefetch(&s.samples[n-1])
	}
}

// Unseen is the share of a watch's time that lies before the slot's first response, if the
// log is so busy that a silence means that it had not begun.
func (rs *Responses) Unseen(during model.Interval) float64 {
	const busy = 200
	silence := rs.active.From - during.From
	if rs.recorded < busy || silence < model.Second || rs.active.From >= during.To {
		return 0
	}
	return float64(silence) / float64(during.To-during.From)
}

// Record adds a response to its shape.
func (rs *Responses) Record(shape *Shape, r *Response) {
	if !rs.windowTime.Contains(r.Ended) {
		rs.window = rs.meter.Window(r.Ended)
		rs.windowTime = rs.meter.Interval(rs.window)
	}
	rs.recorded++
	rs.active = model.Interval{From: min(rs.active.From, r.Ended), To: max(rs.active.To, r.Ended)}
	if shape.cell != nil {
		shape.count(&shape.cell.windows[rs.window], r.Measured)
	}
	if r.Body > 0 {
		shape.bodies++
		shape.bodyBytes += (float32(r.Body) - shape.bodyBytes) / float32(shape.bodies)
	}
	if r.Cursor != "" {
		rs.noteCursor(shape, r.Cursor)
	}
	shape.unseen += float32(r.Unseen)
	shape.timing.add(r.Took, r.Gained)
	one := sample{quarter: uint8(r.Quarter), count: 1, gained: float32(r.Gained), events: float32(r.Events)}
	if r.Measured >= 0 {
		shape.measured.add(one)
		shape.measuredBytes += r.Measured
		return
	}
	rs.addSample(shape, rs.window, one)
}

func (s *Shape) count(window *logged, measured int64) {
	// Admission refuses a write inside the handler, where the request metric counts it.
	if s.Outcome != kube.Refused || !s.Op.Sized {
		window.requests++
	}
	if s.isSized() {
		window.sized++
		if measured >= 0 {
			window.measured++
			window.measuredBytes += measured
		}
	}
}

func (s *Shape) isSized() bool { return s.cell != nil && s.Op.Sized && s.Outcome != kube.Refused }

func (rs *Responses) addSample(shape *Shape, window int, s sample) {
	// Windows matter only where the size metric or the watch events can speak for the shape.
	if shape.isSized() || shape.cell != nil && shape.Op.Answer == kube.Object && shape.Op.Stored != kube.Leases {
		s.window = uint16(window >> rs.shift)
	}
	for i := len(shape.samples) - 1; i >= max(0, len(shape.samples)-2); i-- {
		if last := &shape.samples[i]; last.window == s.window && last.quarter == s.quarter {
			last.add(s)
			return
		}
	}
	shape.samples = append(shape.samples, s)
	if rs.samples++; rs.samples >= maxSamples+4*rs.shapes.Len() {
		for rs.compact(0); rs.samples > maxSamples/2+4*rs.shapes.Len() && rs.shift < 16; rs.shift++ {
			rs.compact(1)
		}
	}
}

// compact orders each shape's samples and merges those of one window, after shifting the windows.
func (rs *Responses) compact(shift int) {
	rs.samples = 0
	for _, shape := range rs.shapes.All() {
		slices.SortStableFunc(shape.samples, func(a, b sample) int {
			return cmp.Or(cmp.Compare(a.window>>shift, b.window>>shift), cmp.Compare(a.quarter, b.quarter))
		})
		merged := shape.samples[:0]
		for _, s := range shape.samples {
			s.window >>= shift
			if n := len(merged); n > 0 && merged[n-1].window == s.window && merged[n-1].quarter == s.quarter {
				merged[n-1].add(s)
			} else {
				merged = append(merged, s)
			}
		}
		shape.samples = merged
		rs.samples += len(merged)
	}
}

// total sums the shape's unmeasured requests.
func (s *Shape) total() (sum sample) {
	for _, one := range s.samples {
		sum.add(one)
	}
	return sum
}
