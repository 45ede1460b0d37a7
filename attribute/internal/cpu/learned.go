package cpu

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/kubetoll/kubetoll/attribute/internal/codec"
)

const (
	// maxTerms bounds a sheet that is merged from others, and maxStoredTerms one that is read.
	maxTerms, maxStoredTerms = 64, 256
	// What a day showed counts half as much as what the next did. Keeping few bounds how far a late event reaches.
	keptDays = 3
)

// sheet is what some windows showed of the factors.
type sheet struct {
	terms []term
	// pages has nil for a process that was not measured.
	pages [processes]*page
}

// page holds equations in the logarithms of one process's factors.
type page struct {
	equations
	// logs were fitted to them, and stand in for the terms that a merge has no room for.
	logs *mat.VecDense
}

// pageOf lets the slot's factors be off all together, as a busier hour's are. Otherwise
// that would be put down to whichever habits differ from one hour to the next.
func pageOf(eq equations, logs *mat.VecDense) *page {
	var along mat.VecDense
	along.MulVec(eq.lhs, mat.NewVecDense(logs.Len(), slices.Repeat([]float64{1}, logs.Len())))
	stiffness := mat.Sum(&along) + 1/machineDrift
	eq.rhs.AddScaledVec(eq.rhs, -mat.Sum(eq.rhs)/stiffness, &along)
	eq.lhs.SymRankOne(eq.lhs, -1/stiffness, &along)
	return &page{eq, logs}
}

// addTo renumbers the equations. A term whose place is negative is held where it was fitted.
func (p *page) addTo(eq equations, places []int, weight float64) {
	for i, row := range places {
		if row < 0 {
			continue
		}
		rhs := p.rhs.AtVec(i)
		for j, column := range places {
			if column < 0 {
				rhs -= p.lhs.At(i, j) * p.logs.AtVec(j)
			} else if j <= i {
				eq.lhs.SetSym(row, column, eq.lhs.At(row, column)+weight*p.lhs.At(i, j))
			}
		}
		eq.rhs.SetVec(row, eq.rhs.AtVec(row)+weight*rhs)
	}
}

func (s *sheet) covers(process int) bool { return s != nil && s.pages[process] != nil }

func (s *sheet) keys() map[uint64]bool {
	keys := map[uint64]bool{}
	for i := 0; s != nil && i < len(s.terms); i++ {
		keys[s.terms[i].key] = true
	}
	return keys
}

// beside returns some terms followed by the sheet's others, and the place of each of the sheet's.
func (s *sheet) beside(first []term) (terms []term, places []int) {
	terms = slices.Clone(first)
	for i := 0; s != nil && i < len(s.terms); i++ {
		place := slices.IndexFunc(terms, func(t term) bool { return t.key == s.terms[i].key })
		if place < 0 {
			place, terms = len(terms), append(terms, s.terms[i])
		}
		places = append(places, place)
	}
	return terms, places
}

// merge adds sheets up, and keeps the largest terms. It returns nil if there are none.
func merge(sheets []*sheet, weightOf func(i int) float64) *sheet {
	var merged sheet
	index := map[uint64]int{}
	for i, s := range sheets {
		for _, t := range s.terms {
			t.weight *= weightOf(i)
			if place, known := index[t.key]; known {
				merged.terms[place].join(&t)
			} else {
				index[t.key], merged.terms = len(merged.terms), append(merged.terms, t)
			}
		}
	}
	if len(merged.terms) == 0 {
		return nil
	}
	slices.SortStableFunc(merged.terms, func(a, b term) int { return cmp.Compare(b.weight, a.weight) })
	for place, t := range merged.terms {
		if index[t.key] = place; place >= maxTerms {
			index[t.key] = -1
		}
	}
	merged.terms = merged.terms[:min(len(merged.terms), maxTerms)]
	for i, s := range sheets {
		places := make([]int, len(s.terms))
		for j, t := range s.terms {
			places[j] = index[t.key]
		}
		for process, p := range s.pages {
			if p != nil {
				merged.add(process, p, places, weightOf(i))
			}
		}
	}
	return &merged
}

func (s *sheet) add(process int, p *page, places []int, weight float64) {
	if s.pages[process] == nil {
		s.pages[process] = &page{newEquations(len(s.terms)), mat.NewVecDense(len(s.terms), nil)}
	}
	sum := s.pages[process]
	p.addTo(sum.equations, places, weight)
	for j, place := range places {
		if added := weight * p.lhs.At(j, j); place >= 0 && added > 0 {
			share := added / max(added, sum.lhs.At(place, place))
			sum.logs.SetVec(place, (1-share)*sum.logs.AtVec(place)+share*p.logs.AtVec(j))
		}
	}
}

// update returns the belief about some terms, the first of all, after the page.
func (p *page) update(all []term, places []int, first int) belief {
	eq := newEquations(len(all))
	p.addTo(eq, places, 1)
	known := priorOf(all).given(eq)
	// The equations are tangents at each slot's own fit, and a tangent to an exponential overshoots upward.
	for i, place := range places {
		if beyond := known.mean.AtVec(place) - p.logs.AtVec(i); beyond > 0 && p.lhs.At(i, i) > 0 {
			known.mean.SetVec(place, p.logs.AtVec(i)+math.Log1p(beyond))
		}
	}
	return known.later(first)
}

// Learned is what earlier slots' counters showed. The zero value knows nothing.
type Learned struct {
	// Both are oldest first.
	days, slots []*sheet
}

// merged returns nil if nothing was learned.
func (l *Learned) merged() *sheet {
	return merge(slices.Concat(l.days, l.slots), func(i int) float64 { return math.Pow(0.5, float64(max(0, len(l.days)-i))) })
}

// Read adds what Write or WriteLearned stored. Give the oldest first.
func (l *Learned) Read(r codec.Reader) {
	for _, sheets := range []*[]*sheet{&l.days, &l.slots} {
		for range r.Length() {
			if s := readSheet(r.Section()); s != nil {
				*sheets = append(*sheets, s)
			}
		}
	}
}

// Write stores it at the end of a day. One in which no CPU was measured forgets nothing.
func (l *Learned) Write(w *codec.Writer) {
	days := slices.Clone(l.days)
	if today := merge(l.slots, func(int) float64 { return 1 }); today != nil {
		days = append(days, today)
	}
	writeSheets(w, days[max(0, len(days)-keptDays):], nil)
}

// WriteLearned stores what the slot's own counters showed.
func (e *Estimate) WriteLearned(w *codec.Writer) {
	if e != nil && e.sheet != nil {
		writeSheets(w, nil, []*sheet{e.sheet})
	}
}
