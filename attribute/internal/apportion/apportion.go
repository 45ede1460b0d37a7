// Package apportion divides whole numbers so that nothing is lost or made up.
package apportion

import (
	"cmp"
	"math/bits"
	"slices"
)

// Share is total × part / whole, rounded down. None may be negative, and part is at most whole.
func Share(total, part, whole int64) int64 {
	if part >= whole {
		return total
	}
	high, low := bits.Mul64(uint64(total), uint64(part))
	share, _ := bits.Div64(high, low, uint64(whole))
	return int64(share)
}

// Split divides total in proportion to weights, by largest remainder. Ties go to the earlier weight.
// At least one weight must be positive.
func Split(total int64, weights []float64) []int64 {
	// Whole weights make the remainders exact, whatever the size of total.
	const resolution = 1 << 50
	var sum float64
	for _, weight := range weights {
		sum += weight
	}
	parts, whole := make([]int64, len(weights)), uint64(0)
	for i, weight := range weights {
		parts[i] = int64(weight / sum * resolution)
		whole += uint64(parts[i])
	}
	remainders, order, left := make([]uint64, len(weights)), make([]int, len(weights)), total
	for i, part := range parts {
		high, low := bits.Mul64(uint64(total), uint64(part))
		share, remainder := bits.Div64(high, low, whole)
		parts[i], remainders[i], order[i] = int64(share), remainder, i
		left -= int64(share)
	}
	if left > 0 {
		slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(remainders[b], remainders[a]), a-b) })
		for _, i := range order[:left] {
			parts[i]++
		}
	}
	return parts
}

// Staircase fills a table whose row and column totals are given and have the same sum.
// It walks from the first cell to the last, so fewer than len(rows)+len(columns) cells are used.
func Staircase(rows, columns []int64, cell func(row, column int, amount int64)) {
	column, used := 0, int64(0)
	for row, left := range rows {
		for left > 0 && column < len(columns) {
			amount := min(left, columns[column]-used)
			if amount > 0 {
				cell(row, column, amount)
			}
			left, used = left-amount, used+amount
			if used == columns[column] {
				column, used = column+1, 0
			}
		}
	}
}
