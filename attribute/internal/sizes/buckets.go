package sizes

import (
	"math"

	"github.com/kubetoll/kubetoll/attribute/internal/kube"
)

const (
	buckets        = 8
	sometimesEmpty = 0.2
)

// matchBuckets shifts the shapes of one cell until together they fill the size histogram as the apiserver saw it.
// Window totals cannot tell apart two callers that poll at steady rates. The histogram shows that
// one of them is large, and whatever else is known says which.
func matchBuckets(models []*shapeModel) {
	counted, responses := models[0].cell.metered.Buckets, 0.0
	for _, count := range counted {
		responses += count
	}
	if responses == 0 || len(models) < 2 || models[0].Op.Answer == kube.Stream || models[0].cell.mostlyMeasured() {
		return
	}
	// chances[i][b] is the prior probability that a response of shape i falls in bucket b.
	chances, requests, logged := make([][buckets]float64, len(models)), make([]float64, len(models)), 0.0
	for i, m := range models {
		requests[i] = float64(m.total().count)
		logged += requests[i]
	}
	// The histogram's time is not quite the slot's, so small differences mean nothing.
	slack := 0.5 + 0.01*logged
	for b := range counted {
		counted[b] = counted[b]*logged/responses + slack
	}
	for i, m := range models {
		for _, a := range m.wireMixture() {
			for b := range buckets {
				chance, _ := m.oneOf(a.wire).within(b)
				chances[i][b] += a.chance * chance
			}
		}
		if m.holdsMany() && m.Selection >= kube.Some { // Any selector matches nothing now and then.
			chances[i][0] += sometimesEmpty
		}
		for b := range buckets {
			if m.Op.Answer == kube.Object && m.Detail != "" { // The reads of one object all need room in one bucket.
				chances[i][b] *= math.Pow(min(1, 1.2*counted[b]/requests[i]), 4)
			}
		}
	}
	// Iterative proportional fitting finds how much likelier each bucket is than the shapes expect.
	var lift [buckets]float64
	for b := range lift {
		lift[b] = 1
	}
	for range 25 {
		var expected [buckets]float64
		for i := range chances {
			posterior := lifted(chances[i], lift)
			for b := range expected {
				expected[b] += requests[i] * posterior[b]
			}
		}
		for b := range lift {
			lift[b] *= counted[b] / (expected[b] + slack)
		}
	}
	for i, m := range models {
		if m.mixture != nil {
			m.liftMixture(lift)
			continue
		}
		prior := m.oneOf(m.wireMixture()[0].wire)
		var posterior moments
		for b, chance := range lifted(chances[i], lift) {
			if _, cut := prior.within(b); cut.known() {
				posterior.addBelief(cut, chance)
			}
		}
		if posterior.weight > 0 {
			m.wireFactor *= math.Exp(posterior.belief().mean() - prior.mean())
			m.variance = min(m.variance, max(posterior.belief().variance(), 0.02))
		}
	}
}

// liftMixture favours the alternatives, and the sizes within each, that lie where the histogram has room.
func (m *shapeModel) liftMixture(lift [buckets]float64) {
	m.mixture.weigh(func(a *alternative) float64 {
		var posterior moments
		for b := range buckets {
			if chance, cut := m.oneOf(a.wire).within(b); chance > 0 {
				posterior.addBelief(cut, chance*lift[b])
			}
		}
		if posterior.weight > 0 {
			a.wire = normal(posterior.belief().mean(), min(a.wire.variance(), max(posterior.belief().variance(), 0.02)))
		}
		return posterior.weight
	})
	m.adopt()
}

func (c *cell) mostlyMeasured() bool {
	balance := 0
	for _, w := range c.windows {
		balance += 2*int(w.measured) - int(w.sized)
	}
	return balance > 0
}

// wireMixture is the mean size on the wire of the shape's unmeasured responses.
func (m *shapeModel) wireMixture() mixture {
	if m.mixture != nil {
		return m.mixture
	}
	total := m.total()
	return mixture{{chance: 1, wire: beliefIn(m.wire(total)/float64(total.count), m.variance)}}
}

// oneOf is the size of one response, given their mean.
func (m *shapeModel) oneOf(mean belief) belief { return mean.moved(0, m.noise()*m.noise()) }

func lifted(chances, lift [buckets]float64) [buckets]float64 {
	sum := 0.0
	for b := range chances {
		chances[b] *= lift[b]
		sum += chances[b]
	}
	for b := range chances {
		chances[b] /= max(sum, 1e-300)
	}
	return chances
}

// within returns the probability of a bucket, and the belief cut down to it.
func (b belief) within(bucket int) (chance float64, cut belief) {
	low, high := math.Inf(-1), math.Inf(1)
	if bucket > 0 {
		low = float64(bucket+2) * math.Ln10
	}
	if bucket < buckets-1 {
		high = float64(bucket+3) * math.Ln10
	}
	return b.between(low, high)
}
