package sizes

import (
	"cmp"
	"math"
	"slices"

	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/internal/ground/lookup"
	"github.com/kubetoll/kubetoll/internal/model"
)

// timing follows how long a shape's quickest requests took. Load only ever adds to a request's time,
// so the quick ones tell the work of reading and encoding, which grows with the size of the response.
type timing struct {
	count                                  uint32
	weight, inverses, inverseSquares, logs float64
}

// add weighs a list by the objects gained, so that those of a collection still empty do not stand for all.
func (t *timing) add(took model.Micros, gained float64) {
	if took > 0 {
		micros, weight := float64(max(took, 100)), 1+max(0, gained)
		inverse := 1 / micros
		t.join(timing{1, weight, weight * inverse, weight * inverse * inverse, weight * roughLog(micros)})
	}
}

func (t *timing) join(other timing) {
	t.count, t.weight = t.count+other.count, t.weight+other.weight
	t.inverses, t.inverseSquares, t.logs = t.inverses+other.inverses, t.inverseSquares+other.inverseSquares, t.logs+other.logs
}

// roughLog is within 0.03 of the logarithm, and cheap enough for every request.
func roughLog(x float64) float64 {
	return (float64(math.Float64bits(x))/(1<<52) - 1023 + 0.057) * math.Ln2
}

// jitter is how far the typical request lags behind the quick ones, as a logarithm.
func (t *timing) jitter() float64 { return max(0, t.logs/t.weight-math.Log(t.quick())) }

// quick is a soft minimum, near the lowest quartile, in microseconds.
func (t *timing) quick() float64 { return math.Sqrt(t.weight / t.inverseSquares) }

// unsteadiness is the coefficient of variation of the requests' speeds. Work varies with the load, and a wait does not.
func (t *timing) unsteadiness() float64 {
	return math.Sqrt(max(0, t.inverseSquares*t.weight/(t.inverses*t.inverses)-1))
}

// pace is how fast the cluster's apiservers answer.
type pace struct {
	// base is the microseconds that a small GET takes, or zero if unknown.
	base float64
	// jitter is beyond that of an idle apiserver. It nears 1 on one that is starved, where timing tells little.
	jitter float64
}

func paceOf(shapes *lookup.Pile[Shape]) pace {
	const idleJitter = 0.2
	type timed struct{ quick, weight float64 }
	var timings []timed
	var total, jitter float64
	for _, shape := range shapes.All() {
		if shape.Op.Verb == "get" && shape.Op.Answer == kube.Object && !shape.Op.FromCache &&
			shape.Outcome != kube.Refused && shape.timing.count >= 3 {
			weight := math.Sqrt(float64(min(shape.timing.count, 200)))
			timings, total = append(timings, timed{shape.timing.quick(), weight}), total+weight
			jitter += weight * shape.timing.jitter()
		}
	}
	slices.SortFunc(timings, func(a, b timed) int { return cmp.Compare(a.quick, b.quick) })
	below := 0.0
	for _, t := range timings {
		// Most objects are small, so the quicker shapes show the time that does not depend on size.
		if below += t.weight; below >= 0.3*total {
			return pace{base: t.quick, jitter: max(0, jitter/total-idleJitter)}
		}
	}
	return pace{}
}

// microsPerByte is what an apiserver spends on each byte of JSON, as measured on a quiet one.
func (p pace) microsPerByte(op *kube.Operation, profile *kube.Profile, client *kube.Client, bytes float64) float64 {
	const typicalBase, streamedAbove = 2000, 128 << 10
	rate := 0.035
	switch {
	case profile.Custom: // These go through maps.
		rate = 0.06
	case profile.Opaque && (bytes < streamedAbove || op.Answer == kube.Object):
		rate = 0.014
	case profile.Opaque:
		rate = 0.03 + 0.005*client.Gzip
	default:
		rate *= 1 - 0.3*client.Protobuf
	}
	return rate * min(1.5, max(0.7, math.Sqrt(p.base/typicalBase)))
}

// weigh updates a belief in the JSON size of a shape's responses by how long they took.
func (p pace) weigh(prior belief, took *timing, shape *Shape, profile *kube.Profile) belief {
	if p.base == 0 || took.count == 0 {
		return prior
	}
	largest := math.Exp(prior.mean() + 3*math.Sqrt(prior.variance()))
	if took.count < 3 && largest*p.microsPerByte(shape.Op, profile, shape.Client, largest) < p.base {
		return prior // Any likely size would be lost in the noise.
	}
	count, observed := float64(took.count), math.Log(took.quick())
	// With few requests, all may have waited. A selector makes the apiserver read more than it sends.
	starved := p.jitter * p.jitter * p.jitter / (p.jitter*p.jitter*p.jitter + 0.4)
	delayed := 0.004 + 0.65*math.Pow(0.8+0.2*starved, count-1)
	if shape.Op.Answer == kube.Collection && shape.Selection != kube.Everything && !shape.Namespaced {
		delayed += 0.3
	}
	const steps, reach, delayScale = 32, 4.0, 1.5
	var total, first, second float64
	for step := range steps + 1 {
		z := reach * (2*float64(step)/steps - 1)
		logSize := prior.mean() + z*math.Sqrt(prior.variance())
		size := math.Exp(logSize)
		work := size * p.microsPerByte(shape.Op, profile, shape.Client, size)
		share := work / (work + p.base)
		variance := 0.004 + (0.06+2*p.jitter*p.jitter)/count + 0.2*starved + 0.12*share*share
		if shape.Op.Answer == kube.Collection || shape.Op.FromCache {
			variance += 0.1 * (1 - share) * (1 - share)
		}
		late := observed - math.Log(work+p.base)
		likelihood := (1-delayed)*math.Exp(-late*late/(2*variance))/math.Sqrt(2*math.Pi*variance) + 1e-6
		if late > 0 {
			likelihood += delayed * math.Exp(-late/delayScale) / delayScale
		}
		// The prior has heavier tails than a normal one: sizes far from the typical are common.
		tail := 1 + z*z/6
		weight := likelihood / (tail * tail * tail * math.Sqrt(tail))
		total, first, second = total+weight, first+weight*logSize, second+weight*logSize*logSize
	}
	mean := first / total
	// A belief that had to move far has learned something, even if it is now torn between two sizes.
	shift := mean - prior.mean()
	widest := prior.variance() / (1 + min(1, shift*shift/prior.variance()))
	return normal(mean, min(widest, max(second/total-mean*mean, 0.02)))
}
