package sizes

import (
	"math"

	"github.com/kubetoll/kubetoll/attribute/internal/apportion"
	"github.com/kubetoll/kubetoll/attribute/internal/meter"
	"github.com/kubetoll/kubetoll/internal/model"
)

// On a loaded apiserver, a scrape's time and the instant at which it read the counters differ by up to this.
const scrapeSkew = 6 * model.Second

// Gap is the requests of one cell that the metrics counted and the log does not hold.
type Gap struct {
	Cell model.Cell
	// requests is by window.
	requests []int64
}

// whole reports whether the slot's log should hold every request that the metrics counted in a window.
func (rs *Responses) whole(w int) bool {
	window := rs.meter.Interval(w)
	if !rs.meter.Covered[w] || window.From < rs.slot.From || window.To > rs.slot.To ||
		window.To <= rs.active.From || window.From > rs.active.To {
		return false
	}
	// A silence in which twenty requests were due means that the log begins or ends here.
	silence := max(rs.active.From-window.From, window.To-rs.active.To)
	due := float64(silence) * float64(rs.recorded) / float64(max(rs.active.To-rs.active.From, window.To-window.From))
	return silence <= scrapeSkew || due < 20
}

// Gaps finds the load that the audit policy left out. Call it once, after the last Record.
func (rs *Responses) Gaps() []Gap {
	whole := make([]bool, len(rs.meter.Covered))
	for w := range whole {
		whole[w] = rs.whole(w)
	}
	// Versions differ in how they label a few routes, so a gap must also show in the resource's sum.
	spare := map[[2]string]float64{}
	for _, metered := range rs.meter.Cells {
		c := rs.cellOf(metered)
		for w := range whole {
			if whole[w] {
				spare[[2]string{metered.Group, metered.Resource}] += c.excess(w)
			}
		}
	}
	var gaps []Gap
	for _, metered := range rs.meter.Cells {
		c, resource := rs.cellOf(metered), [2]string{metered.Group, metered.Resource}
		missing, weights := rs.missing(c, whole)
		if missing <= 0 || spare[resource] < missing/2 {
			continue
		}
		gaps = append(gaps, Gap{Cell: metered.Cell, requests: apportion.Split(int64(math.Round(missing)), weights)})
	}
	return gaps
}

func (c *cell) excess(w int) float64 {
	return c.metered.Windows[w].Requests - float64(c.windows[w].requests)
}

// missing returns the cell's unlogged requests and where they lie, or zero if they could be noise.
// Within a run of whole windows, a request that falls on the wrong side of an edge cancels out.
// Only those at the run's two ends do not.
func (rs *Responses) missing(c *cell, whole []bool) (missing float64, weights []float64) {
	var logged, doubt float64
	weights = make([]float64, len(whole))
	for w := 1; w < len(whole)-1; w++ {
		if !whole[w] {
			continue
		}
		missing, logged, weights[w] = missing+c.excess(w), logged+float64(c.windows[w].requests), max(0, c.excess(w))
		window, alone := rs.meter.Interval(w), !whole[w-1] && !whole[w+1]
		// The window's inner edge may have cancelled some of what came over the outer one.
		most := weights[w] + 0.4*float64(c.windows[w].requests)
		if !whole[w-1] {
			doubt += min(most, c.strays(w, w-1, window.From-rs.slot.From, alone))
		}
		if !whole[w+1] {
			doubt += min(most, c.strays(w, w+1, rs.slot.To-window.To, alone))
		}
	}
	if missing <= doubt+2+0.01*logged {
		return 0, nil
	}
	return missing, weights
}

// strays bounds the requests that window w may have counted although the log puts them outside it.
func (c *cell) strays(w, outside int, toSlotEdge model.Micros, alone bool) float64 {
	counted := c.metered.Windows[w].Requests
	switch {
	case toSlotEdge > scrapeSkew:
		return float64(c.windows[outside].requests)
	case alone:
		return counted / 8
	}
	return counted // They are in another slot's log, and jobs crowd at the top of the hour.
}

// Fill gives a gap's requests to a shape, and reports how many fall in each of the meter's windows, and its quarter-hour.
func (rs *Responses) Fill(gap Gap, shape *Shape, visit func(quarter, window int, requests int64)) {
	shape.unlogged = true
	for w, requests := range gap.requests {
		if requests == 0 {
			continue
		}
		window := rs.meter.Interval(w)
		quarter := int(((window.From+window.To)/2 - rs.slot.From.Floor(model.Quarter)) / model.Quarter)
		if shape.isSized() {
			shape.cell.windows[w].sized += uint32(requests)
		}
		rs.addSample(shape, w, sample{quarter: uint8(quarter), count: uint32(requests)})
		visit(quarter, w, requests)
	}
}

// takeRestOf starts a cell's unlogged requests at whatever its logged ones leave of the
// total, so that the fit has no reason to put their bytes on those that were logged.
func (m *shapeModel) takeRestOf(models []*shapeModel) {
	var counted meter.Delta
	for _, window := range m.cell.metered.Windows {
		counted.Responses, counted.Bytes = counted.Responses+window.Responses, counted.Bytes+window.Bytes
	}
	if counted.Bytes == 0 {
		return
	}
	mean, rest := counted.Bytes/max(counted.Responses, 1), 0.0
	for _, other := range models {
		total := other.total()
		if rest += mean * float64(total.count); other != m {
			rest -= other.wire(total)
		}
	}
	total := m.total()
	m.wireFactor *= max(rest, mean*float64(total.count)/10) / max(m.wire(total), 1)
	m.variance = 2
}
