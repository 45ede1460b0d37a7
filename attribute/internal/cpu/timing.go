package cpu

import (
	"cmp"
	"math"
	"slices"

	"github.com/kubetoll/kubetoll/attribute/internal/sizes"
)

// timing sums up the durations of a habit's loads, each weighed by its count.
type timing struct {
	count float64
	// late is the logarithm of how much longer they took than the table says.
	late float64
	// fixed and sized are the parts of what the table says.
	fixed, sized float64
	// spread counts the durations beyond each load's first, which alone can differ from another.
	spread, unsteadiness float64
}

func (t *timing) add(d sizes.Durations, p *price) {
	if d.Count == 0 || p.fixed.took == 0 {
		return
	}
	count := float64(d.Count)
	t.count, t.late = t.count+count, t.late+count*math.Log(d.Quick/(p.fixed.took+p.sized.took))
	t.fixed, t.sized = t.fixed+count*p.fixed.took, t.sized+count*p.sized.took
	t.spread, t.unsteadiness = t.spread+count-1, t.unsteadiness+(count-1)*d.Unsteadiness
}

// pace is how the cluster's apiservers compare with the one that the table was measured on.
type pace struct {
	// reads and writes are the logarithms of how much longer small ones take. Writes wait for etcd's disks.
	reads, writes float64
	// processor is that for work alone.
	processor float64
	// unsteadiness is that of the usual habit, or zero if unknown.
	unsteadiness float64
}

type vote struct{ value, weight float64 }

// quantile returns otherwise if there are no votes.
func quantile(votes []vote, q, otherwise float64) float64 {
	slices.SortFunc(votes, func(a, b vote) int { return cmp.Compare(a.value, b.value) })
	total, below := 0.0, 0.0
	for _, v := range votes {
		total += v.weight
	}
	for _, v := range votes {
		if below += v.weight; below >= q*total {
			return v.value
		}
	}
	return otherwise
}

func (hs *Habits) paceOf(habits []habitCost) (p pace) {
	const leastCount, enoughCount = 5, 100
	var local, reads, writes, unsteady []vote
	for i := range habits {
		t, class := &habits[i].timing, hs.all[i].class
		if t.count < leastCount || class == watching {
			continue
		}
		weight := math.Sqrt(min(t.count, enoughCount))
		if t.spread >= leastCount {
			unsteady = append(unsteady, vote{t.unsteadiness / t.spread, weight})
		}
		small := vote{t.late / t.count, weight * t.fixed / (t.fixed + t.sized)}
		switch {
		case class == listing:
		case class == writing:
			writes = append(writes, small)
		case hs.all[i].local:
			local = append(local, small)
		default:
			reads = append(reads, small)
		}
	}
	// Waits and large objects only ever add time, so the quicker habits tell the pace.
	const quicker = 0.35
	p.reads, p.unsteadiness = quantile(reads, quicker, quantile(local, quicker, 0)), quantile(unsteady, 0.5, 0)
	// A trip to etcd may cross a network, which says nothing of the processor.
	p.processor = max(-1, min(1, 0.8*quantile(local, quicker, 0.8*p.reads)))
	p.writes = quantile(append(writes, vote{p.reads, math.Sqrt(enoughCount)}), quicker, 0)
	return p
}

// weigh corrects a habit's size by how long its requests took. They were either at work all that time, or
// also waited: in a queue, for a webhook or for a slow reader. Then their duration is only a bound.
func (p pace) weigh(h *habitCost, class class) {
	t := &h.timing
	if t.count == 0 || t.sized == 0 || class == watching {
		return
	}
	fixed, sized := t.fixed*math.Exp(p.reads), t.sized*math.Exp(p.processor)
	waits := 0.15
	if class == writing {
		fixed, waits = t.fixed*math.Exp(p.writes), 0.4
	}
	waits += (0.8 - waits) * math.Pow(0.75, t.count-1) // All of a few requests may have been unlucky.
	took := math.Log(t.fixed+t.sized) + t.late/t.count
	variance := 0.04 + 0.3/t.count + p.mixed(t)

	// Now and then the size is not what it seemed at all.
	const steps, surprise, surpriseVariance = 48, 0.12, 2
	reach := 2.5 * math.Sqrt(h.variance+surpriseVariance)
	var total, first, second float64
	prompt, usual, surprising, unwaited := bellOf(variance), bellOf(h.variance), bellOf(h.variance+surpriseVariance), p.steadiness(t, 0)
	size, growth := math.Exp(-reach), math.Exp(2*reach/steps)
	for step := range steps + 1 {
		logSize := reach * (2*float64(step)/steps - 1)
		late := took - math.Log(fixed+sized*size)
		likelihood := (1-waits)*prompt.at(late)*unwaited + 1e-9
		if size *= growth; late > 0 {
			// A wait may be as steady as a throttled link, or vary as work does.
			const usualWait, steady = 1.5, 0.65
			likelihood += waits * math.Exp(-late/usualWait) / usualWait * (steady*p.steadiness(t, late) + (1-steady)*unwaited)
		}
		weight := likelihood * ((1-surprise)*usual.at(logSize) + surprise*surprising.at(logSize))
		total, first, second = total+weight, first+weight*logSize, second+weight*logSize*logSize
	}
	mean := first / total
	h.size, h.variance = math.Exp(mean), max(second/total-mean*mean, 0.05)
}

// mixed is the variance that comes of durations that vary more than usual: the quick ones may be the small ones.
func (p pace) mixed(t *timing) float64 {
	if t.spread == 0 {
		return 0
	}
	own := t.unsteadiness / t.spread
	// For log-normal durations, this is the logarithm of the mean over the quick ones.
	beyond := 1.5 * max(0, math.Log1p(own*own)-math.Log1p(p.unsteadiness*p.unsteadiness))
	return beyond * beyond
}

// steadiness is the likelihood of how much the durations vary, if a steady wait made them late by so much.
func (p pace) steadiness(t *timing, late float64) float64 {
	const leastSpread, leastUnsteadiness = 10, 0.05
	if t.spread < leastSpread || p.unsteadiness < leastUnsteadiness {
		return 1
	}
	ratio := max(t.unsteadiness/t.spread, 0.005) / p.unsteadiness
	off, variance := min(0, math.Log(ratio))+late, 0.15+1/t.spread
	if late > 0 && off < 0 { // Work that overlaps a wait, as it does for a slow reader, shows less.
		off /= 2
	}
	return bellOf(variance).at(off) + 0.002
}

// bell is the density of a normal distribution about zero.
type bell struct{ peak, fall float64 }

func bellOf(variance float64) bell {
	return bell{1 / math.Sqrt(2*math.Pi*variance), 1 / (2 * variance)}
}

func (b bell) at(x float64) float64 {
	const negligible = 30
	if exponent := x * x * b.fall; exponent < negligible {
		return b.peak * math.Exp(-exponent)
	}
	return 0
}
