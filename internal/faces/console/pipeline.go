package console

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/diagnose"
)

const (
	// An apiserver holds a batch back for 30 s at most, and is never idle.
	liveWithin   = 2 * model.Minute
	shownRejects = 20
)

type pipelineView struct {
	Clusters []clusterView
	Queues   []model.Progress
	Rejects  []model.StoredReject
	Rejected int64
}

type clusterView struct {
	diagnose.ClusterStatus
	Live          bool
	Age, Coverage string
	Warnings      []string
	Chart         *chart
}

func (c *console) pipeline(v *visit) (answer, error) {
	clusters, err := v.permitted.WholeClusters()
	if err != nil {
		return nil, err
	}
	var view pipelineView
	for _, cluster := range v.clusters() {
		shown, err := describeCluster(v.ctx, clusters, cluster, v.zone)
		if err != nil {
			return nil, err
		}
		view.Clusters = append(view.Clusters, shown)
	}
	if view.Queues, err = clusters.Queues(v.ctx); err != nil {
		return nil, err
	}
	if view.Rejects, err = clusters.Rejects(v.ctx, v.Cluster, shownRejects); err != nil {
		return nil, err
	}
	counts, err := clusters.RejectCounts(v.ctx)
	for _, count := range counts {
		if v.filter().Keeps(model.DimCluster, count.Cluster) {
			view.Rejected += count.Unreadable + count.Expired
		}
	}
	return page{template: "pipeline", title: "Pipeline", view: view}, err
}

func describeCluster(ctx context.Context, clusters *access.Clusters, cluster string, zone *time.Location) (view clusterView, err error) {
	if view.ClusterStatus, err = clusters.Status(ctx, cluster); err != nil || len(view.Minutes) == 0 {
		return view, err
	}
	if now := model.MicrosOf(time.Now()); now > view.To-liveWithin {
		view.Live, view.Age = now-view.To < liveWithin, length(view.To, max(now, view.To))
	}
	view.Chart = arrivalsChart(view.Minutes, zone)
	coverage, err := clusters.Coverage(ctx, cluster, model.Interval{From: (view.To - model.Day).Floor(model.Hour)})
	if held := coverage.Percent(); held != nil {
		view.Coverage = fmt.Sprintf("%s of the newest day's audited requests", model.Measure{Value: *held, Unit: model.InPercent})
	}
	view.Warnings = coverage.Warnings()
	return view, err
}

func arrivalsChart(arrivals []model.Moment, zone *time.Location) *chart {
	c := &chart{Title: "Requests per minute, in the newest hour", Series: []chartSeries{{"requests", "c0"}}}
	last := arrivals[len(arrivals)-1].At
	for at := last - model.Hour + model.Minute; at <= last; at += model.Minute {
		clock := at.Time().In(zone).Format("15:04")
		column := chartColumn{Name: clock, Label: clock}
		if i := slices.IndexFunc(arrivals, func(m model.Moment) bool { return m.At == at }); i >= 0 {
			column.values = []float64{float64(arrivals[i].Requests)}
		}
		c.Columns = append(c.Columns, column)
	}
	whole := func(requests float64) string { return comma(int64(requests)) }
	c.least = 5
	c.layOut(whole, whole)
	return c
}
