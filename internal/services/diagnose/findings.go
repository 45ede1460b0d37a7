package diagnose

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/attribute"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/advise"
	"github.com/kubetoll/kubetoll/internal/rules/billing"
)

// Half an hour shows six ticks of the slowest timer that counts as polling.
const shortestWindow = 30 * model.Minute

// Findings looks for wasteful and suspect callers, and prices what they do.
func (s *Service) Findings(ctx context.Context, query model.FindingsQuery) (model.Findings, error) {
	findings := model.Findings{Currency: s.config().Currency}
	clusters, err := s.reports.Clusters(ctx)
	if err != nil {
		return findings, err
	}
	period := model.Interval{From: query.Period.From, To: cmp.Or(query.Period.To, model.LatestTime)}
	for _, cluster := range clusters {
		if query.Cluster != "" && cluster != query.Cluster {
			continue
		}
		held, err := s.store.RequestExtent(ctx, cluster, model.Interval{To: period.To})
		if err != nil {
			return findings, err
		}
		if held.To <= period.From {
			continue
		}
		window := model.Interval{From: max(held.From, period.From), To: held.To}
		if query.Window > 0 {
			window.From = max(window.From, window.To-query.Window)
		}
		if query.Requests > 0 {
			enough, err := s.store.StartOfNewest(ctx, cluster, window, query.Requests)
			if err != nil {
				return findings, err
			}
			if start := min(enough, window.To-shortestWindow); start > window.From {
				window.From, findings.Shortened = start, true
			}
		}
		observation, err := s.observe(ctx, cluster, window, held.From, query.Bill)
		if err != nil {
			return findings, err
		}
		findings.Rows = append(findings.Rows, advise.Detect(observation)...)
		findings.Windows = append(findings.Windows, model.Extent{Cluster: cluster, Interval: window})
	}
	advise.RankFindings(findings.Rows)
	return findings, nil
}

func (s *Service) observe(ctx context.Context, cluster string, window model.Interval, earliest model.Micros, bill *model.Money) (_ *advise.Observation, err error) {
	// Usage is kept by the quarter-hour, so rates are taken over whole ones.
	quarters := model.Interval{From: window.From.Floor(model.Quarter), To: (window.To + model.Quarter - 1).Floor(model.Quarter)}
	o := &advise.Observation{Cluster: cluster}
	var (
		minutes []model.Moment
		whole   model.Report
		book    *billing.Book
	)
	filter := model.Filter{model.DimCluster: {cluster}}
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		if minutes, err = s.store.RequestsByMinute(groupCtx, cluster, quarters); err != nil {
			return err
		}
		within := int64(0)
		for _, minute := range minutes {
			if minute.At+model.Minute > window.From && minute.At < window.To {
				within++
			}
		}
		o.Filter = advise.HabitFilter(window, earliest, within)
		o.Habits, err = s.store.Habits(groupCtx, cluster, o.Filter)
		return err
	})
	group.Go(func() error {
		// As in a report, a bill that is given takes the place of statements.
		snapshot, err := s.reports.Snapshot(groupCtx, bill == nil)
		if err == nil {
			book, err = snapshot.Book(groupCtx, model.ReportQuery{Period: quarters, Filter: filter})
		}
		if err == nil {
			whole, err = book.Report(groupCtx, nil, filter, false)
		}
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if len(whole.Months) > 0 && len(minutes) > 0 {
		// A window may span months. The newest has the prices that will go on.
		month := slices.MaxFunc(whole.Months, func(a, b model.ReportMonth) int { return cmp.Compare(a.Month, b.Month) })
		// Minutes without requests were not observed, and the first and last only in part.
		observed := min(model.Micros(len(minutes))*model.Minute, max(window.To, minutes[len(minutes)-1].At)-min(window.From, minutes[0].At+model.Minute))
		o.Prices = advise.PriceWindow(s.config(), &month.PricedMonth, bill, whole.Total.Quantities, observed)
	}
	if filter[model.DimUser] = s.classifyHabits(&o.Habits); len(filter[model.DimUser]) > 0 {
		o.Usage, err = book.Quantities(ctx, advise.FindingDimensions(), filter)
	}
	return o, err
}

// classifyHabits says who is behind each habit and who pays. It returns the users outside the control plane.
func (s *Service) classifyHabits(habits *model.Habits) []string {
	rules, users := s.config().Rules(), map[string]bool{}
	habits.Each(func(h *model.Habit) {
		h.Class = attribute.Classify(rules, h.Caller)
		sample := model.Request{Caller: h.Caller, Call: h.Call, Namespace: h.Namespace, Name: h.Name, FieldSelector: h.FieldSelector, Code: h.Code}
		// What is split over all namespaces is the platform's to fix.
		h.Payer = cmp.Or(attribute.ChargedNamespace(rules, &sample), model.Platform)
		if h.Class.Kind != model.ControlPlaneCaller {
			users[h.Caller.User] = true
		}
	})
	return slices.Sorted(maps.Keys(users))
}
