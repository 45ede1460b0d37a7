package console

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/advise"
)

type findingsView struct {
	Currency model.Currency
	Windows  []model.Extent
	Kinds    []kindTab
	Rows     []findingRow
	Pager    pager
	Search   string
	// WholeDay links to a longer look, if a busy cluster's window was shortened.
	WholeDay string
}

type kindTab struct {
	tab
	Count int
}

type findingRow struct {
	model.Finding
	// Costs, Calls and FlowControl are links. The last two may be empty.
	Costs, Calls, FlowControl string
}

func (c *console) findings(v *visit) (answer, error) {
	found, err := c.visibleFindings(v)
	if err != nil {
		return nil, err
	}
	view := findingsView{Currency: found.Currency, Windows: found.Windows, Search: v.query.Get("q")}
	if found.Shortened {
		view.WholeDay = v.Here("window", "day")
	}
	search := strings.ToLower(strings.TrimSpace(view.Search))
	rows := slices.DeleteFunc(found.Rows, func(f model.Finding) bool {
		return !strings.Contains(strings.ToLower(strings.Join(append([]string{f.User, f.Component, f.Namespace}, f.Teams...), " ")), search)
	})
	kind, counts := model.FindingKind(v.query.Get("kind")), map[model.FindingKind]int{}
	for _, f := range rows {
		counts[f.Kind]++
	}
	view.Kinds = []kindTab{{tab{"all", v.Here("kind", ""), kind == ""}, len(rows)}}
	for _, k := range model.FindingKinds() {
		if counts[k] > 0 {
			view.Kinds = append(view.Kinds, kindTab{tab{string(k), v.Here("kind", string(k)), k == kind}, counts[k]})
		}
	}
	rows, view.Pager = paginate(v, slices.DeleteFunc(rows, func(f model.Finding) bool { return kind != "" && f.Kind != kind }))
	for _, f := range rows {
		place := []string{"cluster", f.Cluster, "team", v.Team, "namespace", f.Namespace, "component", f.Component}
		row := findingRow{Finding: f, Costs: v.Link("/", place...)}
		row.Teams = slices.DeleteFunc(slices.Clone(f.Teams), isBucket)
		if f.Verb != "" {
			row.Calls = v.Link("/requests", append(place, "verb", f.Verb, "resource", f.Resource)...)
		}
		if f.Noisy {
			row.FlowControl = v.Link("/findings/flowcontrol.yaml", "cluster", f.Cluster, "window", v.query.Get("window"), "user", cmp.Or(f.Impersonated, f.User))
		}
		view.Rows = append(view.Rows, row)
	}
	return page{template: "findings", title: "Findings", view: view}, nil
}

// visibleFindings returns a copy, which the caller may change.
func (c *console) visibleFindings(v *visit) (model.Findings, error) {
	var all model.Findings
	// One cluster at a time, so that a page for all and a page for one share their answers.
	for _, cluster := range v.clusters() {
		query := model.FindingsQuery{Cluster: cluster, Period: v.period, Window: model.DefaultFindingsWindow}
		if v.query.Get("window") != "day" {
			query.Requests = model.DefaultFindingsRequests
		}
		found, err := v.source.Findings(v.ctx, query)
		if err != nil {
			return all, err
		}
		all.Currency, all.Windows, all.Shortened = found.Currency, append(all.Windows, found.Windows...), all.Shortened || found.Shortened
		all.Rows = append(all.Rows, found.Rows...)
	}
	advise.RankFindings(all.Rows)
	return all, nil
}

func (c *console) flowControl(v *visit) (answer, error) {
	found, err := c.visibleFindings(v)
	if err != nil {
		return nil, err
	}
	manifests, err := advise.FlowControl(slices.DeleteFunc(found.Rows, func(f model.Finding) bool {
		return cmp.Or(f.Impersonated, f.User) != v.query.Get("user")
	}))
	if err == nil && len(manifests) == 0 {
		err = problem{http.StatusNotFound, "That caller has no finding that throttling would help."}
	}
	return file{name: "flowcontrol.yaml", contentType: "application/yaml", content: manifests}, err
}
