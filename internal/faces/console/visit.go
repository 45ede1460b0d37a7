package console

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/report"
)

// visit is one signed-in request: who asks, and for which cluster, period and team.
type visit struct {
	ctx    context.Context
	query  url.Values
	config *model.Config
	zone   *time.Location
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
	period
	// Compare names what costs are compared with. It is empty for the period before.
	Compare    string
	comparison *model.Comparison
	// Mistake says what was wrong with the period that was asked for. The page then shows another.
	Mistake string
	report.Holdings
}

func (c *console) readScope(v *visit, viewer access.Viewer) error {
	about, err := viewer.As(v.query.Get("team"))
	if v.Team, v.Cluster = about.OwnTeam(), v.query.Get("cluster"); err != nil {
		return err
	}
	v.permitted, v.source, v.config = viewer.Narrow(c.whole), about.Narrow(c.whole), c.Config()
	if v.zone, err = v.config.Location(); err != nil {
		return err
	}
	if v.Holdings, err = v.source.Holdings(v.ctx, v.Cluster); err != nil {
		return err
	}
	v.readPeriod()
	v.readComparison()
	return nil
}

// Clock writes an instant in the configured time zone.
func (v *visit) Clock(at time.Time) string { return at.In(v.zone).Format("2006-01-02 15:04 MST") }

// Day writes an instant's date in the configured time zone.
func (v *visit) Day(at model.Micros) string { return at.Time().In(v.zone).Format("Jan 2, 2006") }

// Span writes a stretch of minutes.
func (v *visit) Span(period model.Interval) string {
	return period.From.Time().In(v.zone).Format("Jan 2, 15:04:05") + " to " + period.To.Time().In(v.zone).Format("15:04:05 MST")
}

// Filtered reports whether the viewer has chosen Team, and could see more.
func (v *visit) Filtered() bool { return v.Team != v.OwnTeam }

// ClusterHeld reports whether Cluster is empty, or one that has sent data.
func (v *visit) ClusterHeld() bool { return v.Cluster == "" || slices.Contains(v.Clusters, v.Cluster) }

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

// ManyClusters reports whether the page covers several.
func (v *visit) ManyClusters() bool { return v.Cluster == "" && len(v.Clusters) > 1 }

// scope lasts from page to page. It names the period even if it is the default, so that a link shows the same thing next month.
func (v *visit) scope() url.Values {
	scope := url.Values{}
	for key, value := range map[string]string{"cluster": v.Cluster, "month": v.Named, "from": string(v.From), "through": string(v.Through)} {
		if value != "" {
			scope.Set(key, value)
		}
	}
	if v.Filtered() {
		scope.Set("team", v.Team)
	}
	return scope
}

// Link leads to a page in the same cluster, period and team. It takes more parameters as keys and values.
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
