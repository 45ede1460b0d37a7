package console

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/advise"
)

const (
	usualLiveMinutes = int(model.DefaultTopPeriod / model.Minute)
	rolesNamed       = 5
)

type liveView struct {
	model.Top
	Windows, Orders []tab
	Chart           *chart
	Shown           []liveRow
	Causes, Victims []liveRow
	// Refused is the part of all requests that got 429.
	Refused float64
	// Follows is set unless the link names an end.
	Follows bool
	// Toggle pauses it, or goes on.
	Toggle string
	Search string
	Pager  pager
}

type liveRow struct {
	model.TopRow
	Link, Spark, Call, Color string
}

// topQuery reads the last `minutes`, which end at `until` or else now.
func (v *visit) topQuery() (query model.TopQuery, minutes int) {
	query = model.TopQuery{Filter: v.filter(), By: model.TopOrder(v.query.Get("rank"))}
	if !slices.Contains(model.TopOrders(), query.By) {
		query.By = model.ByCPU
	}
	minutes, _ = strconv.Atoi(v.query.Get("minutes"))
	if minutes < 1 || minutes > int(model.LongestTopPeriod/model.Minute) {
		minutes = usualLiveMinutes
	}
	until, err := time.Parse(time.RFC3339, v.query.Get("until"))
	end := now().Floor(model.Second)
	if err == nil {
		end = min(max(model.MicrosOf(until), model.EarliestTime+model.LongestTopPeriod), end)
	}
	// Without a period, a store that has no recent requests shows its newest.
	if err == nil || minutes != usualLiveMinutes {
		query.Period = model.Interval{From: end - model.Micros(minutes)*model.Minute, To: end}
	}
	return query, minutes
}

func live(v *visit) (_ answer, err error) {
	query, minutes := v.topQuery()
	view := liveView{Search: v.query.Get("q"), Follows: !v.query.Has("until")}
	if view.Top, err = v.source.Top(v.ctx, query); err != nil {
		return nil, err
	}
	// A window over old requests stays on them.
	until := v.query.Get("until")
	if !view.Live && view.Period.To != 0 {
		until = view.Period.To.Time().Format(time.RFC3339)
	}
	if view.Toggle = v.Here("until", ""); view.Follows {
		view.Toggle = v.Here("until", view.Period.To.Time().Format(time.RFC3339))
	}
	for _, choice := range []int{1, usualLiveMinutes, 15, 60} {
		view.Windows = append(view.Windows, tab{fmt.Sprint(choice, " min"), v.Here("minutes", strconv.Itoa(choice), "until", until), choice == minutes})
	}
	for _, order := range model.TopOrders() {
		view.Orders = append(view.Orders, tab{"By " + orderName(order), v.Here("rank", string(order)), order == query.By})
	}
	view.Refused = float64(view.Total.Throttled) / float64(max(view.Total.Requests, 1))
	rows := make([]liveRow, len(view.Rows))
	for i, row := range view.Rows {
		rows[i] = newLiveRow(v, &view.Top, row)
		if rows[i].Color = otherColor; i < chartColors {
			rows[i].Color = "c" + strconv.Itoa(i)
		}
		switch row.Role {
		case model.ThrottleCause:
			view.Causes = append(view.Causes, rows[i])
		case model.ThrottleVictim:
			view.Victims = append(view.Victims, rows[i])
		}
	}
	slices.SortStableFunc(view.Victims, func(a, b liveRow) int { return cmp.Compare(b.Throttled, a.Throttled) })
	view.Causes, view.Victims = view.Causes[:min(len(view.Causes), rolesNamed)], view.Victims[:min(len(view.Victims), rolesNamed)]
	view.Chart = liveChart(&view.Top, rows, v.zone)
	view.Shown, view.Pager = paginate(v, slices.DeleteFunc(rows, func(row liveRow) bool {
		return !matches(view.Search, append([]string{row.User, row.Cluster, row.Call}, row.Teams...)...)
	}))
	return page{template: "live", title: "Live", view: view}, nil
}

func orderName(order model.TopOrder) string {
	return cmp.Or(map[model.TopOrder]string{model.ByCPU: "CPU", model.ByThrottled: "429s"}[order], string(order))
}

// newLiveRow links to the caller in this very period, so that what is opened is what was seen.
func newLiveRow(v *visit, top *model.Top, row model.TopRow) liveRow {
	trend := make([]float64, len(row.Trend))
	for i, load := range row.Trend {
		trend[i] = float64(load.Of(top.By))
	}
	row.Teams = slices.DeleteFunc(slices.Clone(row.Teams), func(team string) bool { return team == model.Unassigned })
	return liveRow{
		TopRow: row, Call: row.Heaviest.Title(), Spark: sparkline(trend, slices.Max(append(trend, 0))),
		Link: v.callerLink("/live/caller", top, &row),
	}
}

func (v *visit) callerLink(path string, top *model.Top, row *model.TopRow) string {
	return v.Link(path, "in", row.Cluster, "user", row.User, "minutes", v.query.Get("minutes"), "rank", v.query.Get("rank"),
		"until", top.Period.To.Time().Format(time.RFC3339))
}

// liveChart stacks the first rows, and the rest of the total above them. It is nil if there are none.
func liveChart(top *model.Top, rows []liveRow, zone *time.Location) *chart {
	if len(rows) == 0 {
		return nil
	}
	perSecond, first := float64(model.Second)/float64(top.Step), rows[:min(len(rows), chartColors)]
	value := func(rate float64) string { return model.Measure{Value: rate, Unit: model.InPerSecond}.String() }
	c := &chart{Title: map[model.TopOrder]string{
		model.ByCPU: "Cores in use", model.ByRequests: "Requests a second", model.ByBytes: "Bytes a second", model.ByThrottled: "429s a second",
	}[top.By]}
	switch top.By {
	case model.ByCPU:
		value = func(micros float64) string { return humanize.FtoaWithDigits(micros/1e6+1e-9, 3) }
	case model.ByBytes:
		value = func(rate float64) string { return model.Measure{Value: math.Round(rate), Unit: model.InBytes}.String() }
	}
	for _, row := range first {
		c.Series = append(c.Series, chartSeries{cmp.Or(row.Component, row.User), row.Color})
	}
	if len(rows) > len(first) {
		c.Series = append(c.Series, chartSeries{"other", otherColor})
	}
	for step, total := range top.Trend {
		at := (top.Period.From + model.Micros(step)*top.Step).Time().In(zone)
		column, rest := chartColumn{Name: at.Format(time.TimeOnly), Label: at.Format(time.TimeOnly)}, total.Of(top.By)
		for _, row := range first {
			own := row.Trend[step].Of(top.By)
			column.values, rest = append(column.values, float64(own)*perSecond), rest-own
		}
		column.values = append(column.values, float64(rest)*perSecond)[:len(c.Series)]
		c.Columns = append(c.Columns, column)
	}
	c.layOut(value, value)
	return c
}

type callerView struct {
	liveRow
	Period     model.Interval
	Chart      *chart
	Back       string
	FlowSchema *snippet
}

// topCaller goes through the list, so it can show nothing that the list would hide.
func (v *visit) topCaller() (*model.Top, *model.TopRow, error) {
	query, _ := v.topQuery()
	top, err := v.source.Top(v.ctx, query)
	if err != nil {
		return nil, nil, err
	}
	for i, row := range top.Rows {
		if row.User == v.query.Get("user") && row.Cluster == v.query.Get("in") {
			return &top, &top.Rows[i], nil
		}
	}
	return nil, nil, problem{http.StatusNotFound, "That caller made no request in those minutes."}
}

func liveCaller(v *visit) (answer, error) {
	top, row, err := v.topCaller()
	if err != nil {
		return nil, err
	}
	view := callerView{liveRow: newLiveRow(v, top, *row), Period: top.Period}
	view.Color, view.Back = "c0", v.Link("/live", "minutes", v.query.Get("minutes"), "rank", v.query.Get("rank"))
	alone := *top
	alone.Trend = row.Trend
	view.Chart = liveChart(&alone, []liveRow{view.liveRow}, v.zone)
	manifests, err := advise.FlowControl([]model.Finding{row.Finding()})
	if len(manifests) > 0 {
		view.FlowSchema = &snippet{string(manifests), v.callerLink("/live/flowcontrol.yaml", top, row)}
	}
	return page{template: "caller", title: row.User, view: view}, err
}

func liveFlowControl(v *visit) (answer, error) {
	_, row, err := v.topCaller()
	if err != nil {
		return nil, err
	}
	return flowControlFile(advise.FlowControl([]model.Finding{row.Finding()}))
}
