package demo

import (
	"context"
	"time"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
	"github.com/kubetoll/kubetoll/internal/services/finance"
)

const (
	// Bill is what the control plane costs this month.
	Bill        = "1873.20"
	earlierBill = "1690.00"

	// Label says how Months makes what the console shows.
	Label = "This is a demo. Its requests are four minutes of a real cluster, played whole just now, and in part on five days a month. " +
		"The bill, the teams and their budgets are made up."

	// A replay that begins at a multiple of this ends before the next.
	replaySpacing = 5 * model.Minute
)

// Months plays the recording over this month and the two before, gives it teams and a bill, and closes last month.
func Months(ctx context.Context, s *services.Set, r *Recording, now model.Micros) error {
	newest := now - (r.span.To - r.span.From)
	if hour := now.Floor(model.Hour); newest < hour {
		// It stays within one hour, and so within one month.
		newest -= now - hour
	}
	month := model.MonthOf(newest, time.UTC)
	batches := []model.Batch{r.replay(newest, len(r.Scrapes))}
	// Each replay lasts for so many of the recording's scrapes. The recording's offenders start late, and so seem to grow.
	for back, lengths := range [][]int{{6, 7, 6, 9}, {5, 6, 5, 7, 6}, {4, 5, 4, 5, 6}} {
		period := month.Add(-back).Interval(time.UTC)
		step := (min(period.To, newest) - period.From) / model.Micros(len(lengths))
		for i, scrapes := range lengths {
			if step >= replaySpacing {
				batches = append(batches, r.replay((period.From+model.Micros(i)*step+step/4).Floor(replaySpacing), scrapes))
			}
		}
	}
	s.Config.Set(configFor(month, model.DateOf((month.Interval(time.UTC).From+newest)/2, time.UTC)))
	if err := s.Writer.Write(ctx, batches...); err != nil {
		return err
	}
	// Closing settles the usage first. It would object to the gaps between the replays.
	_, err := s.Finance.Close(ctx, finance.CloseRequest{Month: month.Add(-1), Force: true})
	return err
}

// Review puts the findings on record, as a running kubetoll does each hour.
func Review(ctx context.Context, s *services.Set, now model.Micros) error {
	_, err := s.Diagnose.ReviewFindings(ctx, Cluster, now)
	return err
}

// configFor raises the bill in a month, and hands a namespace to another team on one of its days.
func configFor(month model.Month, handover model.Date) *model.Config {
	amount := func(text string) *decimal.Decimal { return new(decimal.RequireFromString(text)) }
	return &model.Config{
		Clusters: map[string]model.Cluster{Cluster: {Bill: model.Bill{
			Sampled: true, PerMonth: amount(earlierBill), Months: map[model.Month]decimal.Decimal{month: *amount(Bill)},
		}}},
		Owners: model.Owners{Rules: []model.OwnerRule{
			{Namespace: "search", Team: "storefront", Until: handover}, {Namespace: "search", Team: "discovery"},
			{Namespace: "web", Team: "storefront"}, {Namespace: "payments", Team: "checkout"}, {Namespace: "ml-batch", Team: "ml"},
			{Namespace: "*", Team: "infrastructure"},
		}},
		Teams: map[string]model.Team{
			"storefront":     {CostCenter: "CC-110", Budget: amount("450")},
			"checkout":       {CostCenter: "CC-120", Budget: amount("250")},
			"discovery":      {CostCenter: "CC-130", Budget: amount("200")},
			"ml":             {CostCenter: "CC-210", Budget: amount("300")},
			"infrastructure": {CostCenter: "CC-900"},
		},
	}
}
