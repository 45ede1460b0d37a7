package billing

import (
	"context"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Change splits the change in a subject's cost since an earlier book by its causes.
// It returns nil if the two cannot be compared.
func (b *Book) Change(ctx context.Context, earlier *Book, subject model.Filter) (*model.CostChange, error) {
	if b.notional || earlier.notional || len(earlier.costings) == 0 || b.currency.Code() != earlier.currency.Code() {
		return nil, nil
	}
	type poolKey struct {
		cluster string
		driver  model.Driver
	}
	pairs := map[poolKey]*[2]model.PoolShare{}
	for i, book := range []*Book{earlier, b} {
		pools, err := book.pools(ctx, subject)
		if err != nil {
			return nil, err
		}
		for _, pool := range pools {
			key := poolKey{pool.Cluster, pool.Driver}
			if pairs[key] == nil {
				pairs[key] = new([2]model.PoolShare)
			}
			sum := &pairs[key][i]
			sum.Quantity, sum.Cost = sum.Quantity.Add(pool.Quantity), sum.Cost+pool.Cost
			sum.PoolQuantity, sum.PoolCost = sum.PoolQuantity.Add(pool.PoolQuantity), sum.PoolCost+pool.PoolCost
			sum.FixedPrice = sum.FixedPrice || pool.FixedPrice
		}
	}
	change := &model.CostChange{Before: earlier.period()}
	var exact [3]decimal.Decimal
	var left model.Money
	for _, pair := range pairs {
		for i, effect := range effects(&pair[0], &pair[1]) {
			exact[i] = exact[i].Add(effect)
		}
		change.Previous += pair[0].Cost
		left += pair[1].Cost - pair[0].Cost
	}
	rounded := []*model.Money{&change.OwnUsage, &change.OthersUsage, &change.Bill}
	for i := range rounded {
		*rounded[i] = model.Money(exact[i].Round(0).IntPart())
		left -= *rounded[i]
	}
	// The lines' rounding goes to the largest cause, so that a cause that had no effect shows none.
	largest := slices.MaxFunc([]int{0, 1, 2}, func(a, b int) int { return exact[a].Abs().Cmp(exact[b].Abs()) })
	*rounded[largest] += left
	return change, nil
}

// effects moves from one period's pool to the next in three steps: the subject's quantity, everyone else's,
// and the pool's amount. It returns what each step adds to the subject's cost, in minor units.
func effects(before, after *model.PoolShare) [3]decimal.Decimal {
	cost := func(pool model.Money, own, all decimal.Decimal) decimal.Decimal {
		if !all.IsPositive() {
			return decimal.Zero
		}
		return decimal.NewFromInt(int64(pool)).Mul(own).DivRound(all, 9)
	}
	start, end := cost(before.PoolCost, before.Quantity, before.PoolQuantity), cost(after.PoolCost, after.Quantity, after.PoolQuantity)
	var ownMoved, othersMoved decimal.Decimal
	switch {
	case before.PoolQuantity.IsZero() || after.PoolQuantity.IsZero():
		// The pool came or went with the usage itself.
		ownMoved, othersMoved = end, end
	case before.FixedPrice:
		ownMoved = cost(before.PoolCost, after.Quantity, before.PoolQuantity)
		othersMoved = ownMoved
	default:
		ownMoved = cost(before.PoolCost, after.Quantity, before.PoolQuantity.Sub(before.Quantity).Add(after.Quantity))
		othersMoved = cost(before.PoolCost, after.Quantity, after.PoolQuantity)
	}
	return [3]decimal.Decimal{ownMoved.Sub(start), othersMoved.Sub(ownMoved), end.Sub(othersMoved)}
}
