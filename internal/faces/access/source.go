package access

import (
	"context"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
	"github.com/kubetoll/kubetoll/internal/services/diagnose"
	"github.com/kubetoll/kubetoll/internal/services/report"
)

// Source is every answer that a face may give a viewer. None takes SQL.
type Source struct {
	Holdings   func(ctx context.Context, cluster string) (report.Holdings, error)
	Report     func(ctx context.Context, query model.ReportQuery) (model.Report, error)
	Explain    func(ctx context.Context, query report.ExplainQuery) (model.Explanation, error)
	Requests   func(ctx context.Context, query report.RequestQuery) (report.RequestPage, error)
	Findings   func(ctx context.Context, query model.FindingsQuery) (model.Findings, error)
	Size       func(ctx context.Context, cluster string, period model.Interval, plan model.SizePlan) (model.Size, error)
	Chargeback func(ctx context.Context, months model.Months, cluster string) (model.Chargeback, error)
	UsageDays  func(ctx context.Context, cluster string, period model.Interval) ([]model.UsageVersion, error)
	Usage      func(ctx context.Context, query report.UsageQuery) (model.HourlyUsage, error)

	Top            func(ctx context.Context, query model.TopQuery) (model.Top, error)
	Budgets        func(ctx context.Context, query model.BudgetQuery) (model.Budgets, error)
	FindingHistory func(ctx context.Context, query model.HistoryQuery) (model.FindingHistory, error)
	// ChooseCluster checks a name, or picks the only cluster for none.
	ChooseCluster func(ctx context.Context, name string) (string, error)
	// Clusters is nil in a team's Source.
	Clusters *Clusters
	// Setup is nil in all but an admin's.
	Setup *Setup
}

// Setup are the answers about kubetoll's own settings.
type Setup struct {
	Config        func(ctx context.Context, version int) (model.ConfigVersion, error)
	ConfigHistory func(ctx context.Context) ([]model.ConfigVersion, error)
}

// Clusters are the answers about whole clusters, which name any caller.
type Clusters struct {
	Health       func(ctx context.Context, cluster string, period model.Interval) (model.Health, error)
	FleetHealth  func(ctx context.Context, period model.Interval) (model.FleetHealth, error)
	Statements   func(ctx context.Context, cluster string) ([]model.ListedStatement, error)
	Adjustments  func(ctx context.Context, cluster string) ([]model.BookedAdjustment, error)
	Bills        func(ctx context.Context, months model.Months, cluster string) ([]model.ListedBill, error)
	Arrivals     func(ctx context.Context, expected []string) (diagnose.Arrivals, error)
	Status       func(ctx context.Context, cluster string) (diagnose.ClusterStatus, error)
	Coverage     func(ctx context.Context, cluster string, period model.Interval) (model.Coverage, error)
	Queues       func(ctx context.Context) ([]model.Progress, error)
	Sources      func(ctx context.Context) ([]model.SourceStatus, error)
	Rejects      func(ctx context.Context, cluster string, limit int) ([]model.StoredReject, error)
	RejectCounts func(ctx context.Context) ([]model.RejectCount, error)
}

// Everything gives the services' answers as the command line gets them.
func Everything(s *services.Set) Source {
	return Source{
		Holdings: s.Reports.Holdings, Report: s.Reports.Answer, Explain: s.Reports.Explain, Requests: s.Reports.Requests,
		Findings: s.Diagnose.Findings, Size: s.Diagnose.Size, Chargeback: s.Finance.Chargebacks, ChooseCluster: s.Diagnose.ChooseCluster,
		UsageDays: s.Reports.UsageDays, Usage: s.Reports.HourlyUsage,
		Top: s.Diagnose.Top, Budgets: s.Notify.Budgets, FindingHistory: s.Diagnose.FindingHistory,
		Setup: &Setup{Config: s.Config.Version, ConfigHistory: s.Config.History},
		Clusters: &Clusters{
			FleetHealth: s.Diagnose.FleetHealth, Adjustments: s.Finance.Adjustments, Bills: s.Bills.List,
			Health: s.Diagnose.Health, Statements: s.Finance.ListStatements, Status: s.Diagnose.ClusterStatus, Coverage: s.Reports.Coverage,
			Arrivals: s.Diagnose.Arrivals, Queues: s.Queues.InUse, Sources: s.Queues.Sources, Rejects: s.Store.Rejects, RejectCounts: s.Store.RejectCounts,
		},
	}
}

// WholeClusters returns Clusters, or ErrWholeClusters for a team.
func (s Source) WholeClusters() (*Clusters, error) {
	if s.Clusters == nil {
		return nil, ErrWholeClusters
	}
	return s.Clusters, nil
}
