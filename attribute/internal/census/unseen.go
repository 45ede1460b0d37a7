package census

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/internal/model"
)

// This file judges the objects that may have gone with no request that names them. Each is judged once,
// around the age at which its kind goes. So what is misjudged does not add up, and quiet objects stay.

// A log has a gap where it is silent for silentMinutes, in a slot in which it is also steady for steadyMinutes.
const silentMinutes, steadyMinutes = 5, 10

// silence spans the slot's gaps, in ticks. It is zero if there are none.
func (t *Tally) silence() (from, to tick) {
	length := min(int((t.slot.To-t.slot.From)/model.Minute), 60)
	starts := func(minutes uint64, run int) uint64 {
		for range run - 1 {
			minutes &= minutes >> 1
		}
		return minutes
	}
	silent := starts(^t.minutes&(1<<length-1), silentMinutes)
	if silent == 0 || starts(t.minutes, steadyMinutes) == 0 {
		return 0, 0
	}
	return tick(60*bits.TrailingZeros64(silent) + 1), tick(60*(bits.Len64(silent)-1+silentMinutes) + 1)
}

// gapBefore returns the time in which the log was silent, since the last slot and up to this one's end.
func (c *Census) gapBefore(report *Report) (gap period, found bool) {
	if found = report.silentTo != 0; found {
		gap = period{c.slot.at(report.silentFrom) - minute, c.slot.at(report.silentTo) + minute}
	}
	if c.at != 0 && report.Slot.From-c.at >= model.Hour {
		// The log may have stopped at any time in its last hour.
		return period{instantOf(c.at) - hour, max(gap.to, c.slot.from)}, true
	}
	return gap, found
}

func (r *roll) doubtAll(gap period) {
	for i := range r.members {
		if m := &r.members[i]; m.born < gap.to {
			r.doubt(m, gap.from)
		}
	}
}

// verdicts gives, by cohort and by class of age when the doubt arose, the age at which a doubted member is
// presumed gone. It is zero where most objects of that age stay, and nil if that is so for all.
func (r *roll) verdicts() [][ageClasses]instant {
	if _, lifespan := r.busiest(); lifespan == 0 {
		return nil
	}
	doubts, verdicts := make([][ageClasses]float64, len(r.cohorts)), make([][ageClasses]instant, len(r.cohorts))
	for i := range r.members {
		if m := &r.members[i]; m.fate == doubted && r.cohortIndex(m.by) >= 0 {
			doubts[r.cohortIndex(m.by)][m.classAt(m.left)]++
		}
	}
	for c := range r.cohorts {
		older := 0.0
		for class := ageClasses - 1; class >= 0; class-- {
			if older += doubts[c][class]; doubts[c][class] > 0 && r.cohorts[c].deathsFrom(class) >= older {
				verdicts[c][class] = r.cohorts[c].lifespan(class)
			}
		}
	}
	return verdicts
}

// lifespanOf returns zero for a member that is not doubted, or that is likely to stay.
func (r *roll) lifespanOf(m *member, verdicts [][ageClasses]instant) instant {
	if c := r.cohortIndex(m.by); m.fate == doubted && c >= 0 && verdicts != nil {
		return verdicts[c][m.classAt(m.left)]
	}
	return 0
}

// dropOverdue presumes that the doubted members are gone once they have outlived their kind. It returns them.
func (h *Holding) dropOverdue(slot period) (dropped []*member) {
	verdicts := h.roll.verdicts()
	for i := 0; verdicts != nil && i < len(h.roll.members); i++ {
		m := &h.roll.members[i]
		if lifespan := h.roll.lifespanOf(m, verdicts); lifespan != 0 && m.born+lifespan < slot.to {
			h.presumeGone(m, max(m.born+lifespan, slot.from), slot)
			dropped = append(dropped, m)
		}
	}
	return dropped
}

// A doubt lapses if the cohort has shown no reason for it in this time.
const doubtLasts = 3 * day

func (r *roll) lapseDoubts(now instant) {
	verdicts := r.verdicts()
	for i := range r.members {
		if m := &r.members[i]; m.fate == doubted && m.left+doubtLasts < now && r.lifespanOf(m, verdicts) == 0 {
			r.trust(m)
		}
	}
}

func (h *Holding) presumeGone(m *member, at instant, slot period) {
	h.roll.strike(m, presumed, at, slot.after(at))
	h.lose(1, slot.after(at))
}

// sweep judges the members that deletes by selector may have taken. The log holds no labels, but callers clean up
// after themselves: a sweep takes what its caller has made since its last. One whose caller makes nothing here
// takes what others have made and do not tend. Where kubelets named the running pods, the rest are only doubted.
func (f *follower) sweep(sweeps []sweep) {
	if len(sweeps) == 0 {
		return
	}
	own, since := make([][]sweep, len(f.cohorts)), make([]instant, len(f.cohorts))
	for i := range f.cohorts {
		c := &f.cohorts[i]
		own[i] = slices.DeleteFunc(slices.Clone(sweeps), func(s sweep) bool {
			return s.by != c.by && (c.by.tends() || f.cohortIndex(s.by) >= 0)
		})
		if len(own[i]) == 0 {
			continue
		}
		// A first sweep has all of the past before it, so it needs more to go on.
		first := own[i][0]
		if since[i] = cmp.Or(c.swept, f.slot.at(first.at)); c.swept == 0 && first.by == c.by && !first.answered {
			since[i] -= day
		}
		c.swept = f.slot.at(own[i][len(own[i])-1].at)
	}
	for i := range f.members {
		m := &f.members[i]
		c := f.cohortIndex(m.by)
		if c < 0 || !m.counts() || m.born == 0 || m.born < since[c] {
			continue
		}
		// What is made in the second of a sweep most likely replaces what that took.
		next, _ := slices.BinarySearchFunc(own[c], m.born+1, func(s sweep, at instant) int { return cmp.Compare(f.slot.at(s.at), at) })
		switch {
		case next == len(own[c]):
		case own[c][next].answered:
			f.doubt(m, m.born)
		default:
			at := f.slot.at(own[c][next].at)
			f.noteDeath(m, at)
			f.holding.presumeGone(m, at, f.slot)
		}
	}
}

// judge applies a gap to every holding, drops what is overdue, and returns the namespaces that were among that.
func (c *Census) judge(report *Report, gap period, isGap bool) (goneNamespaces map[uint32]instant) {
	for name, p := range c.resources {
		for _, h := range p.Holdings {
			if h.roll != nil && isGap {
				h.roll.doubtAll(gap)
			}
			if h.roll == nil || h.roll.doubts == 0 {
				continue
			}
			if name != kube.Namespaces {
				h.dropOverdue(c.slot)
				continue
			}
			if !isGap {
				h.roll.trustUsedNamespaces(report)
			}
			goneNamespaces = map[uint32]instant{}
			for _, m := range h.dropOverdue(c.slot) {
				goneNamespaces[m.key] = m.left
			}
		}
	}
	return goneNamespaces
}

func namespaceKey(name string) uint32 {
	return shortKey((&Stock{Key: stockKey(kube.Namespaces, "")}).KeyOf(name))
}

// trustUsedNamespaces takes an object in a namespace as a sign that the namespace exists.
func (r *roll) trustUsedNamespaces(report *Report) {
	for _, part := range report.Resources {
		for _, stock := range part.Stocks {
			if stock.Found > 0 || stock.Net > 0 {
				if m := r.find(namespaceKey(stock.Namespace)); m != nil {
					r.trust(m)
				}
			}
		}
	}
}

// wipeAll empties the namespaces and custom resources that the slot saw go, and the namespaces that are presumed gone.
func (c *Census) wipeAll(wipes []wipe, goneNamespaces map[uint32]instant) {
	for name, p := range c.resources {
		for _, w := range wipes {
			if w.resource == name {
				p.Unplaced = 0
				for _, h := range p.Holdings {
					h.wipe(c.slot.at(w.at), c.slot)
				}
			} else if h := p.byNamespace[w.namespace]; h != nil && w.namespace != "" {
				h.wipe(c.slot.at(w.at), c.slot)
			}
		}
		if len(goneNamespaces) == 0 {
			continue
		}
		for _, h := range p.Holdings {
			if at, gone := goneNamespaces[namespaceKey(h.Namespace)]; gone && h.Namespace != "" {
				h.wipe(at, c.slot)
			}
		}
	}
}

func (h *Holding) wipe(at instant, slot period) {
	left := 0.0
	if h.roll != nil {
		h.roll.clear(at, slot)
		left = h.roll.now.objects
	}
	h.lose(max(0, h.Objects-h.lost-left), slot.after(at))
}
