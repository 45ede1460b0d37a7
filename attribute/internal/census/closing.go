package census

import (
	"math"
	"slices"

	"github.com/kubetoll/kubetoll/attribute/internal/codec"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Round keeps this many binary digits: counts are exact up to 64, and beyond that lose 1% on average.
const roundDigits = 6

// Round coarsens the figures. Counts are rounded down, so that none is left over when all the objects go.
func (c *Census) Round() {
	for _, p := range c.resources {
		p.Unplaced, p.StoredSize = rounded(p.Unplaced, math.Floor), rounded(p.StoredSize, math.Round)
		for _, h := range p.Holdings {
			h.Objects = rounded(h.Objects, math.Floor)
			h.Size = Size{Bytes: rounded(h.Size.Bytes, math.Round), Certainty: math.Round(h.Size.Certainty*50) / 50}
		}
	}
}

func rounded(x float64, whole func(float64) float64) float64 {
	fraction, exponent := math.Frexp(x)
	return math.Ldexp(whole(math.Ldexp(fraction, roundDigits)), exponent-roundDigits)
}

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

// WriteAnchors stores which resources are anchored.
func (c *Census) WriteAnchors(w *codec.Writer) {
	anchored := slices.DeleteFunc(c.Resources(), func(name string) bool { return !c.resources[name].Anchored })
	w.Count(len(anchored))
	for _, name := range anchored {
		w.Text(name)
	}
}

// ReadAnchors reads what WriteAnchors stored.
func (c *Census) ReadAnchors(r codec.Reader) {
	for range r.Length() {
		c.Population(r.Text()).Anchored = true
	}
}
