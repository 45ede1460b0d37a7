package sizes

import "math"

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
