package pipeline

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/billing"
	"github.com/kubetoll/kubetoll/store"
)

// clusterMonth names one cluster's month.
type clusterMonth struct {
	cluster string
	month   model.Month
}

func (a clusterMonth) compare(b clusterMonth) int {
	return cmp.Or(cmp.Compare(a.cluster, b.cluster), cmp.Compare(a.month, b.month))
}

// almanac knows which months each cluster has, and the terms of each.
type almanac struct {
	config *model.Config
	zone   *time.Location
	now    model.Micros
	usage  *store.UsageReader
	closed map[clusterMonth]*model.Statement
	labels map[string][]model.NamespaceChange
}

// readAlmanac reads the little that decides which months there are. Without statements, all months count as open.
func (p *Pipeline) readAlmanac(ctx context.Context, config *model.Config, withStatements bool) (*almanac, error) {
	a := &almanac{config: config, now: model.MicrosOf(p.now()), closed: map[clusterMonth]*model.Statement{}}
	var err error
	if a.zone, err = a.config.Location(); err != nil {
		return nil, err
	}
	if a.usage, err = p.store.ReadUsage(ctx, ""); err != nil {
		return nil, err
	}
	labelled := a.config.Owners.Label != ""
	if withStatements {
		statements, err := p.store.Statements(ctx, "")
		if err != nil {
			return nil, err
		}
		for i, statement := range statements {
			a.closed[clusterMonth{statement.Cluster, statement.Month}] = &statements[i]
			labelled = labelled || statement.Config.Owners.Label != ""
		}
	}
	if labelled {
		a.labels, err = p.labelsByCluster(ctx)
	}
	return a, err
}

func (p *Pipeline) labelsByCluster(ctx context.Context) (map[string][]model.NamespaceChange, error) {
	history, err := p.store.NamespaceHistory(ctx)
	byCluster := map[string][]model.NamespaceChange{}
	for _, change := range history {
		byCluster[change.Cluster] = append(byCluster[change.Cluster], change)
	}
	return byCluster, err
}

// ownerLabels keeps the changes of one label.
func ownerLabels(history []model.NamespaceChange, label string) map[string][]billing.Label {
	labels := map[string][]billing.Label{}
	for _, change := range history {
		known, value := labels[change.Namespace], change.Labels[label]
		if len(known) == 0 || known[len(known)-1].Value != value {
			labels[change.Namespace] = append(known, billing.Label{From: change.At, Value: value})
		}
	}
	return labels
}

// recorded returns the months that are closed or may have usage.
func (a *almanac) recorded() map[clusterMonth]bool {
	months := map[clusterMonth]bool{}
	for key := range a.closed {
		months[key] = true
	}
	for cluster, days := range a.usage.Days() {
		for _, day := range days {
			if day.Hours.To == 0 {
				continue
			}
			// After a change of time zone, a month may reach a day beyond its calendar bounds.
			for _, month := range []model.Month{model.MonthOf(day.Hours.From-model.Day, a.zone), model.MonthOf(day.Hours.To+model.Day, a.zone)} {
				key := clusterMonth{cluster, month}
				if !months[key] {
					if period := a.period(key); period.From < day.Hours.To && day.Hours.From < period.To {
						months[key] = true
					}
				}
			}
		}
	}
	return months
}

// period returns a month's bounds. An open month meets its closed neighbours, whatever their time zone was.
func (a *almanac) period(key clusterMonth) model.Interval {
	if statement := a.closed[key]; statement != nil {
		return statement.Period
	}
	before, after := clusterMonth{key.cluster, key.month.Add(-1)}, clusterMonth{key.cluster, key.month.Add(1)}
	return key.month.Between(a.closed[before], a.closed[after], a.zone)
}

// terms returns a month's terms, and reads its statement if it is closed.
func (p *Pipeline) terms(ctx context.Context, a *almanac, key clusterMonth) (billing.Terms, error) {
	terms := billing.Terms{Cluster: key.cluster, Month: key.month, Period: a.period(key), Config: a.config, Now: a.now}
	if closed := a.closed[key]; closed != nil {
		statement := *closed
		if err := p.store.LoadLines(ctx, &statement); err != nil {
			return terms, err
		}
		terms.Config, terms.Posted = &statement.Config, postedMonth(&statement)
		terms.Booked = slices.DeleteFunc(statement.Lines, func(line model.StatementLine) bool { return line.Kind == model.ChargeLine })
	}
	terms.Labels = ownerLabels(a.labels[key.cluster], terms.Config.Owners.Label)
	return terms, nil
}

// postedMonth is a statement's own month, without the corrections and adjustments that it also books.
func postedMonth(s *model.Statement) *model.PricedMonth {
	posted := &model.PricedMonth{
		Cluster: s.Cluster, Month: s.Month, Period: s.Period, Currency: s.Config.Currency, Pricing: s.Pricing,
		Bill: s.Bill, HasBill: s.HasBill, Hours: s.Hours, UnmeteredHours: s.UnmeteredHours, Evidence: s.Evidence, NoReads: s.NoReads,
	}
	for _, line := range s.Lines {
		if line.Kind == model.ChargeLine {
			posted.Lines = append(posted.Lines, line.Line)
		}
	}
	return posted
}

// scope finds the months that a query is about.
func (p *Pipeline) scope(ctx context.Context, a *almanac, query model.ReportQuery) (billing.Scope, error) {
	scope := billing.Scope{Config: a.config, Bill: query.Bill}
	first, last := query.Month, query.Month
	if query.Month == "" {
		scope.Window, scope.OnlyActive = query.Period, query.Period.From == 0 || query.Period.To == 0
		first, last = model.MonthOf(query.Period.From, a.zone), model.MonthOf(min(query.Period.To-1, a.now), a.zone)
	}
	months := a.recorded()
	// A month that was asked for has its bill to show, even without data.
	for month := first; !scope.OnlyActive && query.Bill == nil && month <= last; month = month.Add(1) {
		for cluster, settings := range a.config.Clusters {
			if _, named := settings.Bill.Months[month]; named || settings.Bill.PerHour != nil || settings.Bill.PerMonth != nil {
				months[clusterMonth{cluster, month}] = true
			}
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(months), clusterMonth.compare) {
		period := a.period(key)
		outside := query.Month != "" && key.month != query.Month ||
			period.To <= scope.Window.From || scope.Window.To != 0 && period.From >= scope.Window.To
		if outside || !query.Filter.Keeps(model.DimCluster, key.cluster) || !query.Filter.Keeps(model.DimMonth, string(key.month)) {
			continue
		}
		terms, err := p.terms(ctx, a, key)
		if err != nil {
			return scope, err
		}
		scope.Months = append(scope.Months, terms)
	}
	return scope, nil
}
