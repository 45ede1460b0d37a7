package diagnose

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/attribute"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/advise"
	"github.com/kubetoll/kubetoll/internal/rules/billing"
	"github.com/kubetoll/kubetoll/internal/services/report"
)

// look is the requests that one pass of the rules judges.
type look struct {
	cluster string
	window  model.Interval
	// users is nil for all.
	users []model.EarlierUser
	// earliest is the cluster's first request.
	earliest model.Micros
	bill     *model.Money
}

func (s *Service) detect(ctx context.Context, l look) ([]model.Finding, error) {
	observation, err := s.observe(ctx, l)
	if err != nil {
		return nil, err
	}
	return advise.Detect(observation), nil
}

func (s *Service) observe(ctx context.Context, l look) (_ *advise.Observation, err error) {
	cluster, window := l.cluster, l.window
	// Usage is kept by the quarter-hour, so rates are taken over whole ones.
	quarters := model.Interval{From: window.From.Floor(model.Quarter), To: (window.To + model.Quarter - 1).Floor(model.Quarter)}
	o := &advise.Observation{Cluster: cluster}
	var (
		minutes []model.Micros
		whole   model.Report
		book    *billing.Book
	)
	filter := model.Filter{model.DimCluster: {cluster}}
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		var (
			naming  errgroup.Group
			aliases map[uint64]uint64
		)
		naming.Go(func() (err error) {
			aliases, err = s.aliases(groupCtx, l)
			return err
		})
		minutes, err = s.store.MinutesWithRequests(groupCtx, cluster, quarters)
		if err = errors.Join(err, naming.Wait()); err != nil {
			return err
		}
		within := int64(0)
		for _, minute := range minutes {
			if minute+model.Minute > window.From && minute < window.To {
				within++
			}
		}
		o.Filter = advise.HabitFilter(window, l.earliest, within)
		o.Filter.Users, o.Filter.Aliases = l.users, aliases
		o.Habits, err = s.store.Habits(groupCtx, cluster, o.Filter)
		return err
	})
	group.Go(func() (err error) {
		o.Scans, err = s.store.Scans(groupCtx, cluster, window)
		return err
	})
	group.Go(func() error {
		// As in a report, a bill that is given takes the place of statements.
		snapshot, err := s.reports.Snapshot(groupCtx, l.bill == nil)
		if err == nil {
			book, err = snapshot.Book(groupCtx, model.ReportQuery{Period: quarters, Filter: filter})
		}
		if err == nil {
			whole, err = book.Report(groupCtx, nil, filter, false)
		}
		if err == nil && (quarters.To-1).Floor(model.Hour) < quarters.From {
			// Storage counts at the start of each hour. Without one its pool would seem unused, and swell the others.
			whole.Months, err = monthsOf(groupCtx, snapshot, model.Interval{From: quarters.From.Floor(model.Hour), To: quarters.To}, filter)
		}
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if len(whole.Months) > 0 && len(minutes) > 0 {
		// A window may span months. The newest has the prices that will go on.
		month := slices.MaxFunc(whole.Months, func(a, b model.ReportMonth) int { return cmp.Compare(a.Month, b.Month) })
		month.Bill = month.WholeBill
		// Minutes without requests were not observed, and the first and last only in part.
		observed := min(model.Micros(len(minutes))*model.Minute, max(window.To, minutes[len(minutes)-1])-min(window.From, minutes[0]+model.Minute))
		o.Prices = advise.PriceWindow(s.config(), &month.PricedMonth, l.bill, whole.Total.Quantities, observed)
	}
	if filter[model.DimCaller] = s.classifyHabits(&o.Habits); len(filter[model.DimCaller]) > 0 {
		o.Usage, err = book.Quantities(ctx, advise.FindingDimensions(), filter)
	}
	return o, err
}

func monthsOf(ctx context.Context, snapshot *report.Snapshot, period model.Interval, filter model.Filter) ([]model.ReportMonth, error) {
	book, err := snapshot.Book(ctx, model.ReportQuery{Period: period, Filter: filter})
	if err != nil {
		return nil, err
	}
	whole, err := book.Report(ctx, nil, filter, false)
	return whole.Months, err
}

// classifyHabits says who is behind each habit and who pays. It returns the callers outside the control plane.
func (s *Service) classifyHabits(habits *model.Habits) []string {
	rules, users := s.config().Rules(), map[string]bool{}
	habits.Each(func(h *model.Habit) {
		h.Class = attribute.Classify(rules, h.Caller)
		sample := model.Request{Caller: h.Caller, Call: h.Call, Namespace: h.Namespace, Name: h.Name, FieldSelector: h.FieldSelector, Code: h.Code}
		// What is split over all namespaces is the platform's to fix.
		h.Payer = cmp.Or(attribute.ChargedNamespace(rules, &sample), model.Platform)
		if h.Class.Kind != model.ControlPlaneCaller {
			users[h.Class.Name] = true
		}
	})
	return slices.Sorted(maps.Keys(users))
}
