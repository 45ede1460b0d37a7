package ask

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/faces/query"
	"github.com/kubetoll/kubetoll/internal/faces/view"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/report"
)

// Explain asks how a team's, namespace's or user's cost came about.
type Explain struct {
	Top    int
	name   string
	period query.Period
	filter func() model.Filter
}

func (q *Explain) Declare(f *Flags) {
	f.Arguments = []Argument{{Name: "name", Usage: "a name to look for among teams, then namespaces, then users, then callers", Value: &q.name}}
	f.Costs(&q.period)
	f.Compare(&q.period)
	f.IntVar(&q.Top, "top", 10, "how many `kinds` of request to show, or 0 for all")
	q.filter = f.Filter(append(model.SubjectDimensions(), model.DimCluster)...)
}

func (q *Explain) Check() error {
	subject := q.filter()
	named := slices.ContainsFunc(model.SubjectDimensions(), func(dimension model.Dimension) bool { return subject[dimension] != nil })
	if named == (q.name != "") {
		return model.Mistakef("say whose cost to explain: give either a name, or --team, --namespace or --user")
	}
	return cmp.Or(q.period.Check(), CheckTop(q.Top, ""))
}

func (q *Explain) Answer(ctx context.Context, source access.Source, config *model.Config) (model.Explanation, error) {
	asked, err := q.period.Report(config)
	if err != nil {
		return model.Explanation{}, err
	}
	asked.Filter, asked.Gaps = q.filter(), true
	return source.Explain(ctx, report.ExplainQuery{ReportQuery: asked, Name: q.name})
}

func (q *Explain) Formats() []Format[model.Explanation] {
	return []Format[model.Explanation]{asJSON(func(w io.Writer, e *model.Explanation) error { return view.ExplanationJSON(w, e, q.Top) })}
}
