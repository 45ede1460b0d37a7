package console

import (
	"slices"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	healthColumns = 96
	goodScore     = 90
	fairScore     = 70
)

type clusterPeriod struct {
	Cluster string
	Period  model.Interval
}

// oneCluster picks the first cluster for the pages that cannot sum several, and links to the others.
func (v *visit) oneCluster() (picked clusterPeriod, tabs []tab) {
	clusters := v.clusters()
	for i, cluster := range clusters {
		tabs = append(tabs, tab{cluster, v.Here("cluster", cluster), i == 0})
	}
	if len(clusters) > 0 {
		picked = clusterPeriod{clusters[0], v.period}
	}
	return picked, tabs
}

type healthView struct {
	Health       model.Health
	Tabs         []tab
	Score, Grade string
	// Chart is nil if there is no score.
	Chart    *chart
	Breaches []model.Breach
	Pager    pager
}

func (c *console) health(v *visit) (answer, error) {
	clusters, err := v.permitted.WholeClusters()
	if err != nil {
		return nil, err
	}
	picked, tabs := v.oneCluster()
	view := healthView{Tabs: tabs}
	if picked.Cluster != "" {
		view.Health, err = clusters.Health(v.ctx, picked.Cluster, picked.Period)
	}
	if score := view.Health.Score; score != nil && len(view.Health.History) > 0 {
		view.Score, view.Grade, view.Chart = model.ScoreText(*score), grade(*score), scoreChart(view.Health.History, v.zone)
	}
	view.Breaches, view.Pager = paginate(v, view.Health.Breaches)
	return page{template: "health", title: "Health", view: view}, err
}

func grade(score float64) string {
	switch {
	case score >= goodScore:
		return "good"
	case score >= fairScore:
		return "fair"
	}
	return "poor"
}

// scoreChart shows the lowest score of each stretch of time, so that a short breach stays visible in a month.
func scoreChart(history []model.HealthPoint, zone *time.Location) *chart {
	first, span := history[0].At, history[len(history)-1].At.Sub(history[0].At)
	c := &chart{Title: "Lowest score over time", Columns: make([]chartColumn, min(healthColumns, len(history)))}
	for _, name := range []string{"good", "fair", "poor"} {
		c.Series = append(c.Series, chartSeries{name, name})
	}
	step := max(span/time.Duration(max(len(c.Columns)-1, 1)), time.Second)
	layout := "15:04"
	if span > 48*time.Hour {
		layout = "Jan 2"
	} else if span < 15*time.Minute {
		layout = time.TimeOnly
	}
	for i := range c.Columns {
		at := first.Add(time.Duration(i) * step).In(zone)
		c.Columns[i] = chartColumn{Name: at.Format("Jan 2, 15:04:05"), Label: at.Format(layout)}
	}
	for _, point := range history {
		column := &c.Columns[min(int((point.At.Sub(first)+step/2)/step), len(c.Columns)-1)]
		if column.values == nil || point.Score < sum(column.values) {
			column.values = make([]float64, len(c.Series))
			// A score of zero still gets a sliver, which tells it from a gap in the scrapes.
			column.values[slices.IndexFunc(c.Series, func(s chartSeries) bool { return s.Name == grade(point.Score) })] = max(point.Score, 0.9)
		}
	}
	c.least = 100
	c.layOut(model.ScoreText, model.ScoreText)
	return c
}
