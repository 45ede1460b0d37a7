package report

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/billing"
	"github.com/kubetoll/kubetoll/store"
)

// Snapshot is the store at one moment: which months each cluster has, and the terms of each.
type Snapshot struct {
	store  *store.Store
	config *model.Config
	zone   *time.Location
	now    model.Micros
	usage  *store.UsageReader
	closed map[model.ClusterMonth]*model.Statement
	labels map[string][]model.NamespaceChange
	// statements decide the method, even where closed leaves them out.
	statements []model.Statement
	// scrapedSpans is set by readScrapedSpans.
	scrapedSpans map[model.ClusterMonth][]model.Interval
}

// Snapshot reads the little that decides which months there are. Without statements, all months count as open.
func (s *Service) Snapshot(ctx context.Context, withStatements bool) (*Snapshot, error) {
	return s.snapshotUnder(ctx, s.config(), withStatements)
}

func (s *Service) snapshotUnder(ctx context.Context, config *model.Config, withStatements bool) (*Snapshot, error) {
	snapshot := &Snapshot{store: s.store, config: config, now: model.MicrosOf(s.now()), closed: map[model.ClusterMonth]*model.Statement{}}
	var err error
	if snapshot.zone, err = snapshot.config.Location(); err != nil {
		return nil, err
	}
	if snapshot.usage, err = s.store.ReadUsage(ctx, ""); err != nil {
		return nil, err
	}
	labelled := snapshot.config.Owners.Label != ""
	if snapshot.statements, err = s.store.Statements(ctx, ""); err != nil {
		return nil, err
	}
	if withStatements {
		for i, statement := range snapshot.statements {
			snapshot.closed[model.ClusterMonth{Cluster: statement.Cluster, Month: statement.Month}] = &snapshot.statements[i]
			labelled = labelled || statement.Config.Owners.Label != ""
		}
	}
	if labelled {
		snapshot.labels, err = s.labelsByCluster(ctx)
	}
	return snapshot, err
}

// Method returns the method of a cluster's open months.
func (s *Snapshot) Method(cluster string) model.Method {
	return s.config.MethodFor(cluster, s.statements)
}

// Under returns the snapshot as it would be if the configuration named a method.
func (s *Snapshot) Under(method model.Method) *Snapshot {
	other, config := *s, *s.config
	other.config, config.Method = &config, method
	return &other
}

// readScrapedSpans finds when the scheduler and the controller manager were scraped in each open month.
// Their scrapes change no usage, and yet move measured pools.
func (s *Snapshot) readScrapedSpans(ctx context.Context) error {
	scraped, err := s.store.ScrapedClusters(ctx)
	if err != nil {
		return err
	}
	s.scrapedSpans = map[model.ClusterMonth][]model.Interval{}
	for key := range s.recorded() {
		if s.closed[key] != nil || !slices.Contains(scraped, key.Cluster) || s.Method(key.Cluster) != model.MeasuredMethod {
			continue
		}
		for _, component := range []model.Component{model.Scheduler, model.ControllerManager} {
			span, err := s.store.ScrapedSpan(ctx, key.Cluster, component, s.period(key))
			if err != nil {
				return err
			}
			s.scrapedSpans[key] = append(s.scrapedSpans[key], span)
		}
	}
	return nil
}

// Labelled reports whether any of a cluster's namespaces has had the label that names owners.
func (s *Snapshot) Labelled(cluster string) bool {
	return slices.ContainsFunc(s.labels[cluster], func(change model.NamespaceChange) bool { return change.Labels[s.config.Owners.Label] != "" })
}

func (s *Service) labelsByCluster(ctx context.Context) (map[string][]model.NamespaceChange, error) {
	history, err := s.store.NamespaceHistory(ctx)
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
func (s *Snapshot) recorded() map[model.ClusterMonth]bool {
	months := map[model.ClusterMonth]bool{}
	for key := range s.closed {
		months[key] = true
	}
	for cluster, days := range s.usage.Days() {
		for _, day := range days {
			if day.Hours.To == 0 {
				continue
			}
			// After a change of time zone, a month may reach a day beyond its calendar bounds.
			for _, month := range []model.Month{model.MonthOf(day.Hours.From-model.Day, s.zone), model.MonthOf(day.Hours.To+model.Day, s.zone)} {
				key := model.ClusterMonth{Cluster: cluster, Month: month}
				if !months[key] {
					if period := s.period(key); period.From < day.Hours.To && day.Hours.From < period.To {
						months[key] = true
					}
				}
			}
		}
	}
	return months
}

// period returns a month's bounds. An open month meets its closed neighbours, whatever their time zone was.
func (s *Snapshot) period(key model.ClusterMonth) model.Interval {
	if statement := s.closed[key]; statement != nil {
		return statement.Period
	}
	before, after := model.ClusterMonth{Cluster: key.Cluster, Month: key.Month.Add(-1)}, model.ClusterMonth{Cluster: key.Cluster, Month: key.Month.Add(1)}
	return key.Month.Between(s.closed[before], s.closed[after], s.zone)
}

// terms returns a month's terms, and reads its statement if it is closed.
func (s *Snapshot) terms(ctx context.Context, key model.ClusterMonth) (billing.Terms, error) {
	terms := billing.Terms{Cluster: key.Cluster, Month: key.Month, Period: s.period(key), Config: s.config, Now: s.now}
	if closed := s.closed[key]; closed != nil {
		statement := *closed
		if err := s.store.LoadLines(ctx, &statement); err != nil {
			return terms, err
		}
		terms.Config, terms.Posted = &statement.Config, postedMonth(&statement)
		terms.Settled = &terms.Posted.Pools
		terms.Booked = slices.DeleteFunc(statement.Lines, func(line model.StatementLine) bool { return line.Kind == model.ChargeLine })
	} else {
		terms.Method = s.Method(key.Cluster)
	}
	terms.Labels = ownerLabels(s.labels[key.Cluster], terms.Config.Owners.Label)
	return terms, nil
}

// postedMonth is a statement's own month, without the corrections and adjustments that it also books.
func postedMonth(s *model.Statement) *model.PricedMonth {
	posted := &model.PricedMonth{
		Cluster: s.Cluster, Month: s.Month, Period: s.Period, Currency: s.Config.Currency, Pricing: s.Pricing,
		Bill: s.Bill, HasBill: s.HasBill, Hours: s.Hours, UnmeteredHours: s.UnmeteredHours, Evidence: s.Evidence, NoReads: s.NoReads,
		Pools: s.UsedPools(), CPUEvidence: s.CPUEvidence,
	}
	for _, line := range s.Lines {
		if line.Kind == model.ChargeLine {
			posted.Lines = append(posted.Lines, line.Line)
		}
	}
	return posted
}

// scope finds the months that a query is about.
func (s *Snapshot) scope(ctx context.Context, query model.ReportQuery) (billing.Scope, error) {
	scope := billing.Scope{Config: s.config, Bill: query.Bill}
	first, last := query.Month, query.Month
	if query.Month == "" {
		scope.Window, scope.OnlyActive = query.Period, query.Period.From == 0 || query.Period.To == 0
		first, last = model.MonthOf(query.Period.From, s.zone), model.MonthOf(min(query.Period.To-1, s.now), s.zone)
	}
	months := s.recorded()
	// A month that was asked for has its bill to show, even without data.
	for month := first; !scope.OnlyActive && query.Bill == nil && month <= last; month = month.Add(1) {
		for cluster, settings := range s.config.Clusters {
			if _, named := settings.Bill.Months[month]; named || settings.Bill.PerHour != nil || settings.Bill.PerMonth != nil {
				months[model.ClusterMonth{Cluster: cluster, Month: month}] = true
			}
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(months), model.ClusterMonth.Compare) {
		period := s.period(key)
		outside := query.Month != "" && key.Month != query.Month ||
			period.To <= scope.Window.From || scope.Window.To != 0 && period.From >= scope.Window.To
		if outside || !query.Filter.Keeps(model.DimCluster, key.Cluster) || !query.Filter.Keeps(model.DimMonth, string(key.Month)) {
			continue
		}
		terms, err := s.terms(ctx, key)
		if err != nil {
			return scope, err
		}
		scope.Months = append(scope.Months, terms)
	}
	return scope, nil
}
