package ask

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/faces/query"
	"github.com/kubetoll/kubetoll/internal/faces/view"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/report"
)

const mostRequests = 1000

// Requests asks for the requests behind a report's row, newest first.
type Requests struct {
	period query.Period
	filter func() model.Filter
	call   [4]string
	limit  int
	cursor int64
}

func callDimensions() [4]model.Dimension {
	return [...]model.Dimension{model.DimNamespace, model.DimComponent, model.DimVerb, model.DimResource}
}

func (q *Requests) Declare(f *Flags) {
	for i, dimension := range callDimensions() {
		f.Arguments = append(f.Arguments, Argument{Name: string(dimension), Usage: "the row's " + string(dimension), Value: &q.call[i], Required: true})
	}
	f.Period(&q.period, "the last week")
	q.filter = f.Filter(model.DimCluster, model.DimTeam)
	f.IntVar(&q.limit, "limit", 100, fmt.Sprintf("about how many requests a page has, up to %d", mostRequests))
	f.Int64Var(&q.cursor, "cursor", 0, "where the page begins, as in the `next` of the one before")
}

func (q *Requests) Check() error {
	if q.limit < 1 || q.limit > mostRequests {
		return model.Mistakef("--limit must lie between 1 and %d", mostRequests)
	} else if q.cursor < 0 || q.cursor > int64(model.LatestTime) {
		return model.Mistakef("--cursor %d is none that this API gave: follow `next`", q.cursor)
	}
	return q.period.Check()
}

func (q *Requests) Answer(ctx context.Context, source access.Source, config *model.Config) (report.RequestPage, error) {
	period, err := q.period.Interval(config)
	if err != nil {
		return report.RequestPage{}, err
	}
	// Whole hours let calls share an answer.
	period.To = cmp.Or(period.To, max(period.From, model.MicrosOf(time.Now())).Floor(model.Hour)+model.Hour)
	period.From = cmp.Or(period.From, max(model.EarliestTime, period.To-7*model.Day))
	filter := q.filter()
	for i, dimension := range callDimensions() {
		filter[dimension] = []string{q.call[i]}
	}
	return source.Requests(ctx, report.RequestQuery{Period: period, Before: model.Micros(q.cursor), Filter: filter, Limit: q.limit})
}

func (q *Requests) Formats() []Format[report.RequestPage] {
	return onlyJSON(func(w io.Writer, page report.RequestPage) error {
		rows := make([]view.Request, len(page.Requests))
		for i, r := range page.Requests {
			rows[i] = view.Request(r)
		}
		return view.RequestsJSON(w, rows)
	})
}
