package meter

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Meter holds what all replicas counted in each window. Window 0 lies before the first scrape and
// the last window after the last one, so every instant has a window and those two are never covered.
type Meter struct {
	edges []model.Micros
	// Covered tells the windows whose totals include every replica.
	Covered []bool
	// Cells holds the canonical cells that counted anything, in a fixed order.
	Cells  []*Cell
	cells  map[model.Cell]*Cell
	events map[string][]Delta
	// histograms holds each process's readings that have buckets.
	histograms [][]*reading
	// Gauges holds the known readings of each stored resource, by time.
	Gauges          map[string][]Gauge
	lists           map[string][]Lists
	APIServer, Etcd CPU
	// EtcdInside is set if etcd runs in the apiserver's process.
	EtcdInside bool
}

// Cell is one metric cell's totals in each window.
type Cell struct {
	model.Cell
	Windows []Delta
	// Buckets counts the responses of up to 1 kB, 10 kB and so on, as FrameBuckets set it. It may be all zero.
	Buckets [8]float64
	// Applies counts the patches in all windows that were server-side applies.
	Applies float64
}

// Delta is what counters gained in a window. It is fractional where scrapes and windows do not line up.
type Delta struct{ Requests, Responses, Bytes float64 }

// Lists is what a resource's lists did in a window, in the watch cache and in etcd.
type Lists struct{ Cache, Storage Listed }

// Listed counts lists, the objects that they looked at, and those that they returned.
type Listed struct{ Lists, Scanned, Returned float64 }

func (l *Listed) add(share float64, before, after model.ListTotals) {
	l.Lists += share * float64(max(0, after.Lists-before.Lists))
	l.Scanned += share * float64(max(0, after.Scanned-before.Scanned))
	l.Returned += share * float64(max(0, after.Returned-before.Returned))
}

// Gauge is how much of a resource was stored. Bytes is zero if unknown.
type Gauge struct {
	At             model.Micros
	Objects, Bytes int64
}

// New reads the scrapes around a slot.
func New(slot model.Interval, scrapes []model.Scrape) *Meter {
	processes, readings := processesOf(slot, scrapes, model.APIServer)
	m := &Meter{
		edges: edgesOf(processes, readings),
		cells: map[model.Cell]*Cell{}, events: map[string][]Delta{}, Gauges: map[string][]Gauge{}, lists: map[string][]Lists{},
	}
	m.Covered = make([]bool, len(m.edges)+1)
	for w := 1; w < len(m.edges); w++ {
		window := m.Interval(w)
		m.Covered[w] = window.To > slot.From && window.From < slot.To && covers(processes, window)
	}
	for _, p := range processes {
		m.addProcess(p)
		m.keepBuckets(p)
	}
	for _, r := range readings {
		m.addGauges(r)
	}
	m.APIServer = m.cpuOf(processes, slot)
	m.Etcd = m.etcdCPU(slot, scrapes, processes)
	slices.SortFunc(m.Cells, func(a, b *Cell) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Resource, b.Resource),
			cmp.Compare(a.Subresource, b.Subresource), cmp.Compare(a.Verb, b.Verb), cmp.Compare(a.Scope, b.Scope))
	})
	return m
}

// Window returns the window that holds an instant.
func (m *Meter) Window(at model.Micros) int {
	w, _ := slices.BinarySearch(m.edges, at+1)
	return w
}

// Interval returns a window's time.
func (m *Meter) Interval(w int) model.Interval {
	interval := model.Interval{From: 0, To: model.LatestTime}
	if w > 0 {
		interval.From = m.edges[w-1]
	}
	if w < len(m.edges) {
		interval.To = m.edges[w]
	}
	return interval
}

// Cell returns a canonical cell's totals, or nil if it counted nothing.
func (m *Meter) Cell(cell model.Cell) *Cell { return m.cells[cell] }

// Events returns a stored resource's watch events in each window, or nil. Requests counts the deliveries,
// and Responses and Bytes those that were sized.
func (m *Meter) Events(resource string) []Delta { return m.events[resource] }

// Watched returns the stored resources that have Events, in order.
func (m *Meter) Watched() []string { return slices.Sorted(maps.Keys(m.events)) }

// Lists returns what a stored resource's lists did in each window, or nil if none was counted.
func (m *Meter) Lists(resource string) []Lists { return m.lists[resource] }

func (m *Meter) addProcess(p *process) {
	for i, after := range p.readings[1:] {
		before := p.readings[i]
		span := spanOf(before, after)
		if !m.addCells(before.Cells, after.Cells, span) {
			for w := m.Window(span.From); w <= m.Window(span.To-1); w++ {
				m.Covered[w] = false
			}
		}
		m.addResources(before.Resources, after.Resources, span)
	}
}

// addCells reports false if a counter fell, which means a restart that the start time did not show.
func (m *Meter) addCells(before, after []model.CellTotals, span model.Interval) bool {
	earlier := cellFinder(before)
	for i := range after {
		now := &after[i]
		then := earlier.find(now.Cell)
		delta := Delta{float64(now.Requests - then.Requests), float64(now.Responses - then.Responses), float64(now.Bytes - then.Bytes)}
		if min(delta.Requests, delta.Responses, delta.Bytes) < 0 {
			return false
		}
		if delta == (Delta{}) {
			continue
		}
		if cell := m.cellOf(now.Cell); cell != nil {
			m.spread(cell.Windows, delta, span)
			if now.Verb == "APPLY" {
				cell.Applies += delta.Requests
			}
		}
	}
	return true
}

// keepBuckets notes the readings that have buckets. Many scrapes are kept without them.
func (m *Meter) keepBuckets(p *process) {
	var kept []*reading
	for _, r := range p.readings {
		if len(r.Cells) == 0 || slices.ContainsFunc(r.Cells, func(c model.CellTotals) bool { return c.AtMost != [7]int64{} }) {
			kept = append(kept, &reading{at: r.at, Scrape: &model.Scrape{Cells: r.Cells}})
		}
	}
	m.histograms = append(m.histograms, kept)
}

// FrameBuckets sets the cells' buckets from the scrapes nearest to the ends of the time that the log covers. A second call does nothing.
func (m *Meter) FrameBuckets(logged model.Interval) {
	nearest := func(readings []*reading, at model.Micros) *reading {
		return slices.MinFunc(readings, func(a, b *reading) int { return cmp.Compare(max(a.at-at, at-a.at), max(b.at-at, at-b.at)) })
	}
	for _, readings := range m.histograms {
		if len(readings) > 1 {
			before := nearest(readings[:len(readings)-1], logged.From)
			m.addBuckets(before, nearest(readings[slices.Index(readings, before)+1:], logged.To))
		}
	}
	m.histograms = nil
}

func (m *Meter) addBuckets(before, after *reading) {
	earlier := cellFinder(before.Cells)
	for i := range after.Cells {
		now, below := &after.Cells[i], int64(0)
		then, cell := earlier.find(now.Cell), m.cells[now.Cell]
		for b := 0; cell != nil && b < len(cell.Buckets); b++ {
			atMost := now.Responses - then.Responses
			if b < len(now.AtMost) {
				atMost = now.AtMost[b] - then.AtMost[b]
			}
			cell.Buckets[b], below = cell.Buckets[b]+float64(max(0, atMost-below)), atMost
		}
	}
}

func cellFinder(cells []model.CellTotals) finder[model.CellTotals, model.Cell] {
	return finder[model.CellTotals, model.Cell]{items: cells, key: func(c *model.CellTotals) model.Cell { return c.Cell }}
}

func (m *Meter) cellOf(labels model.Cell) *Cell {
	cell, ok := m.cells[labels]
	if ok {
		return cell
	}
	if canonical, ok := kube.CanonicalCell(labels); ok {
		if cell = m.cells[canonical]; cell == nil {
			cell = &Cell{Cell: canonical, Windows: make([]Delta, len(m.Covered))}
			m.cells[canonical], m.Cells = cell, append(m.Cells, cell)
		}
	}
	m.cells[labels] = cell
	return cell
}

func (m *Meter) addResources(before, after []model.ResourceTotals, span model.Interval) {
	key := func(r *model.ResourceTotals) [2]string { return [2]string{r.Group, r.Resource} }
	earlier := finder[model.ResourceTotals, [2]string]{items: before, key: key}
	for i := range after {
		now := &after[i]
		then := earlier.find(key(now))
		m.addEvents(&then, now, span)
		m.addLists(&then, now, span)
	}
}

func (m *Meter) addEvents(then, now *model.ResourceTotals, span model.Interval) {
	// An unknown counter is one that has not begun.
	events, bytes := now.SizedEvents-max(then.SizedEvents, 0), now.SizedEventBytes-max(then.SizedEventBytes, 0)
	if events <= 0 || bytes <= 0 {
		return
	}
	resource := kube.StoredName(now.Group, now.Resource)
	if m.events[resource] == nil {
		m.events[resource] = make([]Delta, len(m.Covered))
	}
	deliveries := max(0, now.WatchEvents-max(then.WatchEvents, 0))
	m.spread(m.events[resource], Delta{float64(deliveries), float64(events), float64(bytes)}, span)
}

func (m *Meter) addLists(then, now *model.ResourceTotals, span model.Interval) {
	if now.Cache == then.Cache && now.Storage == then.Storage {
		return
	}
	resource := kube.StoredName(now.Group, now.Resource)
	if m.lists[resource] == nil {
		m.lists[resource] = make([]Lists, len(m.Covered))
	}
	windows := m.lists[resource]
	m.overlap(span, func(w int, share float64) {
		windows[w].Cache.add(share, then.Cache, now.Cache)
		windows[w].Storage.add(share, then.Storage, now.Storage)
	})
}

func (m *Meter) addGauges(r *reading) {
	for _, totals := range r.Resources {
		if totals.Objects >= 0 {
			resource := kube.StoredName(totals.Group, totals.Resource)
			m.Gauges[resource] = append(m.Gauges[resource], Gauge{r.at, totals.Objects, max(totals.StoredBytes, 0)})
		}
	}
}

// spread adds a delta to the windows that its span overlaps, in proportion to time.
func (m *Meter) spread(windows []Delta, delta Delta, span model.Interval) {
	m.overlap(span, func(w int, share float64) {
		windows[w].Requests += share * delta.Requests
		windows[w].Responses += share * delta.Responses
		windows[w].Bytes += share * delta.Bytes
	})
}

// overlap visits each window that a span overlaps, with its share of the span's time.
func (m *Meter) overlap(span model.Interval, visit func(w int, share float64)) {
	for w := m.Window(span.From); w < len(m.Covered); w++ {
		window := m.Interval(w)
		share := float64(min(window.To, span.To)-max(window.From, span.From)) / float64(span.To-span.From)
		if share <= 0 {
			return
		}
		visit(w, share)
	}
}

// finder looks up a scrape's series in the one before. They nearly always come in the same order,
// so the index is built only when that fails.
type finder[T any, K comparable] struct {
	items []T
	key   func(*T) K
	next  int
	index map[K]int
}

// find returns the zero value for a series that is new.
func (f *finder[T, K]) find(key K) (item T) {
	if f.next >= len(f.items) || f.key(&f.items[f.next]) != key {
		if f.index == nil {
			f.index = make(map[K]int, len(f.items))
			for i := range f.items {
				f.index[f.key(&f.items[i])] = i
			}
		}
		i, ok := f.index[key]
		if !ok {
			return item
		}
		f.next = i
	}
	f.next++
	return f.items[f.next-1]
}
