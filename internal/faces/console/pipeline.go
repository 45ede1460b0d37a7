package console

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/diagnose"
)

const (
	// An apiserver holds a batch back for 30 s at most, and is never idle. Its newest request is known to the minute.
	liveWithin = 3 * model.Minute
	// A log that is pulled from a provider may be this far behind.
	lateWithin = 20 * model.Minute

	clusterCards = 6
	shownRejects = 20
)

// flow is how a cluster's requests are arriving, the worst first.
type flow int

const (
	silent flow = iota
	neverHeard
	late
	receiving
	flows
)

func (f flow) String() string {
	return [...]string{"silent", "nothing received", "late", "receiving"}[f]
}

// Class is of the style sheet.
func (f flow) Class() string { return [...]string{"poor", "poor", "fair", "good"}[f] }

func flowOf(r *model.Receipts, now model.Micros) flow {
	switch {
	case r.Newest == 0:
		return neverHeard
	case now-r.Newest < liveWithin:
		return receiving
	case now-r.Newest < lateWithin:
		return late
	}
	return silent
}

type pipelineView struct {
	Now                model.Micros
	Counts             []flowCount
	Clusters           []clusterView
	Pager, SourcePager pager
	Strays             []model.RefusedPosts
	Sources            []model.SourceStatus
	Queues             []model.Progress
	Rejects            []model.StoredReject
	Rejected           int64
}

type flowCount struct {
	Flow  flow
	Count int
}

type clusterView struct {
	model.Receipts
	Flow          flow
	Status        diagnose.ClusterStatus
	Age, Coverage string
	Warnings      []string
	// Chart is nil if the last hour has no requests.
	Chart *chart
}

func (c *console) pipeline(v *visit) (answer, error) {
	clusters, err := v.permitted.WholeClusters()
	if err != nil {
		return nil, err
	}
	var senders []string
	if c.Senders != nil {
		if senders, err = c.Senders(); err != nil {
			return nil, err
		}
	}
	arrivals, err := clusters.Arrivals(v.ctx, senders)
	if err != nil {
		return nil, err
	}
	view := newPipelineView(v, &arrivals)
	var group errgroup.Group
	for i := range view.Clusters {
		group.Go(func() error { return view.Clusters[i].describe(v, clusters, view.Now) })
	}
	group.Go(func() error { return view.addTransport(v, clusters) })
	return page{template: "pipeline", title: "Pipeline", view: view}, group.Wait()
}

// newPipelineView has a page of the clusters, those in trouble first.
func newPipelineView(v *visit, arrivals *diagnose.Arrivals) *pipelineView {
	view, filter := &pipelineView{Now: arrivals.At}, v.filter()
	var counts [flows]int
	for _, receipts := range arrivals.Clusters {
		if filter.Keeps(model.DimCluster, receipts.Cluster) {
			shown := clusterView{Receipts: receipts, Flow: flowOf(&receipts, view.Now)}
			view.Clusters = append(view.Clusters, shown)
			counts[shown.Flow]++
		}
	}
	if len(view.Clusters) > 1 {
		for f, count := range counts {
			view.Counts = append(view.Counts, flowCount{flow(f), count})
		}
	}
	slices.SortStableFunc(view.Clusters, func(a, b clusterView) int {
		return cmp.Or(cmp.Compare(a.Flow, b.Flow), cmp.Compare(len(b.Refused), len(a.Refused)), cmp.Compare(b.Rejected, a.Rejected))
	})
	view.Clusters, view.Pager = paginateBy(v, "page", clusterCards, view.Clusters)
	for _, stray := range arrivals.Strays {
		if filter.Keeps(model.DimCluster, stray.Cluster) && len(view.Strays) < shownRejects {
			view.Strays = append(view.Strays, stray)
		}
	}
	return view
}

func (view *pipelineView) addTransport(v *visit, clusters *access.Clusters) (err error) {
	sources, err := clusters.Sources(v.ctx)
	if err != nil {
		return err
	}
	// Those that are furthest behind come first.
	slices.SortStableFunc(sources, func(a, b model.SourceStatus) int { return cmp.Compare(a.ReadTo, b.ReadTo) })
	view.Sources, view.SourcePager = paginateBy(v, "sources", shownRejects, sources)
	if view.Queues, err = clusters.Queues(v.ctx); err != nil {
		return err
	}
	if view.Rejects, err = clusters.Rejects(v.ctx, v.Cluster, shownRejects); err != nil {
		return err
	}
	counts, err := clusters.RejectCounts(v.ctx)
	for _, count := range counts {
		if count.Cluster == "" || v.filter().Keeps(model.DimCluster, count.Cluster) {
			view.Rejected += count.Unreadable + count.Expired
		}
	}
	return err
}

func (view *clusterView) describe(v *visit, clusters *access.Clusters, now model.Micros) (err error) {
	if view.Flow == neverHeard {
		return nil
	}
	if view.Status, err = clusters.Status(v.ctx, view.Cluster); err != nil {
		return err
	}
	// A sealed month has no requests left, and then only their hour is known.
	view.Newest = cmp.Or(view.Status.To, view.Newest)
	view.Age = length(view.Newest, now)
	if len(view.Status.Minutes) > 0 {
		view.Chart = arrivalsChart(view.Status.Minutes, now, v.zone)
	}
	coverage, err := clusters.Coverage(v.ctx, view.Cluster, model.Interval{From: (view.Newest - model.Day).Floor(model.Hour), To: view.Newest})
	if held := coverage.Percent(); held != nil {
		view.Coverage = fmt.Sprintf("%s of the newest day's audited requests", model.Measure{Value: *held, Unit: model.InPercent})
	}
	view.Warnings = coverage.Warnings()
	return err
}

// arrivalsChart ends now, so that a silence shows as one.
func arrivalsChart(minutes []model.Moment, now model.Micros, zone *time.Location) *chart {
	c := &chart{Title: "Requests per minute, in the last hour", Series: []chartSeries{{"requests", "c0"}}}
	for at := now.Floor(model.Minute) - model.Hour + model.Minute; at <= now; at += model.Minute {
		clock := at.Time().In(zone).Format("15:04")
		column := chartColumn{Name: clock, Label: clock}
		if i := slices.IndexFunc(minutes, func(m model.Moment) bool { return m.At == at }); i >= 0 {
			column.values = []float64{float64(minutes[i].Requests)}
		}
		c.Columns = append(c.Columns, column)
	}
	whole := func(requests float64) string { return comma(int64(requests)) }
	c.least = 5
	c.layOut(whole, whole)
	return c
}
