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
	// unsteadiness is that of small GETs.
	unsteadiness float64
	// slowness is the belief in how much longer work takes here than the rates say.
	slowness belief
}

func paceOf(shapes *lookup.Pile[Shape]) pace {
	const idleJitter, typicalBase = 0.2, 2000
	type timed struct{ quick, weight float64 }
	var timings []timed
	var total, jitter, unsteadiness float64
	for _, shape := range shapes.All() {
		if shape.Op.Verb == "get" && shape.Op.Answer == kube.Object && !shape.Op.FromCache &&
			shape.Outcome != kube.Refused && shape.timing.count >= 3 {
			weight := math.Sqrt(float64(min(shape.timing.count, 200)))
			timings, total = append(timings, timed{shape.timing.quick(), weight}), total+weight
			jitter, unsteadiness = jitter+weight*shape.timing.jitter(), unsteadiness+weight*shape.timing.unsteadiness()
		}
	}
	slices.SortFunc(timings, func(a, b timed) int { return cmp.Compare(a.quick, b.quick) })
	below := 0.0
	for _, t := range timings {
		// Most objects are small, so the quicker shapes show the time that does not depend on size.
		if below += t.weight; below >= 0.3*total {
			p := pace{base: t.quick, jitter: max(0, jitter/total-idleJitter), unsteadiness: unsteadiness / total}
			// A small GET's time is partly the network's, so it says only a little of the processor. Waiting for one says more.
			slowness := math.Log(min(1.3, max(0.7, math.Sqrt(p.base/typicalBase)))) + 0.6*min(p.jitter, 1.5)
			p.slowness = normal(slowness, rateError+0.15*p.starved())
			return p
		}
	}
	return pace{}
}

// The microseconds that an apiserver spends on each byte of JSON, as measured on a quiet one.
const (
	// Reading from etcd decodes every object in scope, whether it is selected or not. The watch cache holds them decoded.
	etcdRate, cacheRate    = 0.008, 0.0005
	jsonRate, protobufRate = 0.035, 0.01
	// Data is quicker to encode than structure, and slower to compress.
	dataRate, gzipRate, gzipDataRate = 0.017, 0.004, 0.018
	// rateError is the variance by which one machine's rates differ from these.
	rateError = 0.25
)

// effort is the microseconds that it takes to encode a byte of JSON in a client's form, and to compress it in a response above some size.
type effort struct{ encoding, compressing, above float64 }

func (e effort) micros(bytes float64) float64 {
	if bytes > e.above {
		return bytes * (e.encoding + e.compressing)
	}
	return bytes * e.encoding
}

func effortOf(op *kube.Operation, profile *kube.Profile, client kube.Client, objectBytes float64) effort {
	var rate float64
	compressing := gzipRate
	switch {
	case profile.Custom: // These go through maps.
		rate = 0.05
	case profile.Opaque && op.Answer == kube.Object:
		return effort{encoding: 0.01}
	case profile.Opaque:
		rate, compressing = dataRate*(1-0.3*client.Protobuf), gzipDataRate
	case op.Answer == kube.Object:
		return effort{encoding: jsonRate * (1 - 0.3*client.Protobuf)}
	default:
		rate = jsonRate*(1-client.Protobuf) + protobufRate*client.Protobuf
	}
	if partial := client.Metadata + client.Table; partial > 0 { // A row takes about as long as the rest of its object would.
		share := kube.Client{Metadata: 1}.Encoding(profile, objectBytes)
		rate = (1-partial)*rate + share*(client.Metadata*protobufRate+1.6*client.Table*jsonRate)
	}
	encoding := client.Encoding(profile, objectBytes)
	if client.Indented {
		rate += jsonRate / 4 * (encoding - 1)
	}
	return effort{rate, client.Gzip * compressing * encoding, kube.GzipThreshold / encoding}
}

// clock is what a shape's durations say of the work behind them.
type clock struct {
	pace
	observed, variance float64
	// delayed is the chance that even the quickest requests waited, and stretch how much slower than a quiet one this apiserver is.
	delayed, stretch float64
}

// starved is near 1 where timing tells little.
func (p pace) starved() float64 {
	cubed := p.jitter * p.jitter * p.jitter
	return cubed / (cubed + 0.4)
}

// clock returns nil if there are no durations, or nothing to compare them with.
func (p pace) clock(took *timing, shape *Shape) *clock {
	if p.base == 0 || took.count == 0 {
		return nil
	}
	count, starved := float64(took.count), p.starved()
	c := &clock{
		pace: p, observed: math.Log(took.quick()), variance: 0.004 + (0.06+2*p.jitter*p.jitter)/count + 0.2*starved,
		// With few requests, all may have waited.
		delayed: 0.004 + 0.65*math.Pow(0.8+0.2*starved, count-1),
		stretch: p.slowness.size(),
	}
	// A slow link holds up every list by much the same time, while work varies with the load.
	if shape.Op.Answer == kube.Collection && count >= 8 && took.unsteadiness() < p.unsteadiness/3 {
		c.delayed = 0.9
	}
	return c
}

// source is where a read is answered from.
type source struct {
	// base is the time of an empty answer, as a share of a small GET's, and variance that of its logarithm.
	base, variance float64
}

// odds are the likelihoods of the durations if the quickest requests did not wait, and if they did.
type odds struct{ prompt, delayed float32 }

func (o odds) given(delayed float64) float64 {
	return (1-delayed)*float64(o.prompt) + delayed*float64(o.delayed) + 1e-6
}

// explains takes the microseconds of work on the objects, and the variance of those.
func (c *clock) explains(from source, work, workVariance float64) odds {
	const delayScale = 1.5
	work, base := work*c.stretch, c.base*from.base
	share := work / (work + base)
	variance := c.variance + workVariance*share*share + from.variance*(1-share)*(1-share)
	late := c.observed - math.Log(work+base)
	bell := 0.0
	if z := late * late / (2 * variance); z < 20 {
		bell = math.Exp(-z)
	}
	waited := bell / 2
	if late > 0 {
		waited = math.Exp(-late / delayScale)
	}
	return odds{float32(bell / math.Sqrt(2*math.Pi*variance)), float32(waited / delayScale)}
}

// weigh updates a belief in the JSON size of one object by how long its reads took.
func (p pace) weigh(prior belief, took *timing, m *shapeModel) belief {
	c := p.clock(took, m.Shape)
	if c == nil {
		return prior
	}
	work := func(size float64) float64 { return effortOf(m.Op, m.profile, m.client, size).micros(size) }
	if largest := math.Exp(prior.mean() + 3*math.Sqrt(prior.variance())); took.count < 3 && work(largest) < p.base {
		return prior // Any likely size would be lost in the noise.
	}
	from := source{1, 0}
	if m.Op.Answer == kube.Collection || m.Op.FromCache {
		from.variance = 0.1
	}
	var posterior moments
	for logSize, weight := range prior.grid(10) {
		posterior.add(logSize, weight*c.explains(from, work(math.Exp(logSize)), 0.12).given(c.delayed))
	}
	return prior.and(posterior.belief().moved(0, 0.01).shownBeyond(prior))
}
