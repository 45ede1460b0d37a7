package billing

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// weight is a quantity times an account's part of it. Its 128 bits keep it exact, so that it is the same however
// finely the usage was read, and a row is rounded as its page is.
type weight struct{ high, low uint64 }

func weigh(quantity int64, part slice) (w weight) {
	w.high, w.low = bits.Mul64(uint64(quantity), part.width())
	return w
}

func (w *weight) add(other weight) {
	var carry uint64
	w.low, carry = bits.Add64(w.low, other.low, 0)
	w.high += other.high + carry
}

func (w weight) float() float64 { return float64(w.high)*(1<<64) + float64(w.low) }

func (w weight) big() *big.Int {
	number := new(big.Int).SetUint64(w.high)
	return number.Lsh(number, 64).Add(number, new(big.Int).SetUint64(w.low))
}

// weights and purse hold usage and money by driver.
type (
	weights [model.DriverCount]weight
	purse   [model.DriverCount]model.Money
)

func (w *weights) add(other *weights) {
	for d := range w {
		w[d].add(other[d])
	}
}

func (w *weights) addPart(used *model.Quantities, part slice) {
	for d, quantity := range used.Amounts() {
		w[d].add(weigh(quantity, part))
	}
}

// spentOn is what some of the usage costs, if all of it costs the purse.
func (p *purse) spentOn(some, all *weights) model.Money {
	exact := new(big.Int).Rsh(fineScale(), 1)
	for d, cost := range p {
		exact.Add(exact, scaled(fine(cost), some[d].big(), all[d].big()))
	}
	return floorFine(exact)
}

func floorFine(amount *big.Int) model.Money {
	return model.Money(new(big.Int).Rsh(amount, fineBits).Int64())
}

// leaf is usage that is told apart by some values.
type leaf struct {
	values  []string
	weights weights
	cost    purse
}

// nest divides a cost among the first of the leaves' values, each of those parts among the second, and so on.
// So a part is the same whether or not it is divided further. The leaves are sorted by their values.
func nest(cost purse, leaves []leaf, depth int) {
	if len(leaves) == 0 {
		return
	}
	var runs [][]leaf
	for rest := leaves; len(rest) > 0; {
		end := 1
		for end < len(rest) && rest[end].values[depth] == rest[0].values[depth] {
			end++
		}
		runs, rest = append(runs, rest[:end]), rest[end:]
	}
	sums, all := make([]weights, len(runs)), weights{}
	for i, run := range runs {
		for j := range run {
			sums[i].add(&run[j].weights)
		}
		all.add(&sums[i])
	}
	parts, exact, owed := make([]purse, len(runs)), make([]float64, len(runs)), make([]float64, len(runs))
	for d, amount := range cost {
		if amount == 0 || all[d] == (weight{}) {
			continue
		}
		for i := range runs {
			exact[i] = float64(amount) * (sums[i][d].float() / all[d].float())
		}
		for i, part := range roundOwing(amount, exact, owed) {
			parts[i][d] = part
		}
	}
	for i, run := range runs {
		if len(run) == 1 {
			run[0].cost = parts[i]
		} else {
			nest(parts[i], run, depth+1)
		}
	}
}

// floatNoise is the part of a minor unit that is taken for an error of floating point.
const floatNoise = 1e-6

// roundOwing rounds amounts that sum to total. The units left over go where the remainder, with what earlier
// roundings owe, is largest. It adds its own errors to owed, so that many small amounts do not all lean one way.
func roundOwing(total model.Money, exact, owed []float64) []model.Money {
	parts, largest := make([]model.Money, len(exact)), 0
	var unrounded []int
	for i, amount := range exact {
		parts[i] = model.Money(math.Floor(amount + floatNoise))
		total, owed[i] = total-parts[i], owed[i]+amount-float64(parts[i])
		if amount-float64(parts[i]) > floatNoise {
			unrounded = append(unrounded, i)
		}
		if amount > exact[largest] {
			largest = i
		}
	}
	slices.SortStableFunc(unrounded, func(a, b int) int { return cmp.Compare(owed[b], owed[a]) })
	for _, i := range unrounded[:min(max(int(total), 0), len(unrounded))] {
		parts[i], owed[i], total = parts[i]+1, owed[i]-1, total-1
	}
	// Only amounts of fifteen digits leave anything.
	parts[largest] += total
	return parts
}
