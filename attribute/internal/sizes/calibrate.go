package sizes

import (
	"math"

	"github.com/kubetoll/kubetoll/attribute/internal/fit"
)

// block is one or more windows of a cell, taken together.
type block struct {
	counted, logged, measured float64
	bytes, measuredBytes      float64
	covered, whole            bool
}

func (b *block) mismatch() float64 { return b.counted - b.logged }

func (b *block) add(other block) {
	b.counted, b.logged, b.measured = b.counted+other.counted, b.logged+other.logged, b.measured+other.measured
	b.bytes, b.measuredBytes = b.bytes+other.bytes, b.measuredBytes+other.measuredBytes
	b.covered, b.whole = b.covered && other.covered, b.whole && other.whole
}

// blocksOf also returns the block of each of the samples' windows. A request near a scrape may be
// counted on one side of it and logged on the other, so windows whose counts cancel are joined.
func (rs *Responses) blocksOf(c *cell) (blocks []block, blockOf []int) {
	var windows []block
	for w, counted := range c.metered.Windows {
		logged := c.windows[w]
		b := block{
			counted: counted.Responses, logged: float64(logged.sized), measured: float64(logged.measured),
			bytes: counted.Bytes, measuredBytes: float64(logged.measuredBytes), covered: rs.meter.Covered[w], whole: rs.whole(w),
		}
		if w>>rs.shift < len(windows) {
			windows[w>>rs.shift].add(b)
		} else {
			windows = append(windows, b)
		}
	}
	for len(windows) > 0 {
		joined, length := joinFirst(windows)
		for range length {
			blockOf = append(blockOf, len(blocks))
		}
		blocks, windows = append(blocks, joined), windows[length:]
	}
	return blocks, blockOf
}

// joinFirst joins the first window with as many as make its count agree best. On a slow apiserver,
// one request may leave a window just as another enters it, so the windows between need not differ.
func joinFirst(windows []block) (best block, length int) {
	const maxJoined = 4
	best, length = windows[0], 1
	sum := best
	for i, window := range windows[1:min(len(windows), maxJoined)] {
		sum.add(window)
		off := math.Abs(sum.mismatch())
		if sum.covered && off < math.Abs(best.mismatch())-0.5 && (sum.whole || off < 0.5) {
			best, length = sum, i+2
		}
	}
	return best, length
}

// total is the bytes of the block's unmeasured requests. It is zero where the metric does not tell.
func (b *block) total() fit.Total {
	off := math.Abs(b.mismatch())
	comparable := off <= 0.1*b.counted || b.whole && b.logged <= 1.25*b.counted+2
	if !b.covered || !comparable || b.counted <= 0 || b.logged <= b.measured {
		return fit.Total{}
	}
	all := b.bytes * b.logged / b.counted
	bytes := all - b.measuredBytes
	if bytes < 0 || bytes == 0 && b.measured > 0 {
		return fit.Total{}
	}
	bytes = max(bytes, 1e-3) // Watches may all have been sent nothing.
	return fit.Total{Bytes: bytes, Error: 0.003 + 2*off/b.counted*all/bytes}
}

// calibrate fits the shapes of one cell to its totals, and then scales each block to its own.
func (e *estimator) calibrate(models []*shapeModel) {
	blocks, blockOf := e.responses.blocksOf(models[0].cell)
	totals := make([]fit.Total, len(blocks))
	for i := range blocks {
		totals[i] = blocks[i].total()
	}
	terms := termsOf(models, blockOf, (*shapeModel).wire)
	for i, m := range models {
		if len(m.mixture) > 1 && !m.unlogged {
			terms[i].Start = max(0, m.mixture.largest()-m.mixture.belief().mean())
		}
	}
	fit.Fit(terms, totals)
	for i, m := range models {
		m.fitted = fittedMean(&terms[i], totals, 0.005)
		for j, s := range terms[i].Samples {
			// A block at the slot's edge has no total of its own, but the fit holds there too.
			atEdge := blocks[s.Window].covered && !blocks[s.Window].whole && m.fitted.known()
			m.samples[j].bytes, m.samples[j].calibrated = s.Bytes, totals[s.Window].Bytes > 0 || atEdge
		}
	}
}

// fittedMean is a fitted term's mean size.
func fittedMean(term *fit.Term, totals []fit.Total, leastVariance float64) belief {
	var bytes, count float64
	for _, s := range term.Samples {
		if totals[s.Window].Bytes > 0 {
			bytes, count = bytes+s.Bytes, count+s.Count
		}
	}
	if bytes == 0 {
		return belief{}
	}
	return beliefIn(bytes/count, leastVariance+term.Settled)
}

// termsOf makes one family of a program's shapes in one namespace.
func termsOf(models []*shapeModel, blockOf []int, expected func(*shapeModel, sample) float64) []fit.Term {
	terms, families := make([]fit.Term, len(models)), map[uint64]int{}
	for i, m := range models {
		key := m.Program ^ m.Stock.Key ^ uint64(m.Outcome)
		if m.unseen > 0 { // They all missed the same writes.
			key = m.Stock.Key
		}
		if _, ok := families[key]; !ok {
			families[key] = i
		}
		terms[i] = fit.Term{Variance: m.variance, Noise: m.noise(), Family: families[key], Samples: make([]fit.Sample, len(m.samples))}
		for j, s := range m.samples {
			terms[i].Samples[j] = fit.Sample{Window: blockOf[s.window], Count: float64(s.count), Bytes: max(expected(m, s), 1e-3)}
		}
	}
	return terms
}
