package sizes

import (
	"iter"
	"math"
)

// belief is a normal distribution over the logarithm of a size. The zero value knows nothing.
type belief struct{ precision, weighted float64 }

func beliefIn(size, variance float64) belief { return normal(math.Log(max(size, 1)), variance) }

func normal(mean, variance float64) belief { return belief{1 / variance, mean / variance} }

func (b belief) known() bool       { return b.precision > 0 }
func (b belief) mean() float64     { return b.weighted / b.precision }
func (b belief) variance() float64 { return 1 / b.precision }
func (b belief) size() float64     { return math.Exp(b.mean()) }

// and joins independent evidence.
func (b belief) and(other belief) belief {
	return belief{b.precision + other.precision, b.weighted + other.weighted}
}

// without takes back evidence that and joined.
func (b belief) without(other belief) belief {
	if b.precision-other.precision < 1e-9 {
		return belief{}
	}
	return belief{b.precision - other.precision, b.weighted - other.weighted}
}

// moved is the belief in a size that differs from this one by a factor of exp(shift), give or take variance.
func (b belief) moved(shift, variance float64) belief {
	if !b.known() {
		return b
	}
	return normal(b.mean()+shift, b.variance()+variance)
}

func (b belief) varianceOr(otherwise float64) float64 {
	if !b.known() {
		return otherwise
	}
	return b.variance()
}

// explains is the likelihood of some evidence. Its tails are heavy, so that one surprise does not decide all.
func (b belief) explains(evidence belief) float64 {
	variance, off := b.variance()+evidence.variance(), b.mean()-evidence.mean()
	return heavyTailed(off/math.Sqrt(variance)) / math.Sqrt(variance)
}

// heavyTailed is in proportion to the density of Student's t with six degrees of freedom.
func heavyTailed(z float64) float64 {
	tail := 1 + z*z/6
	return 1 / (tail * tail * tail * math.Sqrt(tail))
}

// shownBeyond is the evidence that turns a prior into this belief.
func (b belief) shownBeyond(prior belief) belief {
	// A belief that had to move far has learned something, even if it is now torn between two sizes.
	shift := b.mean() - prior.mean()
	widest := prior.variance() / (1 + min(1, shift*shift/prior.variance()))
	return normal(b.mean(), min(widest, b.variance())).without(prior)
}

// between returns the probability of a range of logarithms, and the belief cut down to it.
func (b belief) between(low, high float64) (chance float64, cut belief) {
	deviation := math.Sqrt(b.variance())
	low, high = max(-40, (low-b.mean())/deviation), min(40, (high-b.mean())/deviation)
	if chance = (math.Erfc(low/math.Sqrt2) - math.Erfc(high/math.Sqrt2)) / 2; !(chance >= 1e-9) {
		return 0, belief{}
	}
	density := func(z float64) float64 { return math.Exp(-z*z/2) / math.Sqrt(2*math.Pi) / chance }
	shift := density(low) - density(high)
	return chance, normal(b.mean()+deviation*shift, b.variance()*max(1e-3, 1+low*density(low)-high*density(high)-shift*shift))
}

// below cuts the belief off at a logarithm.
func (b belief) below(high float64) belief {
	if chance, cut := b.between(math.Inf(-1), high); chance > 0 {
		return cut
	}
	return normal(high, 0.02)
}

// A grid reaches this many standard deviations each way.
const gridReach = 4

// grid yields logarithms, so many steps each side of the mean, and their weights. Sizes far from the typical
// are common, so the tails are heavy.
func (b belief) grid(steps int) iter.Seq2[float64, float64] {
	return func(yield func(float64, float64) bool) {
		if steps == 0 {
			yield(0, 1)
			return
		}
		for step := -steps; step <= steps; step++ {
			z := gridReach * float64(step) / float64(steps)
			if !yield(b.mean()+z*math.Sqrt(b.variance()), heavyTailed(z)) {
				return
			}
		}
	}
}

// moments sums up weighted logarithms.
type moments struct{ weight, first, second float64 }

func (m *moments) add(x, weight float64) {
	m.weight, m.first, m.second = m.weight+weight, m.first+weight*x, m.second+weight*x*x
}

func (m *moments) addBelief(b belief, weight float64) {
	m.add(b.mean(), weight)
	m.second += weight * b.variance()
}

func (m *moments) belief() belief {
	mean := m.first / m.weight
	return normal(mean, max(m.second/m.weight-mean*mean, 0.005))
}
