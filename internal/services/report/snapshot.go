package report

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/billing"
	"github.com/kubetoll/kubetoll/store"
)

// Snapshot is the store at one moment: which months are closed, and the terms of each. It is safe for concurrent use.
type Snapshot struct {
	store  *store.Store
	config *model.Config
	zone   *time.Location
	now    model.Micros
	closed map[model.ClusterMonth]*model.ClosedMonth
	labels map[string][]model.NamespaceChange
	// latest are each cluster's last statements. They decide the method, even where closed leaves them out.
	latest []model.Statement
	// abstracts is set where a closed month's abstract answers all that will be asked.
	abstracts bool
}

// Snapshot reads the little that decides the months' terms. Without statements, all months count as open.
func (s *Service) Snapshot(ctx context.Context, withStatements bool) (*Snapshot, error) {
	return s.snapshotUnder(ctx, s.config(), withStatements)
}

func (s *Service) snapshotUnder(ctx context.Context, config *model.Config, withStatements bool) (*Snapshot, error) {
	snapshot := &Snapshot{
		store: s.store, config: config, now: model.MicrosOf(s.now()),
		closed: map[model.ClusterMonth]*model.ClosedMonth{}, labels: map[string][]model.NamespaceChange{},
	}
	var err error
	if snapshot.zone, err = snapshot.config.Location(); err != nil {
		return nil, err
	}
	if snapshot.latest, err = s.store.Fleet().LatestStatements(ctx); err != nil {
		return nil, err
	}
	if withStatements && len(snapshot.latest) > 0 {
		closed, err := s.store.ClosedMonths(ctx)
		if err != nil {
			return nil, err
		}
		for i, month := range closed {
			snapshot.closed[model.ClusterMonth{Cluster: month.Cluster, Month: month.Month}] = &closed[i]
		}
	}
	// A closed month may go by a label that today's configuration does not.
	if snapshot.config.Owners.Label == "" && len(snapshot.closed) == 0 {
		return snapshot, nil
	}
	history, err := s.store.NamespaceHistory(ctx)
	for _, change := range history {
		snapshot.labels[change.Cluster] = append(snapshot.labels[change.Cluster], change)
	}
	return snapshot, err
}

// Method returns the method of a cluster's open months.
func (s *Snapshot) Method(cluster string) model.Method {
	return s.config.MethodFor(cluster, s.latest)
}

// Under returns the snapshot as it would be if the configuration named a method.
func (s *Snapshot) Under(method model.Method) *Snapshot {
	other, config := *s, *s.config
	other.config, config.Method = &config, method
	return &other
}

// Labelled reports whether any of a cluster's namespaces has had the label that names owners.
func (s *Snapshot) Labelled(cluster string) bool {
	return slices.ContainsFunc(s.labels[cluster], func(change model.NamespaceChange) bool {
		key, _ := s.config.Owners.LabelOf(change.Labels)
		return key != ""
	})
}

// ownerLabels keeps the changes of the label that names the owner.
func ownerLabels(history []model.NamespaceChange, owners *model.Owners) map[string][]billing.Label {
	labels := map[string][]billing.Label{}
	for _, change := range history {
		known := labels[change.Namespace]
		if key, value := owners.LabelOf(change.Labels); len(known) == 0 || known[len(known)-1].Value != value {
			labels[change.Namespace] = append(known, billing.Label{From: change.At, Key: key, Value: value})
		}
	}
	return labels
}

// recorded returns the months that are closed or may have usage.
func (s *Snapshot) recorded(usage model.UsageReader) map[model.ClusterMonth]bool {
	months := map[model.ClusterMonth]bool{}
	for key := range s.closed {
		months[key] = true
	}
	for cluster, days := range usage.Days() {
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
	if closed := s.closed[key]; closed != nil {
		return closed.Period
	}
	neighbour := func(months int) *model.Statement {
		if closed := s.closed[model.ClusterMonth{Cluster: key.Cluster, Month: key.Month.Add(months)}]; closed != nil {
			return &model.Statement{Basis: model.Basis{Period: closed.Period}}
		}
		return nil
	}
	return key.Month.Between(neighbour(-1), neighbour(1), s.zone)
}

// readTerms returns the terms of months, and each one's failure. It reads the statements of those that are closed, and have no abstract.
func (s *Snapshot) readTerms(ctx context.Context, keys []model.ClusterMonth, abstracts map[model.ClusterMonth][]byte) ([]billing.Terms, []error, error) {
	statements, err := s.store.Fleet().WholeStatements(ctx, slices.DeleteFunc(slices.Clone(keys), func(key model.ClusterMonth) bool {
		return s.closed[key] == nil || abstracts[key] != nil
	}))
	if err != nil {
		return nil, nil, err
	}
	terms, failures := make([]billing.Terms, len(keys)), make([]error, len(keys))
	var decoding errgroup.Group
	decoding.SetLimit(runtime.GOMAXPROCS(0))
	for i, key := range keys {
		decoding.Go(func() error {
			if abstract := abstracts[key]; abstract != nil {
				terms[i], failures[i] = billing.AbstractTerms(abstract, s.config, s.now)
			} else {
				terms[i], failures[i] = s.terms(key, statements[key])
			}
			return nil
		})
	}
	return terms, failures, decoding.Wait()
}

func (s *Snapshot) terms(key model.ClusterMonth, stored model.StoredStatement) (billing.Terms, error) {
	terms := billing.Terms{Cluster: key.Cluster, Month: key.Month, Period: s.period(key), Config: s.config, Now: s.now}
	if stored != nil {
		statement, err := stored.Open()
		if err != nil {
			return terms, err
		}
		terms.Config, terms.Posted = &statement.Config, postedMonth(&statement)
		terms.Settled = &terms.Posted.Pools
		terms.Booked = slices.DeleteFunc(statement.Lines, func(line model.StatementLine) bool { return line.Kind == model.ChargeLine })
	} else {
		terms.Method = s.Method(key.Cluster)
		terms.Config, terms.EstimatedFrom = s.config.Estimating(key)
	}
	terms.Labels = ownerLabels(s.labels[key.Cluster], &terms.Config.Owners)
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

// readUsage makes a reader of the whole months that a query is about, whatever time zone they were closed in.
func (s *Snapshot) readUsage(ctx context.Context, query model.ReportQuery) (model.UsageReader, error) {
	const zonesDiffer = 2 * model.Day
	period, cluster := model.Interval{From: query.Period.From, To: cmp.Or(query.Period.To, model.LatestTime)}, ""
	if query.Month != "" {
		period = query.Months().Interval(s.zone)
	} else {
		period.From = model.MonthOf(period.From-zonesDiffer, s.zone).Interval(s.zone).From
		period.To = model.MonthOf(period.To+zonesDiffer, s.zone).Interval(s.zone).To
	}
	if clusters := query.Filter[model.DimCluster]; len(clusters) == 1 {
		cluster = clusters[0]
	}
	return s.store.Fleet().ReadUsage(ctx, cluster, model.Interval{From: period.From - zonesDiffer, To: period.To + zonesDiffer})
}
