package apportion

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func sum(values []int64) (total int64) {
	for _, value := range values {
		total += value
	}
	return total
}

func TestSplitGivesTiesToTheEarlierWeight(t *testing.T) {
	if got := Split(5, []float64{1, 0, 1, 1}); !slices.Equal(got, []int64{2, 0, 2, 1}) {
		t.Errorf("got %v", got)
	}
}

func TestSplitAndStaircaseConserve(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	split := func(total int64) []int64 {
		weights, all := make([]float64, 1+random.IntN(20)), 0.0
		for i := range weights {
			weights[i] = math.Exp(10 * random.NormFloat64())
			all += weights[i]
		}
		parts := Split(total, weights)
		for i, part := range parts {
			if part < 0 || math.Abs(float64(part)-float64(total)*weights[i]/all) > 1+float64(total)/1e12 {
				t.Fatalf("Split(%d, %v) = %v", total, weights, parts)
			}
		}
		if sum(parts) != total {
			t.Fatalf("Split(%d, %v) adds up to %d", total, weights, sum(parts))
		}
		return parts
	}
	for range 2000 {
		total := random.Int64N(math.MaxInt64) >> random.IntN(63)
		rows, columns := split(total), split(total)
		byRow, byColumn, cells := make([]int64, len(rows)), make([]int64, len(columns)), 0
		Staircase(rows, columns, func(row, column int, amount int64) {
			byRow[row], byColumn[column], cells = byRow[row]+amount, byColumn[column]+amount, cells+1
		})
		if !slices.Equal(byRow, rows) || !slices.Equal(byColumn, columns) || cells >= len(rows)+len(columns) {
			t.Fatalf("Staircase(%v, %v) gave %v and %v in %d cells", rows, columns, byRow, byColumn, cells)
		}
	}
}
