package ask

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/faces/query"
	"github.com/kubetoll/kubetoll/internal/faces/view"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Top asks who is loading the apiserver.
type Top struct {
	period      query.Period
	cluster, by string
	rows        int
	filter      func() model.Filter
}

func (q *Top) Declare(f *Flags) {
	f.StringVar(&q.period.From, "from", "", "the first `time` included, such as -15m or 2026-11-01T14:00 (default: five minutes before the end)")
	f.StringVar(&q.period.To, "to", "", "the first `time` left out (default: now)")
	f.Cluster(&q.cluster)
	f.StringVar(&q.by, "by", string(model.ByCPU), "rank by this `figure`: cpu, requests, bytes or throttled")
	f.Choices["by"] = texts(model.TopOrders())
	f.IntVar(&q.rows, "top", 20, "`callers` to show, or 0 for all")
	q.filter = f.Filter(model.DimTeam, model.DimNamespace)
}

func (q *Top) order() model.TopOrder {
	if word := strings.ToLower(q.by); word != "429" && word != "429s" {
		return model.TopOrder(word)
	}
	return model.ByThrottled
}

func (q *Top) Check() error {
	if !slices.Contains(model.TopOrders(), q.order()) {
		return model.Mistakef("--by %.70q: use cpu, requests, bytes or throttled", q.by)
	}
	return cmp.Or(q.period.Check(), CheckTop(q.rows, " of callers"))
}

func (q *Top) Answer(ctx context.Context, source access.Source, config *model.Config) (_ model.Top, err error) {
	asked := model.TopQuery{Filter: q.filter(), By: q.order(), Limit: q.rows}
	if asked.Period, err = q.period.Interval(config); err == nil && q.cluster != "" {
		asked.Filter[model.DimCluster] = []string{q.cluster}
		_, err = source.ChooseCluster(ctx, q.cluster)
	}
	if err != nil {
		return model.Top{}, err
	}
	return source.Top(ctx, asked)
}

func (q *Top) Formats() []Format[model.Top] {
	return []Format[model.Top]{asJSON(view.TopJSON), {"flowcontrol", YAMLType, view.TopFlowControl}}
}
