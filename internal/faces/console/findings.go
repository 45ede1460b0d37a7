package console

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/advise"
)

const (
	mutedTab     = "muted"
	windowsNamed = 5
	// Each cluster is judged by queries of its own, so a larger fleet would keep its reader waiting.
	mostClustersJudged = 10
)

type findingsView struct {
	// Windows are the first few, of so many Judged.
	Windows []model.Extent
	Judged  int
	Kinds   []kindTab
	Rows    []findingRow
	Pager   pager
	Search  string
	// Whole links to a longer look, if a busy cluster's was shortened.
	Whole string
	// Recorded is set if the findings are those of the hourly reviews.
	Recorded bool
}

type kindTab struct {
	tab
	Count int
}

type findingRow struct {
	model.Finding
	// Costs and Calls are links. The second may be empty.
	Costs, Calls string
	FlowSchema   *snippet
}

// snippet is a file to copy or download.
type snippet struct{ Text, Link string }

func findings(v *visit) (answer, error) {
	found, err := v.findings()
	if err != nil {
		return nil, err
	}
	view := findingsView{Windows: found.Windows[:min(len(found.Windows), windowsNamed)], Judged: len(found.Windows), Search: v.query.Get("q")}
	if view.Recorded = v.readsRecords(); found.Shortened || view.Recorded {
		view.Whole = v.Here("judge", "all")
	}
	unasked := func(f model.Finding) bool { return !findingMatches(view.Search, &f) }
	rows, muted := slices.DeleteFunc(slices.Clone(found.Rows), unasked), slices.DeleteFunc(slices.Clone(found.Muted), unasked)
	kind, byTab := v.query.Get("kind"), map[string][]model.Finding{"": rows, mutedTab: muted}
	for _, f := range rows {
		byTab[string(f.Kind)] = append(byTab[string(f.Kind)], f)
	}
	view.Kinds = []kindTab{{tab{"all", v.Here("kind", ""), kind == ""}, len(rows)}}
	for _, k := range append(model.FindingKinds(), mutedTab) {
		if count := len(byTab[string(k)]); count > 0 {
			view.Kinds = append(view.Kinds, kindTab{tab{string(k), v.Here("kind", string(k)), string(k) == kind}, count})
		}
	}
	rows, view.Pager = paginate(v, byTab[kind])
	for _, f := range rows {
		row := newFindingRow(v, f)
		manifests, err := flowControlOf(found.Rows, f.Cluster, throttledName(&f))
		if err != nil {
			return nil, err
		}
		if f.Noisy && len(manifests) > 0 {
			link := v.Link("/findings/flowcontrol.yaml", "in", f.Cluster, "judge", v.query.Get("judge"), "user", throttledName(&f))
			row.FlowSchema = &snippet{string(manifests), link}
		}
		view.Rows = append(view.Rows, row)
	}
	return page{template: "findings", title: "Findings", view: view}, nil
}

// findings judges the whole period, as the command does, unless a cluster is too busy for that to be quick.
func (v *visit) findings() (model.Findings, error) {
	if v.readsRecords() {
		return v.recordedFindings()
	}
	query := model.FindingsQuery{Cluster: v.Cluster, Period: v.interval}
	if v.query.Get("judge") != "all" {
		query.Window, query.Requests, query.Reach = model.DefaultFindingsWindow, model.DefaultFindingsRequests, model.QuickFindingsRequests
	}
	return v.source.Findings(v.ctx, query)
}

func (v *visit) readsRecords() bool {
	return v.Cluster == "" && len(v.Clusters) > mostClustersJudged && v.query.Get("judge") != "all"
}

func (v *visit) recordedFindings() (found model.Findings, err error) {
	history, err := v.source.FindingHistory(v.ctx, model.HistoryQuery{Period: v.interval})
	for _, record := range history.Rows {
		if record.Muted != "" {
			found.Muted = append(found.Muted, record.Finding)
		} else {
			found.Rows = append(found.Rows, record.Finding)
		}
	}
	advise.RankFindings(found.Rows)
	return found, err
}

// findingMatches looks at all that a finding's card shows, but for the advice, which is the same for its whole kind.
func findingMatches(search string, f *model.Finding) bool {
	return matches(search, append([]string{
		f.ID(), string(f.Kind), f.Title, f.Evidence, f.Cluster, f.User, f.Impersonated, f.Component, f.Client, f.Namespace, f.Verb, f.Resource,
	}, f.Teams...)...)
}

func newFindingRow(v *visit, f model.Finding) findingRow {
	place := []string{"cluster", f.Cluster, "namespace", f.Namespace, "component", f.Component}
	row := findingRow{Finding: f, Costs: v.Link("/", place...)}
	row.Teams = slices.DeleteFunc(slices.Clone(f.Teams), isBucket)
	if f.Verb != "" {
		row.Calls = v.Link("/requests", append(place, "verb", f.Verb, "resource", f.Resource)...)
	}
	return row
}

func throttledName(f *model.Finding) string { return cmp.Or(f.Impersonated, f.User) }

// flowControlOf contains all that one caller does wrong in one cluster, or in any for none.
func flowControlOf(found []model.Finding, cluster, user string) ([]byte, error) {
	var own []model.Finding
	for i := range found {
		if f := &found[i]; throttledName(f) == user && (cluster == "" || f.Cluster == cluster) {
			own = append(own, *f)
		}
	}
	return advise.FlowControl(own)
}

func flowControl(v *visit) (answer, error) {
	found, err := v.findings()
	if err != nil {
		return nil, err
	}
	return flowControlFile(flowControlOf(found.Rows, v.query.Get("in"), v.query.Get("user")))
}

func flowControlFile(manifests []byte, err error) (answer, error) {
	if err == nil && len(manifests) == 0 {
		err = problem{http.StatusNotFound, "That caller does nothing that throttling would help."}
	}
	return file{name: "flowcontrol.yaml", contentType: "application/yaml", content: manifests}, err
}

type historyView struct {
	Rows   []historyRow
	Pager  pager
	Search string
}

type historyRow struct {
	findingRow
	Fixed bool
}

func findingHistory(v *visit) (answer, error) {
	history, err := v.source.FindingHistory(v.ctx, model.HistoryQuery{Cluster: v.Cluster, Period: v.interval})
	view := historyView{Search: v.query.Get("q")}
	var records []model.FindingRecord
	records, view.Pager = paginate(v, slices.DeleteFunc(slices.Clone(history.Rows), func(r model.FindingRecord) bool { return !findingMatches(view.Search, &r.Finding) }))
	for _, record := range records {
		view.Rows = append(view.Rows, historyRow{newFindingRow(v, record.Finding), record.Fixed})
	}
	return page{template: "history", title: "History of findings", view: view}, err
}
