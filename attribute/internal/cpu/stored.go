package cpu

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/kubetoll/kubetoll/attribute/internal/codec"
)

func writeSheets(w *codec.Writer, days, slots []*sheet) {
	if len(days)+len(slots) == 0 {
		return
	}
	for _, sheets := range [][]*sheet{days, slots} {
		w.Count(len(sheets))
		for _, s := range sheets {
			w.Section(s.write)
		}
	}
}

// Thousandths are far finer than the prior, which keeps the equations solvable.
func writeSigned(w *codec.Writer, x float64) { w.Int(int64(math.Round(x * 1000))) }
func readSigned(r *codec.Reader) float64     { return float64(r.Int()) / 1000 }

func (s *sheet) write(w *codec.Writer) {
	w.Count(len(s.terms))
	for _, t := range s.terms {
		w.Hash(t.key)
		w.Count(int(t.class))
		w.Count(int(t.resource))
		w.Fraction(t.weight)
		w.Fraction(t.sized)
		w.Fraction(t.doubt)
	}
	for _, p := range s.pages {
		w.Section(func(w *codec.Writer) {
			for i := 0; p != nil && i < len(s.terms); i++ {
				writeSigned(w, p.logs.AtVec(i))
				writeSigned(w, p.rhs.AtVec(i))
				for j := range i + 1 {
					writeSigned(w, p.lhs.At(i, j))
				}
			}
		})
	}
}

// readSheet returns nil for one that is empty, or damaged beyond use.
func readSheet(r codec.Reader) *sheet {
	const mostDoubt = 5
	s := &sheet{}
	for range r.Count(maxStoredTerms) {
		t := term{key: r.Hash(), class: class(r.Count(int(classes) - 1)), resource: uint32(r.Count(math.MaxUint32))}
		t.weight, t.sized, t.doubt = r.Fraction(), min(r.Fraction(), 1), min(r.Fraction(), mostDoubt)
		if slices.ContainsFunc(s.terms, func(other term) bool { return other.key == t.key }) {
			return nil
		}
		s.terms = append(s.terms, t)
	}
	if len(s.terms) == 0 {
		return nil
	}
	for process := range processes {
		if section := r.Section(); len(section.Data) > 0 {
			s.pages[process] = readPage(&section, len(s.terms))
		}
	}
	return s
}

func readPage(r *codec.Reader, terms int) *page {
	p := &page{newEquations(terms), mat.NewVecDense(terms, nil)}
	for i := range terms {
		p.logs.SetVec(i, readSigned(r))
		p.rhs.SetVec(i, readSigned(r))
		for j := range i + 1 {
			p.lhs.SetSym(i, j, readSigned(r))
		}
	}
	return p
}
