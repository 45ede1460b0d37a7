package console

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/report"
)

// The longest period that can be picked by dates.
const longestPeriod = 5 * 366 * model.Day

// visit is one signed-in request: who asks, and for which cluster, period and team.
type visit struct {
	ctx   context.Context
	query url.Values
	zone  *time.Location
	// permitted is all that the viewer may see, and source the part of it that is about Team.
	permitted, source access.Source

	// root begins every link, and Path, which is the page's own.
	root, Path string
	Viewer     access.Viewer
	// Admin is set for all who may see every team, and whole clusters.
	Admin bool
	// OwnTeam is set if the viewer may see only one team.
	OwnTeam string
	// Team is the one that the page is about: always OwnTeam, if that is set. Cluster is empty for all.
	Team, Cluster string
	// The period is Month, or else the days From and Through, which are both included.
	Month         model.Month
	From, Through model.Date
	period        model.Interval
	report.Holdings
}

func (c *console) readScope(v *visit, viewer access.Viewer) error {
	about, err := viewer.As(v.query.Get("team"))
	if v.Team, v.Cluster = about.OwnTeam(), v.query.Get("cluster"); err != nil {
		return err
	}
	v.permitted, v.source = viewer.Narrow(c.whole), about.Narrow(c.whole)
	if v.zone, err = c.Config().Location(); err != nil {
		return err
	}
	if v.Holdings, err = v.source.Holdings(v.ctx, v.Cluster); err != nil {
		return err
	}
	if unknown := v.Cluster; unknown != "" && !slices.Contains(v.Clusters, unknown) {
		v.Cluster = ""
		return problem{http.StatusNotFound, fmt.Sprintf("No data has arrived from a cluster named %.140q.", unknown)}
	}
	if err := v.readPeriod(); err != nil {
		v.Month, v.From, v.Through = "", "", ""
		return problem{http.StatusBadRequest, err.Error() + "."}
	}
	return nil
}

// readPeriod defaults to the newest month that has requests.
func (v *visit) readPeriod() (err error) {
	switch month, from, through := v.query.Get("month"), v.query.Get("from"), v.query.Get("through"); {
	case month != "":
		if v.Month, err = model.ParseMonth(month); err != nil {
			return err
		}
	case from != "" || through != "":
		return v.readDays(from, through)
	case len(v.Months) > 0:
		v.Month = v.Months[len(v.Months)-1]
	default:
		v.Month = model.MonthOf(model.MicrosOf(time.Now()), v.zone)
	}
	v.period = v.Month.Interval(v.zone)
	return nil
}

func (v *visit) readDays(from, through string) (err error) {
	if v.From, err = model.ParseDate(from); err != nil {
		return err
	}
	if v.Through, err = model.ParseDate(through); err != nil {
		return err
	}
	v.period = model.Interval{From: v.From.Start(v.zone), To: v.dayAfter(v.Through).Start(v.zone)}
	if length := v.period.To - v.period.From; length <= 0 || length > longestPeriod || v.period.From < model.EarliestTime || v.period.To > model.LatestTime {
		return fmt.Errorf("%s through %s is no period: pick up to five years of this century, with the earlier day first", from, through)
	}
	return nil
}

func (v *visit) dayAfter(day model.Date) model.Date {
	// Whatever daylight saving does, this lands in the next day.
	return model.DateOf(day.Start(v.zone)+model.Day+model.Day/2, v.zone)
}

// PeriodName words the period.
func (v *visit) PeriodName() string {
	switch {
	case v.Month != "":
		return monthName(v.Month)
	case v.From == v.Through:
		return string(v.From)
	}
	return fmt.Sprintf("%s to %s", v.From, v.Through)
}

// MonthHeld reports whether the period is one of the months that have requests.
func (v *visit) MonthHeld() bool { return slices.Contains(v.Months, v.Month) }

// FirstDay is where the period begins.
func (v *visit) FirstDay() model.Date { return model.DateOf(v.period.From, v.zone) }

// LastDay is where the period ends.
func (v *visit) LastDay() model.Date { return model.DateOf(v.period.To-1, v.zone) }

// Clock writes an instant in the configured time zone.
func (v *visit) Clock(at time.Time) string { return at.In(v.zone).Format("2006-01-02 15:04 MST") }

// filter is the visit's cluster and team.
func (v *visit) filter() model.Filter {
	filter := model.Filter{}
	if v.Cluster != "" {
		filter[model.DimCluster] = []string{v.Cluster}
	}
	if v.Team != "" {
		filter[model.DimTeam] = []string{v.Team}
	}
	return filter
}

// clusters lists the one that was picked, or all.
func (v *visit) clusters() []string {
	if v.Cluster != "" {
		return []string{v.Cluster}
	}
	return v.Clusters
}

// scope names the period even if it is the default, so that a link shows the same thing next month.
func (v *visit) scope() url.Values {
	scope := url.Values{}
	for key, value := range map[string]string{"cluster": v.Cluster, "month": string(v.Month), "from": string(v.From), "through": string(v.Through)} {
		if value != "" {
			scope.Set(key, value)
		}
	}
	return scope
}

// Link leads to a page in the same cluster and period. It takes more parameters as keys and values.
func (v *visit) Link(path string, pairs ...string) string {
	return address(v.root+path, v.scope(), pairs)
}

// Here leads to the same page, with some parameters changed.
func (v *visit) Here(pairs ...string) string { return address(v.Path, v.state(), pairs) }

// state is the page's parameters, less its place in a long list.
func (v *visit) state() url.Values {
	state := maps.Clone(v.query)
	for _, key := range []string{"page", "before", "cluster", "month", "from", "through"} {
		state.Del(key)
	}
	maps.Copy(state, v.scope())
	return state
}

// Carried lists the parameters that a form must repeat to stay on the page, apart from those that it sets.
func (v *visit) Carried(except ...string) url.Values {
	state := v.state()
	for _, key := range except {
		state.Del(key)
	}
	return state
}

// address drops a parameter that is set to the empty text.
func address(path string, values url.Values, pairs []string) string {
	for pair := range slices.Chunk(pairs, 2) {
		if values.Set(pair[0], pair[1]); pair[1] == "" {
			values.Del(pair[0])
		}
	}
	return (&url.URL{Path: path, RawQuery: values.Encode()}).String()
}
