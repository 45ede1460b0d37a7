// Package fit finds how large each kind of request was from the totals of windows that mix them.
//
// Each term has an expected size that is off by an unknown factor. The factors are log-normal about 1,
// and terms of one family share a part of theirs. Fit finds the most probable factors by
// Gauss-Newton steps, each solved by conjugate gradients. Factors are positive by construction, and
// the work is in proportion to the number of samples.
package fit

import "math"

// Sample is a term's requests in one window, and their expected bytes.
type Sample struct {
	Window       int
	Count, Bytes float64
}

// Term is a kind of request.
type Term struct {
	Samples []Sample
	// Variance is that of the logarithm of the factor.
	Variance float64
	// Start is the logarithm of the factor that the search begins at. A term that begins as nothing
	// moves no total, so one that may be much larger than expected should begin large.
	Start float64
	// Noise is how much one request differs from the next, as a share of its size.
	Noise float64
	// Family is an index, below the number of terms.
	Family int
	// Settled is set by Fit: the variance that is left, or infinity if no window has a total.
	Settled float64
}

// Total is what was measured in a window, and its relative error.
type Total struct{ Bytes, Error float64 }

const (
	// The parts of a term's variance that it shares with all terms, and with its family.
	commonShare = 0.1
	familyShare = 0.45

	maxSteps = 16
	maxStep  = 1.5
	// A step ends after this many iterations, or fewer if each has many samples to visit.
	maxIterations, minIterations, visitsPerStep = 60, 8, 10_000_000
)

// solver's unknowns are standard normal: one for each term, one for each family, and the common one.
type solver struct {
	terms             []Term
	totals            []Total
	factors           []float64
	modelled, weights []float64
	scales            [][3]float64
	scratch           []float64
}

// Fit corrects the samples' bytes by their terms' factors, and then makes each window add up to its total.
// A window with no positive total takes part in neither step, but its samples get the factors too.
func Fit(terms []Term, totals []Total) {
	parts := make([][]Part, len(totals))
	for i, factor := range solve(terms, totals) {
		term := &terms[i]
		for j := range term.Samples {
			s := &term.Samples[j]
			if s.Bytes *= factor; totals[s.Window].Bytes > 0 {
				give := (term.Noise*term.Noise + 0.001) * math.Sqrt(s.Bytes/s.Count)
				parts[s.Window] = append(parts[s.Window], Part{Amount: s.Bytes, Give: give})
			}
		}
	}
	for w := range parts {
		Tilt(parts[w], totals[w].Bytes)
	}
	for _, term := range terms {
		for j := range term.Samples {
			if s := &term.Samples[j]; totals[s.Window].Bytes > 0 {
				s.Bytes, parts[s.Window] = parts[s.Window][0].Amount, parts[s.Window][1:]
			}
		}
	}
}

func solve(terms []Term, totals []Total) []float64 {
	s := solver{
		terms: terms, totals: totals, factors: make([]float64, len(terms)), scales: make([][3]float64, len(terms)),
		modelled: make([]float64, len(totals)), weights: make([]float64, len(totals)), scratch: make([]float64, len(totals)),
	}
	samples := 1
	for i, term := range terms {
		samples += len(term.Samples)
		s.scales[i] = [3]float64{
			math.Sqrt(term.Variance * (1 - familyShare - commonShare)),
			math.Sqrt(term.Variance * familyShare), math.Sqrt(term.Variance * commonShare),
		}
	}
	iterations := max(minIterations, min(maxIterations, visitsPerStep/samples))
	unknowns := make([]float64, 2*len(terms)+1)
	for i, term := range terms {
		if term.Start != 0 {
			unknowns[i] = term.Start / s.scales[i][0]
		}
	}
	for range maxSteps {
		s.linearise(unknowns)
		step := s.step(unknowns, iterations)
		largest := 0.0
		for i := range terms {
			largest = max(largest, math.Abs(s.logFactor(i, step)))
		}
		addScaled(unknowns, step, min(1, maxStep/largest))
		if largest < 0.003 {
			break
		}
	}
	s.linearise(unknowns)
	s.settle()
	return s.factors
}

// settle estimates how well the totals pin each term down, without inverting a matrix. A term is
// known if it makes up most of its windows, or if its share varies over more windows than there are terms.
func (s *solver) settle() {
	windows := 0.0
	for _, weight := range s.weights {
		if weight > 0 {
			windows++
		}
	}
	spare := max(0, 1-float64(len(s.terms))/windows)
	for i := range s.terms {
		term := &s.terms[i]
		var bytes, ownBytes, weights, first, second float64
		for _, sample := range term.Samples {
			if weight := s.weights[sample.Window]; weight > 0 {
				own := sample.Bytes * s.factors[i]
				share := own / s.modelled[sample.Window]
				bytes, ownBytes = bytes+own, ownBytes+own*share
				weights, first, second = weights+weight, first+weight*share, second+weight*share*share
			}
		}
		term.Settled = math.Inf(1)
		if bytes > 0 {
			unexplained := 1 - ownBytes/bytes
			term.Settled = min(0.3*term.Variance*unexplained*unexplained, 2/(spare*max(0, second-first*first/weights)))
		}
	}
}

func (s *solver) logFactor(i int, unknowns []float64) float64 {
	n := len(s.terms)
	return s.scales[i][0]*unknowns[i] + s.scales[i][1]*unknowns[n+s.terms[i].Family] + s.scales[i][2]*unknowns[2*n]
}

// linearise sets the factors, each window's modelled total, and the weight of its logarithmic residual.
func (s *solver) linearise(unknowns []float64) {
	clear(s.modelled)
	clear(s.weights)
	for i, term := range s.terms {
		s.factors[i] = math.Exp(s.logFactor(i, unknowns))
		for _, sample := range term.Samples {
			bytes := sample.Bytes * s.factors[i]
			s.modelled[sample.Window] += bytes
			s.weights[sample.Window] += bytes * bytes * term.Noise * term.Noise / sample.Count
		}
	}
	for w, total := range s.totals {
		if total.Bytes <= 0 || s.modelled[w] <= 0 {
			s.weights[w], s.modelled[w] = 0, 1
			continue
		}
		variance := s.weights[w]/(s.modelled[w]*s.modelled[w]) + total.Error*total.Error
		// Student's t, so that one window in which an object changed does not bend the rest.
		const freedom = 4
		residual := math.Log(total.Bytes / s.modelled[w])
		s.weights[w] = (freedom + 1) / (freedom*variance + residual*residual)
	}
}

// step solves (JᵀWJ + I) step = JᵀW residual − unknowns.
func (s *solver) step(unknowns []float64, iterations int) []float64 {
	residual := make([]float64, len(unknowns))
	for w, total := range s.totals {
		s.scratch[w] = 0
		if s.weights[w] > 0 {
			s.scratch[w] = math.Log(total.Bytes / s.modelled[w])
		}
	}
	s.addGradient(residual)
	addScaled(residual, unknowns, -1)

	step, product := make([]float64, len(unknowns)), make([]float64, len(unknowns))
	direction := append([]float64(nil), residual...)
	norm := dot(residual, residual)
	for enough := max(norm*1e-8, 1e-8); iterations > 0 && norm > enough; iterations-- {
		s.project(direction)
		copy(product, direction)
		s.addGradient(product)
		length := norm / dot(direction, product)
		addScaled(step, direction, length)
		addScaled(residual, product, -length)
		previous := norm
		norm = dot(residual, residual)
		for i := range direction {
			direction[i] = residual[i] + norm/previous*direction[i]
		}
	}
	return step
}

// project sets scratch to J × change: how each window's logarithm would move.
func (s *solver) project(change []float64) {
	clear(s.scratch)
	for i, term := range s.terms {
		moved := s.logFactor(i, change) * s.factors[i]
		for _, sample := range term.Samples {
			s.scratch[sample.Window] += moved * sample.Bytes
		}
	}
	for w := range s.scratch {
		s.scratch[w] /= s.modelled[w]
	}
}

// addGradient adds JᵀW × scratch to gradient.
func (s *solver) addGradient(gradient []float64) {
	for w := range s.scratch {
		s.scratch[w] *= s.weights[w] / s.modelled[w]
	}
	n := len(s.terms)
	for i, term := range s.terms {
		pull := 0.0
		for _, sample := range term.Samples {
			pull += s.scratch[sample.Window] * sample.Bytes
		}
		pull *= s.factors[i]
		gradient[i] += s.scales[i][0] * pull
		gradient[n+term.Family] += s.scales[i][1] * pull
		gradient[2*n] += s.scales[i][2] * pull
	}
}

func dot(a, b []float64) (sum float64) {
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}

func addScaled(to, from []float64, scale float64) {
	for i := range to {
		to[i] += scale * from[i]
	}
}
