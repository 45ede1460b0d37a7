package census

import (
	"math"
	"slices"
)

const (
	maxCohorts = 16
	// Each class of age ends at 1.4 times the last one's end: the first at a minute, and the last at three months.
	ageClasses = 35
	// A cohort's lifespan is the age by which this share of its objects went.
	lifespanShare = 0.8
	fewestDeaths  = 3
)

// cohort is the objects that one caller makes, and how long they live.
type cohort struct {
	by Maker
	// swept is the last delete by selector that could have taken them.
	swept instant
	// went counts those that are gone by their class of age. It fades by the day.
	went [ageClasses]float32
}

// deathsFrom counts those that reached a class of age, and then went.
func (c *cohort) deathsFrom(class int) (sum float64) {
	for _, objects := range c.went[class:] {
		sum += float64(objects)
	}
	return sum
}

// classAt is a member's class of age at an instant.
func (m *member) classAt(at instant) int {
	age := max(at, m.born) - m.born
	return min(int(math.Ceil(2*math.Log2(float64(max(age, minute))/float64(minute)))), ageClasses-1)
}

// cohortOf returns nil for a member whose create was not seen.
func (r *roll) cohortOf(m *member) *cohort {
	if i := r.cohortIndex(m.by); i >= 0 && m.born != 0 {
		return &r.cohorts[i]
	}
	return nil
}

func (r *roll) cohortIndex(by Maker) int {
	return slices.IndexFunc(r.cohorts, func(c cohort) bool { return c.by == by })
}

func (r *roll) addCohort(by Maker) {
	if r.cohortIndex(by) < 0 && len(r.cohorts) < maxCohorts {
		r.cohorts = append(r.cohorts, cohort{by: by})
	}
}

func (r *roll) noteDeath(m *member, at instant) {
	if c := r.cohortOf(m); c != nil && at >= m.born {
		c.went[m.classAt(at)]++
	}
}

// lifespan is the age by which most went that reached a class, or zero if too few have gone to tell.
func (c *cohort) lifespan(class int) instant {
	deaths := c.deathsFrom(class)
	if deaths < fewestDeaths {
		return 0
	}
	for went := float64(c.went[class]); went < lifespanShare*deaths && class < ageClasses-1; went += float64(c.went[class]) {
		class++
	}
	return instant(float64(minute) * math.Exp2(float64(class)/2))
}

// busiest returns the cohort that has lost most objects, and its lifespan.
func (r *roll) busiest() (by Maker, lifespan instant) {
	most := 0.0
	for i := range r.cohorts {
		if c := &r.cohorts[i]; c.deathsFrom(0) > most {
			most, by, lifespan = c.deathsFrom(0), c.by, c.lifespan(0)
		}
	}
	return by, lifespan
}
