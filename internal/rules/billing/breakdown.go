package billing

import (
	"context"
	"maps"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// breakdown is a report's grouping and filter, taken apart by where each dimension is answered.
type breakdown struct {
	by     []model.Dimension
	filter model.Filter
	// usageBy and usageFilter are the parts that the source answers. accountFilter is the part about who pays.
	usageBy                    []model.Dimension
	usageFilter, accountFilter model.Filter
	// clock is the finer of the day and hour dimensions that the report has, or empty.
	clock model.Dimension
	// byAccount is set if the report tells accounts apart, by its grouping or its filter.
	byAccount bool
	// quantitiesOnly is set if the costs do not matter.
	quantitiesOnly bool
}

func newBreakdown(by []model.Dimension, filter model.Filter) *breakdown {
	accounts := []model.Dimension{model.DimParent, model.DimTeam, model.DimCostCenter, model.DimNamespace}
	q := &breakdown{by: by, filter: filter, usageFilter: only(filter, model.UsageDimensions()...), accountFilter: only(filter, accounts...)}
	q.usageBy = slices.DeleteFunc(slices.Clone(by), func(d model.Dimension) bool { return !slices.Contains(model.UsageDimensions(), d) })
	for _, dimension := range []model.Dimension{model.DimDay, model.DimHour} {
		if q.groupsBy(dimension) {
			q.clock = dimension
		}
	}
	q.byAccount = len(q.accountFilter) > 0 || slices.ContainsFunc(accounts, q.groupsBy)
	return q
}

func only(filter model.Filter, dimensions ...model.Dimension) model.Filter {
	part := model.Filter{}
	for _, dimension := range dimensions {
		if values, filtered := filter[dimension]; filtered {
			part[dimension] = values
		}
	}
	return part
}

func (q *breakdown) groupsBy(dimension model.Dimension) bool { return slices.Contains(q.by, dimension) }

func (q *breakdown) keeps(payer account) bool {
	return q.filter.Keeps(model.DimParent, payer.parent) && q.filter.Keeps(model.DimTeam, payer.team) &&
		q.filter.Keeps(model.DimCostCenter, payer.costCenter) && q.filter.Keeps(model.DimNamespace, payer.namespace)
}

func (q *breakdown) keepsDriver(driver model.Driver) bool {
	return q.filter.Keeps(model.DimDriver, string(driver))
}

// keepsAll reports whether a filter keeps what has one name in every dimension, as a bucket has.
func keepsAll(filter model.Filter, name string) bool {
	for dimension := range filter {
		if !filter.Keeps(dimension, name) {
			return false
		}
	}
	return true
}

// project blanks the parts of an account that the report does not group by.
func (q *breakdown) project(payer account) (group account) {
	if q.groupsBy(model.DimParent) {
		group.parent = payer.parent
	}
	if q.groupsBy(model.DimTeam) {
		group.team = payer.team
	}
	if q.groupsBy(model.DimCostCenter) {
		group.costCenter = payer.costCenter
	}
	if q.groupsBy(model.DimNamespace) {
		group.namespace = payer.namespace
	}
	return group
}

// eachSum visits the window's usage, as finely as the breakdown needs it.
// The holding is nil if the breakdown does not depend on who pays.
func (c *costing) eachSum(ctx context.Context, source Source, q *breakdown, visit func(*holding, *model.UsageSum)) error {
	if len(q.usageBy) == 0 && len(q.usageFilter) == 0 && q.clock == "" {
		for i := range c.stretches {
			visit(c.stretches[i].holding, &c.stretches[i].UsageSum)
		}
		return nil
	}
	query := model.UsageQuery{Cluster: c.Cluster, Period: c.window, By: q.usageBy}
	if q.clock != "" {
		query.Cuts = timeCuts(q.clock, c.window, c.zone)
	}
	if !q.byAccount && len(q.usageFilter) == 0 {
		return source.SumUsage(ctx, query, func(sum *model.UsageSum) { visit(nil, sum) })
	}
	c.owners.cut(&query)
	// Those are few, and clusters can share the query only if it names no namespaces.
	fromDaySums := len(q.usageBy) == 0 && len(q.usageFilter) == 0 && q.clock == model.DimDay
	read := func(filter model.Filter, wanted func(*holding) bool) error {
		query.Filter = maps.Clone(filter)
		namespaces, some := c.namespacesBehind(q, wanted)
		if some && len(namespaces) == 0 {
			return nil
		} else if some && !fromDaySums {
			query.Filter[model.DimNamespace] = namespaces
		}
		return source.SumUsage(ctx, query, func(sum *model.UsageSum) {
			if h := c.holdingOf(sum); wanted(h) {
				visit(h, sum)
			}
		})
	}
	callers := maps.Clone(q.usageFilter)
	if delete(callers, model.DimEvidence); len(callers) == 0 || len(q.accountFilter) == 0 {
		return read(q.usageFilter, func(*holding) bool { return true })
	}
	// An account's rows call all that was spread over it (platform), so its filter must too.
	if err := read(q.usageFilter, func(h *holding) bool { return !h.spread }); err != nil || !keepsAll(callers, model.Platform) {
		return err
	}
	return read(only(q.usageFilter, model.DimEvidence), func(h *holding) bool { return h.spread })
}

// namespacesBehind lists the namespaces of the wanted holdings whose usage reaches the accounts that the filter keeps,
// and reports whether that leaves any out.
func (c *costing) namespacesBehind(q *breakdown, wanted func(*holding) bool) (namespaces []string, some bool) {
	for _, h := range c.holdings {
		if wanted(h) && slices.ContainsFunc(h.accounts, func(part accountSlice) bool { return q.keeps(part.account) }) {
			namespaces = append(namespaces, h.namespace)
		} else {
			some = true
		}
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces), some
}
