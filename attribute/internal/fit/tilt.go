package fit

import "math"

// Part is an amount, and how readily it gives way: the more uncertain, the larger.
type Part struct{ Amount, Give float64 }

// Tilt scales each part by exp(λ × Give), with the one λ that makes them add up to total.
// So the parts that are least certain take most of the difference. Amounts, gives and total must be positive.
func Tilt(parts []Part, total float64) {
	if len(parts) == 0 {
		return
	}
	lambda := 0.0
	for range 30 {
		var sum, slope, most float64
		for _, part := range parts {
			amount := part.Amount * math.Exp(lambda*part.Give)
			sum, slope, most = sum+amount, slope+amount*part.Give, max(most, part.Give)
		}
		gap := math.Log(total / sum)
		if math.Abs(gap) < 1e-4 || slope == 0 {
			break
		}
		// Newton's method on the logarithm, held back from overflow.
		lambda += max(-3/most, min(3/most, gap*sum/slope))
	}
	sum := 0.0
	for i := range parts {
		parts[i].Amount *= math.Exp(lambda * parts[i].Give)
		sum += parts[i].Amount
	}
	for i := range parts {
		parts[i].Amount *= total / sum
	}
}
