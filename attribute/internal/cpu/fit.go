package cpu

import (
	"math"

	"gonum.org/v1/gonum/mat"
)

// observation is the seconds that a process used in some windows, and those that the model gives each term there.
type observation struct {
	measured float64
	modelled *mat.VecDense
}

// How much a window's CPU is expected to differ from the best fit, as a share, and how many windows that guess is worth.
const usualNoise, usualNoiseWindows, leastNoise = 0.07, 6, 0.03

// fit finds the most probable factors by Gauss-Newton steps. It returns their logarithms, and the observations' equations there.
func fit(prior belief, observations []observation) (*mat.VecDense, equations) {
	const maxSteps, longestStep, enough = 15, 1.0, 0.005
	logs, noise := mat.VecDenseCopyOf(prior.mean), usualNoise
	for steps := 1; ; steps++ {
		eq := linearise(observations, logs, noise)
		next := prior.given(eq)
		var step mat.VecDense
		step.SubVec(next.mean, logs)
		longest := mat.Norm(&step, math.Inf(1))
		logs.AddScaledVec(logs, min(1, longestStep/longest), &step)
		if longest < enough && steps > 1 || steps == maxSteps {
			return logs, eq
		}
		noise = noiseOf(next, eq, observations, exp(logs), noise)
	}
}

// linearise compares logarithms, and weighs by Student's t, so that a window with a compaction or a restart does not bend the rest.
func linearise(observations []observation, logs *mat.VecDense, noise float64) equations {
	// The counter moves in hundredths of a second.
	const freedom, tick = 5, 0.01
	// A machine's speed wanders, and calls cost less in a crowd. So windows are not independent, and this many count as one.
	const alike = 3
	eq, factors := newEquations(logs.Len()), exp(logs)
	var shares mat.VecDense
	for _, o := range observations {
		expected := mat.Dot(o.modelled, factors) + tick
		shares.MulElemVec(o.modelled, factors)
		shares.ScaleVec(1/expected, &shares)
		off := math.Log((o.measured + tick) / expected)
		weight := (freedom + 1.0) / alike / (freedom*(noise*noise+tick*tick/(expected*expected)) + off*off)
		eq.lhs.SymRankOne(eq.lhs, weight, &shares)
		eq.rhs.AddScaledVec(eq.rhs, weight*(off+mat.Dot(&shares, logs)), &shares)
	}
	return eq
}

// noiseOf allows for the freedom that the fit has used up, and caps what one wild window can add.
func noiseOf(fitted belief, eq equations, observations []observation, factors *mat.VecDense, before float64) float64 {
	used, squares := 0.0, 0.0
	for i := range factors.Len() {
		for j := range factors.Len() {
			used += fitted.covariance.At(i, j) * eq.lhs.At(i, j)
		}
	}
	for _, o := range observations {
		off := o.measured/mat.Dot(o.modelled, factors) - 1
		squares += min(off*off, 9*before*before)
	}
	left := max(0, float64(len(observations))-used)
	return max(leastNoise, math.Sqrt((squares+usualNoiseWindows*usualNoise*usualNoise)/(left+usualNoiseWindows)))
}
