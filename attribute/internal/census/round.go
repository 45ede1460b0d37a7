package census

import (
	"cmp"
	"math"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// With six binary digits, counts are exact up to 64, and beyond that lose 1% on average. A cohort's deaths need fewer.
const figureDigits, deathDigits = 6, 3

// Round coarsens the census, so that a small change seldom shows in it. Only the objects that may soon go stay
// known singly. The counts of the others are rounded down, so that none is left over when they all go.
func (c *Census) Round() {
	c.followed, c.members = c.followed.Floor(model.Day), 0
	for _, p := range c.resources {
		p.Unplaced, p.StoredSize = rounded(p.Unplaced, figureDigits, math.Floor), rounded(p.StoredSize, figureDigits, math.Round)
		for _, h := range p.Holdings {
			singly := 0.0
			if h.keepPassing(instantOf(c.at)); h.roll != nil {
				singly, c.members = h.roll.now.objects, c.members+len(h.roll.members)
			}
			h.Objects, h.Size = singly+rounded(max(0, h.Objects-singly), figureDigits, math.Floor), h.Size.rounded()
		}
	}
}

// keepPassing leaves on the roll the members that are young enough to go as their cohort does, or were when they were doubted.
func (h *Holding) keepPassing(now instant) {
	r := h.roll
	if r == nil {
		return
	}
	if _, lifespan := r.busiest(); lifespan == 0 {
		h.roll = nil
		return
	}
	r.cohorts = slices.DeleteFunc(r.cohorts, func(c cohort) bool { return c.lifespan(0) == 0 })
	anonymous, others := h.Objects-r.now.objects, sums{}
	r.keep(func(m *member) bool {
		c := r.cohortOf(m)
		passing := !m.counts() || c != nil && c.deathsFrom(m.classAt(cmp.Or(m.left, now))) >= 1
		if !passing {
			others.add(m, 1)
		}
		return passing
	})
	base, _ := r.meanSize(others, anonymous)
	r.base = base.rounded()
	for i := range r.cohorts {
		for class, objects := range r.cohorts[i].went {
			r.cohorts[i].went[class] = float32(rounded(float64(objects), deathDigits, math.Round))
		}
	}
}

func (s Size) rounded() Size {
	return Size{Bytes: rounded(s.Bytes, figureDigits, math.Round), Certainty: math.Round(s.Certainty*50) / 50}
}

func rounded(x float64, digits int, whole func(float64) float64) float64 {
	fraction, exponent := math.Frexp(x)
	return math.Ldexp(whole(math.Ldexp(fraction, digits)), exponent-digits)
}
