package census

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/attribute/internal/codec"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Write stores the census, without the holdings that are empty.
func (c *Census) Write(w *codec.Writer) {
	var namespaces codec.Dictionary
	w.Int(int64(c.at))
	w.Int(int64(c.inventoryAt))
	w.Count(len(c.resources))
	for _, name := range c.Resources() {
		p := c.resources[name]
		w.Text(name)
		w.Fraction(p.Unplaced)
		w.Fraction(p.StoredSize)
		held := slices.DeleteFunc(slices.Clone(p.Holdings), func(h *Holding) bool { return h.Objects < 0.01 })
		slices.SortFunc(held, byNamespace)
		w.Count(len(held))
		for _, h := range held {
			namespaces.Write(w, h.Namespace)
			w.Fraction(h.Objects)
			w.Int(round(h.Size.Bytes))
			w.Fraction(h.Size.Certainty)
		}
	}
}

// Read reads what Write stored.
func Read(r *codec.Reader) *Census {
	var namespaces codec.Dictionary
	c := New()
	c.at, c.inventoryAt = model.Micros(r.Int()), model.Micros(r.Int())
	for range r.Length() {
		p := c.Population(r.Text())
		p.Unplaced, p.StoredSize = r.Fraction(), r.Fraction()
		for range r.Length() {
			h := p.holding(namespaces.Read(r))
			h.Objects, h.Size = r.Fraction(), Size{Bytes: float64(r.Int()), Certainty: r.Fraction()}
		}
	}
	return c
}

// WriteAnchors stores which resources are anchored, and how long the census has followed the cluster.
func (c *Census) WriteAnchors(w *codec.Writer) {
	anchored := slices.DeleteFunc(c.Resources(), func(name string) bool { return !c.resources[name].Anchored })
	w.Count(len(anchored))
	for _, name := range anchored {
		w.Text(name)
	}
	w.Int(int64(c.followed))
}

// ReadAnchors reads what WriteAnchors stored.
func (c *Census) ReadAnchors(r codec.Reader) {
	for range r.Length() {
		c.Population(r.Text()).Anchored = true
	}
	c.followed = model.Micros(max(0, r.Int()))
}

const (
	// A delete that no later slot repeats is forgotten after this long. Others that are gone are kept for a day.
	deleteRepeatsWithin = 2 * hour
	// dailyFade is the weight that a cohort's deaths keep from one day to the next.
	dailyFade = 0.9
)

// EndDay forgets what is long gone. It leaves the census fit only to be written.
func (c *Census) EndDay() {
	for _, p := range c.resources {
		for _, h := range p.Holdings {
			if h.roll != nil && !h.roll.age(instantOf(c.at)) {
				h.roll = nil
			}
		}
	}
}

// WriteRolls stores the objects that are known singly.
func (c *Census) WriteRolls(w *codec.Writer) {
	var namespaces codec.Dictionary
	w.Sparse([]int64{int64(c.since), int64(c.lastGap.from), int64(c.lastGap.to)})
	w.Count(len(c.resources))
	for _, name := range c.Resources() {
		w.Text(name)
		rolled := slices.DeleteFunc(slices.Clone(c.resources[name].Holdings), func(h *Holding) bool { return h.roll == nil })
		slices.SortFunc(rolled, byNamespace)
		w.Count(len(rolled))
		for _, h := range rolled {
			namespaces.Write(w, h.Namespace)
			h.roll.write(w)
		}
	}
}

func (m *member) matters(now instant) bool {
	return m.counts() || m.key != 0 && m.left+day >= now && (m.fate != deleted || m.left+deleteRepeatsWithin >= now)
}

// makeRoom forgets what is long gone before the day's end, if the rolls are nearly full.
func (c *Census) makeRoom() {
	if c.members < maxMembers-maxChangedNames {
		return
	}
	c.members = 0
	for _, p := range c.resources {
		for _, h := range p.Holdings {
			if h.roll != nil {
				h.roll.keep(func(m *member) bool { return m.matters(c.slot.from) })
				c.members += len(h.roll.members)
			}
		}
	}
}

func byNamespace(a, b *Holding) int { return strings.Compare(a.Namespace, b.Namespace) }

// age reports whether anything is left.
func (r *roll) age(now instant) bool {
	r.lapseDoubts(now)
	r.members = slices.DeleteFunc(r.members, func(m member) bool { return !m.matters(now) })
	slices.SortStableFunc(r.members, func(a, b member) int { return cmp.Or(cmp.Compare(a.born, b.born), cmp.Compare(a.key, b.key)) })
	for i := range r.cohorts {
		for class := range ageClasses {
			r.cohorts[i].went[class] *= dailyFade
		}
	}
	r.cohorts = slices.DeleteFunc(r.cohorts, func(c cohort) bool {
		return c.deathsFrom(0) < 2 && !slices.ContainsFunc(r.members, func(m member) bool { return m.by == c.by && m.born != 0 })
	})
	return len(r.members)+len(r.cohorts) > 0
}

func (r *roll) write(w *codec.Writer) {
	w.Int(round(r.base.Bytes))
	w.Fraction(r.base.Certainty)
	w.Count(len(r.cohorts))
	for _, c := range r.cohorts {
		fields := []int64{int64(c.by), int64(c.swept)}
		for _, objects := range c.went {
			fields = append(fields, int64(100*objects))
		}
		w.Sparse(fields)
	}
	w.Count(len(r.members))
	var last member
	for _, m := range r.members {
		// Neighbours are alike, so most differences are zero.
		w.ShortHash(m.key)
		w.Sparse([]int64{
			int64(m.born) - int64(last.born), int64(m.by) - int64(last.by), int64(m.bytes) - int64(last.bytes),
			int64(m.certainty) - int64(last.certainty), int64(m.fate), int64(m.left) - int64(last.left),
		})
		last = m
	}
}

// ReadRolls adds what WriteRolls stored to the census that was stored with it.
func (c *Census) ReadRolls(r codec.Reader) {
	var (
		namespaces codec.Dictionary
		f          [3]int64
	)
	r.Sparse(f[:])
	c.since, c.lastGap = instant(f[0]), period{instant(f[1]), instant(f[2])}
	for range r.Length() {
		p := c.Population(r.Text())
		for range r.Length() {
			h := p.holding(namespaces.Read(&r))
			h.roll = readRoll(&r)
			c.members += len(h.roll.members)
		}
	}
}

func readRoll(r *codec.Reader) *roll {
	read := &roll{base: Size{Bytes: float64(max(0, r.Int())), Certainty: r.Fraction()}}
	for range r.Length() {
		var f [2 + ageClasses]int64
		r.Sparse(f[:])
		c := cohort{by: Maker(f[0]), swept: instant(f[1])}
		for class, hundredths := range f[2:] {
			c.went[class] = float32(hundredths) / 100
		}
		read.cohorts = append(read.cohorts, c)
	}
	var m member
	members := r.Length()
	read.members = make([]member, 0, min(members, maxMembers))
	for range members {
		var f [6]int64
		key := r.ShortHash()
		r.Sparse(f[:])
		m = member{
			key: key, born: m.born + instant(f[0]), by: m.by + Maker(f[1]), bytes: m.bytes + uint32(f[2]),
			certainty: m.certainty + uint8(f[3]), fate: fate(f[4]), left: m.left + instant(f[5]),
		}
		read.restore(m)
	}
	return read
}
