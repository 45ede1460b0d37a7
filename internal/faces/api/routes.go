package api

import (
	"github.com/kubetoll/kubetoll/internal/faces/ask"
	"github.com/kubetoll/kubetoll/internal/faces/view"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/report"
)

// routes is the whole API. A route that is named like a command asks that command's question.
func routes() []route {
	return []route{
		asking(&ask.Report{}, "report", "Who pays what", pagedBy(func(r *model.Report) *[]model.ReportRow { return &r.Rows })),
		asking(&ask.Explain{}, "explain", "How a team's, namespace's or user's cost came about"),
		asking(&ask.Handovers{}, "handovers", "When namespaces changed teams, oldest first", pagedList[model.Handover]()),
		asking(&ask.Findings{}, "findings", "What callers should change, and what that would save",
			pagedBy(func(f *model.Findings) *[]model.Finding { return &f.Rows })),
		asking(&ask.Health{}, "health", "A control plane's score, and who loaded it during each breach"),
		asking(&ask.FleetHealth{}, "health/fleet", "Every cluster's score at its last scrape", pagedBy(func(f *model.FleetHealth) *[]model.ClusterHealth { return &f.Rows })),
		asking(&ask.FindingHistory{}, "findings/history", "When each finding was first and last seen, and what fixing it saved",
			pagedBy(func(h *model.FindingHistory) *[]model.FindingRecord { return &h.Rows })),
		asking(&ask.Top{}, "top", "Who is loading the apiserver now"),
		asking(&ask.Budgets{}, "budgets", "Each team's cost and forecast against its budget", pagedBy(func(b *model.Budgets) *[]model.Budget { return &b.Rows })),
		asking(&ask.Size{}, "size", "Resources for a control plane, and each team's part"),
		asking(&ask.Statements{}, "statements", "The closed statements, or a month's by team",
			alsoLike(ask.Posted{Chargeback: &model.Chargeback{}}), pagedBy(func(p *ask.Posted) *[]model.ListedStatement { return &p.Listed })),
		asking(&ask.Export{}, "export", "A month as a file for finance"),
		asking(&ask.Adjustments{}, "adjustments", "Transfers between teams", pagedList[model.BookedAdjustment]()),
		asking(&ask.Requests{}, "requests", "The requests behind a row of a report, newest first", pagedByItself(func(p *report.RequestPage) (int64, int64) {
			return p.Count, int64(p.Older)
		})),
		asking(&ask.Pipeline{}, "pipeline", "How each cluster's requests are arriving", pagedBy(func(p *view.Pipeline) *[]model.Receipts { return &p.Clusters })),
		asking(&ask.Coverage{}, "coverage", "How many of a cluster's audited requests are held"),
		asking(&ask.Config{}, "config/show", "A stored configuration"),
		asking(&ask.ConfigHistory{}, "config/history", "The stored configurations, and the keys that each changed", pagedList[model.ConfigVersion]()),
		asking(&ask.Bills{}, "bills", "Each month's bill, and where it came from", pagedList[model.ListedBill]()),
		asking(&ask.Rejects{}, "rejects", "Input that could not be read"),
		asking(&ask.UsageDays{}, "usage/days", "The days that have usage, each with a version that changes when its usage may have", pagedList[model.UsageVersion]()),
		asking(&ask.Usage{}, "usage", "One cluster's hourly usage of one day, as Parquet"),
		asking(&ask.Metrics{}, "metrics", "The running month, for Prometheus", kept[view.Metrics]),
		asking(&ask.Holdings{}, "clusters", "The clusters and months that have requests"),
		asking(&ask.Me{}, "me", "Whom the token or session stands for"),
	}
}

// Parameters lists each route's, by its name.
func Parameters() map[string][]string {
	all := map[string][]string{}
	for _, r := range routes() {
		all[r.name] = r.parameters().names()
	}
	return all
}
