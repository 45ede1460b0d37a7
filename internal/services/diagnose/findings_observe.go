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
	quarters := wholeQuarters(window)
	o := &advise.Observation{Cluster: cluster}
	var (
		minutes []model.Micros
		priced  *pricedLook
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
	group.Go(func() (err error) {
		priced, err = s.priceLook(groupCtx, l)
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	o.Prices = priced.prices(s.config(), minutes)
	if filter[model.DimCaller] = s.classifyHabits(&o.Habits); len(filter[model.DimCaller]) > 0 {
		o.Usage, err = priced.book.Quantities(ctx, advise.FindingDimensions(), filter)
	}
	return o, err
}

// wholeQuarters widens a window. Usage is kept by the quarter-hour, so rates are taken over whole ones.
func wholeQuarters(window model.Interval) model.Interval {
	return model.Interval{From: window.From.Floor(model.Quarter), To: (window.To + model.Quarter - 1).Floor(model.Quarter)}
}

// pricedLook is all the usage of a look, and the months that it lies in.
type pricedLook struct {
	look
	book  *billing.Book
	whole model.Report
}

func (s *Service) priceLook(ctx context.Context, l look) (*pricedLook, error) {
	p, quarters, filter := &pricedLook{look: l}, wholeQuarters(l.window), model.Filter{model.DimCluster: {l.cluster}}
	// As in a report, a bill that is given takes the place of statements.
	snapshot, err := s.reports.Snapshot(ctx, l.bill == nil)
	if err == nil {
		p.book, err = snapshot.Book(ctx, model.ReportQuery{Period: quarters, Filter: filter})
	}
	if err == nil {
		p.whole, err = p.book.Report(ctx, nil, filter, false)
	}
	if err == nil && (quarters.To-1).Floor(model.Hour) < quarters.From {
		// Storage counts at the start of each hour. Without one its pool would seem unused, and swell the others.
		p.whole.Months, err = monthsOf(ctx, snapshot, model.Interval{From: quarters.From.Floor(model.Hour), To: quarters.To}, filter)
	}
	return p, err
}

// prices needs the minutes of the whole quarter-hours that hold requests.
func (p *pricedLook) prices(config *model.Config, minutes []model.Micros) advise.FindingPrices {
	if len(p.whole.Months) == 0 || len(minutes) == 0 {
		return advise.FindingPrices{}
	}
	// A window may span months. The newest has the prices that will go on.
	month := slices.MaxFunc(p.whole.Months, func(a, b model.ReportMonth) int { return cmp.Compare(a.Month, b.Month) })
	month.Bill, month.Pools.Items = month.WholeBill, month.WholeItems
	// Minutes without requests were not observed, and the first and last only in part.
	observed := min(model.Micros(len(minutes))*model.Minute, max(p.window.To, minutes[len(minutes)-1])-min(p.window.From, minutes[0]+model.Minute))
	return advise.PriceWindow(config, &month.PricedMonth, p.bill, p.whole.Total.Quantities, observed)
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
