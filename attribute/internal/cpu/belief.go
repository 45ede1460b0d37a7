package cpu

import (
	"math"

	"gonum.org/v1/gonum/mat"
)

// belief is a normal distribution over the logarithms of the terms' factors.
type belief struct {
	mean       *mat.VecDense
	covariance *mat.SymDense
}

func priorOf(terms []term) belief {
	b := belief{mat.NewVecDense(len(terms), nil), mat.NewSymDense(len(terms), nil)}
	for i := range terms {
		for j := range i + 1 {
			b.covariance.SetSym(i, j, covariance(&terms[i], &terms[j]))
		}
	}
	return b
}

func exp(logs *mat.VecDense) *mat.VecDense {
	values := mat.NewVecDense(logs.Len(), nil)
	for i := range logs.Len() {
		values.SetVec(i, math.Exp(logs.AtVec(i)))
	}
	return values
}

// equations are the normal equations of a weighted least-squares fit: lhs × unknowns = rhs.
// Those of several fits add up to those of all their observations together.
type equations struct {
	lhs *mat.SymDense
	rhs *mat.VecDense
}

func newEquations(unknowns int) equations {
	return equations{mat.NewSymDense(unknowns, nil), mat.NewVecDense(unknowns, nil)}
}

// given returns the belief after some equations in the logarithms. Those that make no sense, as damaged ones may, change nothing.
func (b belief) given(eq equations) belief {
	// No factor is beyond three thousand.
	const farthest = 8
	var factored mat.Cholesky
	var precision, covariance mat.SymDense
	var pull, mean mat.VecDense
	if !factored.Factorize(b.covariance) || factored.InverseTo(&precision) != nil {
		return b
	}
	pull.MulVec(&precision, b.mean)
	pull.AddVec(&pull, eq.rhs)
	precision.AddSym(&precision, eq.lhs)
	if !factored.Factorize(&precision) || factored.InverseTo(&covariance) != nil {
		return b
	}
	mean.MulVec(&covariance, &pull)
	for i := range mean.Len() {
		mean.SetVec(i, max(-farthest, min(farthest, mean.AtVec(i))))
	}
	return belief{&mean, &covariance}
}

// The variances by which the logarithms move from one slot to the next: all together, and each alone.
const machineDrift, ownDrift = 0.02, 0.005

// later is the belief about the first so many terms in a later slot.
func (b belief) later(terms int) belief {
	wider := mat.NewSymDense(terms, nil)
	for i := range terms {
		for j := range i {
			wider.SetSym(i, j, b.covariance.At(i, j)+machineDrift)
		}
		wider.SetSym(i, i, b.covariance.At(i, i)+machineDrift+ownDrift)
	}
	return belief{mat.VecDenseCopyOf(b.mean.SliceVec(0, terms)), wider}
}

// loosen gives the prior of some terms heavy tails, as a step of fitting Student's t does: each term's own
// variance grows with how far it has strayed from the others. It reports whether any grew much.
func (b belief) loosen(terms []term, logs *mat.VecDense) (grew bool) {
	const freedom, much = 2, 1.3
	var factored mat.Cholesky
	var pulls mat.VecDense
	if !factored.Factorize(b.covariance) || factored.SolveVecTo(&pulls, logs) != nil {
		return false
	}
	for i := range terms {
		if t := &terms[i]; t.class != idling {
			before := t.ownVariance()
			strayed := before * pulls.AtVec(i)
			t.strayed = strayed * strayed / freedom
			grew = grew || t.ownVariance() > much*before
		}
	}
	return grew
}
