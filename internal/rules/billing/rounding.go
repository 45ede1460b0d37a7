package billing

import (
	"cmp"
	"math/big"
	"math/bits"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// apportion divides total in proportion to weights, none of them negative, by largest remainder.
// A tie goes to the earlier weight. If all weights are zero, so are all parts.
func apportion(total model.Money, weights []*big.Int) []model.Money {
	if total < 0 {
		parts := apportion(-total, weights)
		for i := range parts {
			parts[i] = -parts[i]
		}
		return parts
	}
	sum := sumOf(weights)
	if sum.Sign() == 0 {
		return make([]model.Money, len(weights))
	}
	exact, factor := make([]*big.Int, len(weights)), big.NewInt(int64(total))
	for i, weight := range weights {
		exact[i] = product(weight, factor)
	}
	return roundTogether(exact, sum)
}

// roundTogether rounds the amounts exact[i] ÷ divisor so that they add up to their rounded sum.
// Each goes to the minor unit below or above it: the largest remainders go up, and a tie goes to the earlier.
func roundTogether(exact []*big.Int, divisor *big.Int) []model.Money {
	var (
		parts      = make([]model.Money, len(exact))
		remainders = make([]big.Int, len(exact))
		order      = make([]int, len(exact))
		floor      big.Int
		left       big.Int
	)
	for i := range exact {
		floor.QuoRem(exact[i], divisor, &remainders[i])
		parts[i], order[i] = model.Money(floor.Int64()), i
		left.Add(&left, &remainders[i])
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(remainders[b].Cmp(&remainders[a]), a-b) })
	for _, i := range order[:nearest(&left, divisor).Int64()] {
		parts[i]++
	}
	return parts
}

// nearest divides, and rounds a half up.
func nearest(dividend, divisor *big.Int) *big.Int {
	half := new(big.Int).Rsh(divisor, 1)
	return half.Quo(half.Add(half, dividend), divisor)
}

// fineScale is the divisor of a fine amount: money in minor units before it is rounded. It is so large that
// even the price of a millionth of a byte keeps dozens of digits.
func fineScale() *big.Int { return new(big.Int).Lsh(big.NewInt(1), fineBits) }

const fineBits = 192

func fine(amount model.Money) *big.Int { return new(big.Int).Lsh(big.NewInt(int64(amount)), fineBits) }

// roundFine rounds fine amounts together. It first rounds up their last bits, which hold only the error of a
// truncated price, so that amounts that truly tie are seen to.
func roundFine(amounts []*big.Int) []model.Money {
	const noiseBits = 128
	one, exact := big.NewInt(1), make([]*big.Int, len(amounts))
	for i, amount := range amounts {
		exact[i] = new(big.Int).Sub(amount, one)
		exact[i].Rsh(exact[i], noiseBits).Add(exact[i], one)
	}
	return roundTogether(exact, new(big.Int).Lsh(one, fineBits-noiseBits))
}

// scaled returns amount × numerator ÷ denominator, or zero if the denominator is.
func scaled(amount, numerator, denominator *big.Int) *big.Int {
	if denominator.Sign() == 0 {
		return new(big.Int)
	}
	result := product(amount, numerator)
	return result.Quo(result, denominator)
}

func scaledBy(amount *big.Int, numerator, denominator int) *big.Int {
	return scaled(amount, big.NewInt(int64(numerator)), big.NewInt(int64(denominator)))
}

func product(a, b *big.Int) *big.Int { return new(big.Int).Mul(a, b) }

func sumOf(numbers []*big.Int) *big.Int {
	sum := new(big.Int)
	for _, number := range numbers {
		sum.Add(sum, number)
	}
	return sum
}

// slice is a stretch of the range from 0 to model.WholeShare. Cutting a quantity at both ends of adjoining
// slices gives parts that add up to it exactly, and each part can be found without the others.
type slice struct{ from, to uint64 }

func wholeSlice() slice { return slice{to: model.WholeShare} }

// slicesOf lays weights end to end. At least one must be above zero.
func slicesOf(weights []*big.Int) []slice {
	parts := make([]slice, len(weights))
	var end uint64
	for i, width := range apportion(model.WholeShare, weights) {
		parts[i] = slice{from: end, to: end + uint64(width)}
		end = parts[i].to
	}
	return parts
}

func (s slice) width() uint64 { return s.to - s.from }

func (s slice) of(quantity int64) int64 {
	at := func(point uint64) int64 {
		high, low := bits.Mul64(uint64(quantity), point)
		part, _ := bits.Div64(high, low, model.WholeShare)
		return int64(part)
	}
	return at(s.to) - at(s.from)
}

func (s slice) ofBig(quantity *big.Int) *big.Int {
	if s.width() == model.WholeShare {
		return new(big.Int).Set(quantity)
	}
	whole := big.NewInt(model.WholeShare)
	part := scaled(quantity, new(big.Int).SetUint64(s.to), whole)
	return part.Sub(part, scaled(quantity, new(big.Int).SetUint64(s.from), whole))
}
