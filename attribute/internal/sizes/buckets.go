package sizes

import (
	"math"

	"github.com/kubetoll/kubetoll/attribute/internal/kube"
)

const buckets = 8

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
		prior := m.wireBelief()
		for b := range buckets {
			chances[i][b], _, _ = prior.within(b)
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
		prior := m.wireBelief()
		var first, second float64
		for b, chance := range lifted(chances[i], lift) {
			_, mean, square := prior.within(b)
			first, second = first+chance*mean, second+chance*square
		}
		m.wireFactor *= math.Exp(first - prior.mean())
		m.variance = min(m.variance, max(second-first*first, 0.02))
	}
}

func (c *cell) mostlyMeasured() bool {
	balance := 0
	for _, w := range c.windows {
		balance += 2*int(w.measured) - int(w.sized)
	}
	return balance > 0
}

// wireBelief is in the size on the wire of one of the shape's unmeasured responses.
func (m *shapeModel) wireBelief() belief {
	total := m.total()
	return beliefIn(m.wire(total)/float64(total.count), m.variance+m.noise()*m.noise())
}

func lifted(chances, lift [buckets]float64) [buckets]float64 {
	sum := 0.0
	for b := range chances {
		chances[b] *= lift[b]
		sum += chances[b]
	}
	for b := range chances {
		chances[b] /= sum
	}
	return chances
}

// within returns the probability of a bucket, and the first two moments of the belief cut down to it.
func (b belief) within(bucket int) (chance, mean, square float64) {
	deviation := math.Sqrt(b.variance())
	low, high := -40.0, 40.0
	if bucket > 0 {
		low = (float64(bucket+2)*math.Ln10 - b.mean()) / deviation
	}
	if bucket < buckets-1 {
		high = (float64(bucket+3)*math.Ln10 - b.mean()) / deviation
	}
	chance = (math.Erfc(low/math.Sqrt2) - math.Erfc(high/math.Sqrt2)) / 2
	if chance < 1e-9 {
		return 0, 0, 0
	}
	density := func(z float64) float64 { return math.Exp(-z*z/2) / math.Sqrt(2*math.Pi) / chance }
	shift := density(low) - density(high)
	mean = b.mean() + deviation*shift
	return chance, mean, mean*mean + b.variance()*(1+low*density(low)-high*density(high)-shift*shift)
}
