package fit_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/kubetoll/kubetoll/attribute/internal/fit"
)

// mixed draws windows in which kinds of request, each expected at 1 kB, come at changing rates. It returns their true totals.
func mixed(random *rand.Rand, windows int, sizes ...float64) ([]fit.Term, []fit.Total) {
	terms, totals := make([]fit.Term, len(sizes)), make([]fit.Total, windows)
	for i, size := range sizes {
		terms[i] = fit.Term{Variance: 4, Noise: 0.01, Family: i}
		for w := range totals {
			count := float64(1 + random.IntN(20))
			terms[i].Samples = append(terms[i].Samples, fit.Sample{Window: w, Count: count, Bytes: count * 1000})
			totals[w] = fit.Total{Bytes: totals[w].Bytes + count*size, Error: 0.003}
		}
	}
	return terms, totals
}

func meanSize(term fit.Term) float64 {
	var bytes, count float64
	for _, s := range term.Samples {
		bytes, count = bytes+s.Bytes, count+s.Count
	}
	return bytes / count
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got/want-1) <= tolerance) {
		t.Errorf("%s: got %g, want %g within %g%%", what, got, want, 100*tolerance)
	}
}

func TestChangingRatesTellSizesApart(t *testing.T) {
	t.Parallel()
	sizes := []float64{2000, 9000, 40_000}
	terms, totals := mixed(rand.New(rand.NewPCG(1, 1)), 40, sizes...)
	fit.Fit(terms, totals)
	for i, term := range terms {
		near(t, "a size", meanSize(term), sizes[i], 0.02)
		if term.Settled > 0.1 {
			t.Errorf("a variance of %g is left of %g bytes", term.Settled, sizes[i])
		}
	}
}

func TestEveryWindowAddsUpAndNoSizeIsNegative(t *testing.T) {
	t.Parallel()
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 2))
		sizes := make([]float64, 1+random.IntN(30))
		for i := range sizes {
			sizes[i] = math.Exp(14 * random.Float64())
		}
		terms, totals := mixed(random, 1+random.IntN(20), sizes...)
		for w := range totals { // No sizes explain these.
			totals[w].Bytes *= math.Exp(random.NormFloat64())
		}
		fit.Fit(terms, totals)
		sums := make([]float64, len(totals))
		for _, term := range terms {
			for _, s := range term.Samples {
				if sums[s.Window] += s.Bytes; !(s.Bytes >= 0) {
					t.Fatalf("seed %d gives %g bytes", seed, s.Bytes)
				}
			}
		}
		for w, total := range totals {
			near(t, "a window", sums[w], total.Bytes, 1e-9)
		}
	}
}

func TestAWindowWithNoTotalGetsTheFactorsOfTheOthers(t *testing.T) {
	t.Parallel()
	terms, totals := mixed(rand.New(rand.NewPCG(1, 3)), 20, 5000, 50_000)
	totals[7] = fit.Total{}
	fit.Fit(terms, totals)
	near(t, "the large size there", terms[1].Samples[7].Bytes/terms[1].Samples[7].Count, 50_000, 0.02)

	terms, _ = mixed(rand.New(rand.NewPCG(1, 3)), 20, 5000)
	fit.Fit(terms, make([]fit.Total, 20))
	near(t, "a size with no totals at all", meanSize(terms[0]), 1000, 1e-9)
	if !math.IsInf(terms[0].Settled, 1) {
		t.Errorf("it is settled to %g", terms[0].Settled)
	}
}

func TestOneOddWindowDoesNotBendTheRest(t *testing.T) {
	t.Parallel()
	terms, totals := mixed(rand.New(rand.NewPCG(1, 4)), 30, 5000, 50_000)
	totals[0].Bytes *= 20
	fit.Fit(terms, totals)
	terms[0].Samples = terms[0].Samples[1:]
	near(t, "the small size elsewhere", meanSize(terms[0]), 5000, 0.05)
}

func TestSteadyRatesLeaveTheDifferenceToTheLeastCertain(t *testing.T) {
	t.Parallel()
	terms, totals := []fit.Term{{Variance: 0.001, Noise: 0.1}, {Variance: 2, Noise: 0.1, Family: 1}}, make([]fit.Total, 10)
	for w := range totals {
		totals[w] = fit.Total{Bytes: 6000, Error: 0.003}
		for i := range terms {
			terms[i].Samples = append(terms[i].Samples, fit.Sample{Window: w, Count: 1, Bytes: 1000})
		}
	}
	fit.Fit(terms, totals)
	near(t, "the certain size", meanSize(terms[0]), 1000, 0.02)
	near(t, "the uncertain one", meanSize(terms[1]), 5000, 0.02)
}

func TestATermExpectedAtNothingIsFoundFromALargeStart(t *testing.T) {
	t.Parallel()
	for _, size := range []float64{100, 200_000} {
		terms, totals := mixed(rand.New(rand.NewPCG(1, 5)), 20, 1e6, size)
		for w := range totals {
			terms[0].Samples[w].Bytes *= 1000
			terms[1].Samples[w].Bytes /= 10
		}
		terms[1].Variance, terms[1].Start = 10, math.Log(1000)
		fit.Fit(terms, totals)
		if got := meanSize(terms[1]); math.Abs(got-size) > 5000 {
			t.Errorf("got %g bytes, want %g", got, size)
		}
	}
}

func TestTiltMovesThePartsThatGiveMost(t *testing.T) {
	t.Parallel()
	for _, total := range []float64{1e-3, 250, 300, 3000, 1e12} {
		parts := []fit.Part{{Amount: 100, Give: 0.01}, {Amount: 100, Give: 1}, {Amount: 100, Give: 1}}
		fit.Tilt(parts, total)
		near(t, "the sum", parts[0].Amount+parts[1].Amount+parts[2].Amount, total, 1e-9)
		near(t, "equal parts", parts[1].Amount, parts[2].Amount, 1e-9)
		if firm, loose := math.Abs(math.Log(parts[0].Amount/100)), math.Abs(math.Log(parts[1].Amount/100)); firm > loose {
			t.Errorf("to reach %g, the firm part moved by %g and the loose one by %g", total, firm, loose)
		}
	}
}
