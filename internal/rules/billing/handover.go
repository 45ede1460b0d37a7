package billing

import (
	"context"

	"github.com/kubetoll/kubetoll/internal/model"
)

// stake is a subject's part in one payer's usage.
type stake struct {
	own, all weights
	// passedOn is set if the part follows the others' usage, and so may move without a change of owner.
	passedOn bool
}

// stakes returns the subject's part in every payer of the window. A subject that names no owner has none.
func (c *costing) stakes(ctx context.Context, source Source, q *breakdown) (map[model.Payer]*stake, error) {
	stakes := map[model.Payer]*stake{}
	if len(q.accountFilter) == 0 {
		return stakes, nil
	}
	parts := map[*holding]slice{}
	return stakes, c.eachSum(ctx, source, newBreakdown(nil, q.usageFilter), func(h *holding, sum *model.UsageSum) {
		payer := model.Payer{Namespace: sum.Namespace, Subject: sum.Subject}
		if stakes[payer] == nil {
			stakes[payer] = new(stake)
		}
		own, known := parts[h]
		for i := 0; !known && i < len(h.accounts); i++ {
			if q.keeps(h.accounts[i].account) {
				own.to += h.accounts[i].width()
			}
		}
		parts[h] = own
		stakes[payer].add(partOf(&sum.Quantities, own, h.passedOn()))
	})
}

func partOf(used *model.Quantities, own slice, passedOn bool) *stake {
	s := &stake{passedOn: passedOn}
	s.own.addPart(used, own)
	s.all.addPart(used, wholeSlice())
	return s
}

func (s *stake) add(other *stake) {
	s.own.add(&other.own)
	s.all.add(&other.all)
	s.passedOn = s.passedOn || other.passedOn
}

// movedBetween is how much more of the earlier usage the subject would have had under the later owners, in whole units.
func movedBetween(p pair, stakes map[*costing]map[model.Payer]*stake) map[model.Driver]float64 {
	type key struct {
		cluster string
		model.Payer
	}
	payers := map[key]*[2]stake{}
	for side, costings := range p {
		for _, c := range costings {
			for payer, s := range stakes[c] {
				k := key{c.Cluster, payer}
				if payers[k] == nil {
					payers[k] = new([2]stake)
				}
				payers[k][side].add(s)
			}
		}
	}
	moved := map[model.Driver]float64{}
	for d, spec := range model.DriverTable() {
		unit := spec.InUnits(1).InexactFloat64() / model.WholeShare
		for _, both := range payers {
			if was, is := &both[before], &both[after]; is.all[d] != (weight{}) && (!was.passedOn || !is.passedOn) {
				moved[spec.Driver] += (was.all[d].float()*(is.own[d].float()/is.all[d].float()) - was.own[d].float()) * unit
			}
		}
	}
	return moved
}
