package console

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	healthColumns = 96
	goodScore     = 90
	fairScore     = 70
	unknownGrade  = "unknown"
	fleetRows     = 15
)

type healthView struct {
	// Fleet is empty for one cluster. Health is then that cluster's, and otherwise the worst one's.
	Fleet        []fleetRow
	Grades       []gradeCount
	Health       model.Health
	Score, Grade string
	// Chart is nil if there is no score.
	Chart             *chart
	Breaches          []breachRow
	Pager, FleetPager pager
}

type fleetRow struct {
	model.ClusterHealth
	// Text is empty without a score.
	Text, Grade, Link string
}

type gradeCount struct {
	Grade, Meaning string
	Count          int
}

type breachRow struct {
	model.Breach
	// Live links to the callers of its worst minutes.
	Live string
}

func health(v *visit) (answer, error) {
	clusters, err := v.permitted.WholeClusters()
	if err != nil {
		return nil, err
	}
	view := healthView{Health: model.Health{Cluster: v.Cluster}}
	if v.Cluster == "" {
		fleet, err := clusters.FleetHealth(v.ctx, v.interval)
		if err != nil {
			return nil, err
		}
		view.survey(v, fleet.Rows)
	}
	if view.Health.Cluster != "" {
		if view.Health, err = clusters.Health(v.ctx, view.Health.Cluster, v.interval); err != nil {
			return nil, err
		}
	}
	if score := view.Health.Score; score != nil && len(view.Health.History) > 0 {
		view.Score, view.Grade, view.Chart = model.ScoreText(*score), grade(*score), scoreChart(view.Health.History, v.zone)
	}
	var breaches []model.Breach
	breaches, view.Pager = paginate(v, view.Health.Breaches)
	for _, breach := range breaches {
		until := breach.WorstAt.UTC().Add(time.Minute).Format(time.RFC3339)
		view.Breaches = append(view.Breaches, breachRow{breach, v.Link("/live", "cluster", view.Health.Cluster, "team", "", "until", until)})
	}
	return page{template: "health", title: "Health", view: view}, nil
}

// survey lists the clusters, and picks the worst that has a score.
func (view *healthView) survey(v *visit, clusters []model.ClusterHealth) {
	counts := map[string]int{}
	var rows []fleetRow
	for _, cluster := range clusters {
		row := fleetRow{ClusterHealth: cluster, Grade: unknownGrade, Link: v.Here("cluster", cluster.Cluster, "fleet", "")}
		if cluster.Score != nil {
			row.Text, row.Grade = model.ScoreText(*cluster.Score), grade(*cluster.Score)
			view.Health.Cluster = cmp.Or(view.Health.Cluster, cluster.Cluster)
		}
		rows = append(rows, row)
		counts[row.Grade]++
	}
	if len(rows) > 1 {
		view.Fleet, view.FleetPager = paginateBy(v, "fleet", fleetRows, rows)
		view.Grades = []gradeCount{
			{"poor", fmt.Sprint("scoring under ", fairScore), counts["poor"]}, {"fair", fmt.Sprint("under ", goodScore), counts["fair"]},
			{"good", fmt.Sprint(goodScore, " or more"), counts["good"]}, {unknownGrade, "without metrics", counts[unknownGrade]},
		}
	}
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
