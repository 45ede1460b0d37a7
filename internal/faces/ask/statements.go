package ask

import (
	"cmp"
	"context"
	"io"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/faces/query"
	"github.com/kubetoll/kubetoll/internal/faces/view"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/export"
)

// Statements asks for the list of closed statements, or for some months' by team.
type Statements struct{ month, cluster string }

// Posted answers Statements: with Chargeback if a month was named, and else with the list.
type Posted struct {
	Listed     []model.ListedStatement
	Chargeback *model.Chargeback
}

func (q *Statements) Declare(f *Flags) {
	f.Arguments = []Argument{{Name: "month", Usage: "the month, quarter or year to show by team: 2026-11, 2026-Q4 or 2026 (default: list the closed statements)", Value: &q.month}}
	f.Cluster(&q.cluster)
}

func (q *Statements) Check() (err error) {
	if q.month != "" {
		_, err = query.Months(q.month, &model.Config{})
	}
	return err
}

func (q *Statements) Answer(ctx context.Context, source access.Source, config *model.Config) (Posted, error) {
	if q.month != "" {
		chargeback, err := chargebackOf(ctx, source, config, q.month, q.cluster)
		return Posted{Chargeback: &chargeback}, err
	}
	clusters, err := source.WholeClusters()
	if err != nil {
		return Posted{}, err
	}
	listed, err := clusters.Statements(ctx, q.cluster)
	return Posted{Listed: listed}, err
}

func (q *Statements) Formats() []Format[Posted] {
	return onlyJSON(func(w io.Writer, posted Posted) error {
		if posted.Chargeback != nil {
			return view.ChargebackJSON(w, posted.Chargeback)
		}
		return view.StatementsJSON(w, posted.Listed)
	})
}

func chargebackOf(ctx context.Context, source access.Source, config *model.Config, text, cluster string) (model.Chargeback, error) {
	months, err := query.Months(text, config)
	if err != nil {
		return model.Chargeback{}, err
	}
	chargeback, err := source.Chargeback(ctx, months, cluster)
	if err == nil && len(chargeback.Statements) == 0 {
		err = model.Absentf("no month from %s is closed: name one month for its provisional figures, or use `kubetoll report --period %s`", months.Title(), months)
	}
	return chargeback, cmp.Or(err, chargeback.CheckCurrency())
}

// Export asks for some months as a file for finance.
type Export struct{ month, cluster, team string }

func (q *Export) Declare(f *Flags) {
	f.Arguments = []Argument{{Name: "month", Usage: "the month, quarter or year: 2026-11, 2026-Q4 or 2026", Value: &q.month, Required: true}}
	f.Cluster(&q.cluster)
	f.StringVar(&q.team, "team", "", "only the lines of the team of this `name`, without the whole bill")
}

func (q *Export) Check() error {
	_, err := query.Months(q.month, &model.Config{})
	return err
}

func (q *Export) Answer(ctx context.Context, source access.Source, config *model.Config) (model.Chargeback, error) {
	if q.team != "" {
		source = access.Team(q.team).Narrow(source)
	}
	chargeback, err := chargebackOf(ctx, source, config, q.month, q.cluster)
	if err == nil && q.team != "" && len(chargeback.Teams()) == 0 {
		err = model.Absentf("team %q has no lines in %s: `kubetoll statements %[2]s` lists those that do", q.team, chargeback.Months())
	}
	return chargeback, err
}

func (q *Export) Formats() (formats []Format[model.Chargeback]) {
	for _, format := range model.ExportFormats() {
		formats = append(formats, Format[model.Chargeback]{string(format), export.ContentType(format), func(w io.Writer, c *model.Chargeback) error {
			return export.Write(w, format, c)
		}})
	}
	return formats
}
