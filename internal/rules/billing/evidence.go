package billing

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// uses is the subject's and everyone's usage in one costing's window.
type uses struct {
	own, all []model.ReportRow
	fit      model.CPUFit
}

func (c *costing) readUses(ctx context.Context, source Source, subject model.Filter) (u uses, err error) {
	read := func(into *[]model.ReportRow, filter model.Filter) error {
		q := newBreakdown([]model.Dimension{model.DimVerb, model.DimResource, model.DimEvidence}, filter)
		q.quantitiesOnly = true
		rows, _, err := c.divide(ctx, source, q)
		for i := range rows {
			*into = append(*into, rows[i].ReportRow)
		}
		// A sum of floats depends on its order.
		slices.SortFunc(*into, func(a, b model.ReportRow) int { return slices.Compare(a.Values, b.Values) })
		return err
	}
	activity := c.activity
	if c.window != c.Period {
		activity, err = source.Activity(ctx, c.Cluster, c.window)
	}
	u.fit = activity.CPUFit
	err = errors.Join(err, read(&u.all, nil))
	if len(subject) == 0 {
		u.own = u.all
		return u, err
	}
	err = errors.Join(err, read(&u.own, subject))
	return u, err
}

// addEvidence says how an explanation's quantities are known, and what range of costs that leaves.
func (b *Book) addEvidence(ctx context.Context, subject model.Filter, e *model.Explanation) error {
	all := make([]uses, len(b.costings))
	if err := b.each(ctx, func(ctx context.Context, source Source, i int, c *costing) (err error) {
		all[i], err = c.readUses(ctx, source, subject)
		return err
	}); err != nil {
		return err
	}
	var whole uses
	for _, u := range all {
		whole.own, whole.all = append(whole.own, u.own...), append(whole.all, u.all...)
		whole.fit.Add(u.fit)
	}
	e.Evidence, e.CPU.Own = model.EvidenceOf(whole.own)
	_, everyone := model.EvidenceOf(whole.all)
	e.CPU.All, e.CPU.Fit, e.CPU.Calls = everyone.Total(), whole.fit, callsByCPU(whole.own)

	for i := range e.Pools {
		pool, u := &e.Pools[i], &whole
		// Only a bill that is split over several costings makes their pools one.
		if !b.together {
			u = &all[slices.IndexFunc(b.costings, func(c *costing) bool { return c.Cluster == pool.Cluster && c.Month == pool.Month })]
		}
		pool.Range = u.rangeOf(pool)
	}
	e.Range = joinRanges(e.Total.Cost, e.Pools)
	return nil
}

func callsByCPU(rows []model.ReportRow) (calls []model.CallUse) {
	sums := map[[2]string]model.Quantities{}
	for i := range rows {
		key := [2]string(rows[i].Values)
		sum := sums[key]
		sum.Add(rows[i].Quantities)
		sums[key] = sum
	}
	for key, sum := range sums {
		if sum.CPUMicros > 0 {
			calls = append(calls, model.CallUse{Verb: key[0], Resource: key[1], Quantities: sum})
		}
	}
	slices.SortFunc(calls, func(a, b model.CallUse) int {
		return cmp.Or(cmp.Compare(b.CPUMicros, a.CPUMicros), cmp.Compare(a.Verb, b.Verb), cmp.Compare(a.Resource, b.Resource))
	})
	return calls
}
