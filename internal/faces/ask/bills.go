package ask

import (
	"context"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/faces/view"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Bills asks what each month cost, and where that figure came from.
type Bills struct {
	ofCluster
	period string
}

func (q *Bills) Declare(f *Flags) {
	q.ofCluster.Declare(f)
	f.StringVar(&q.period, "month", "", "the `month`, quarter or year, such as 2026-11, 2026-Q4 or 2026 (default: all)")
}

func (q *Bills) Answer(ctx context.Context, source access.Source, config *model.Config) ([]model.ListedBill, error) {
	clusters, err := source.WholeClusters()
	if err != nil {
		return nil, err
	}
	var months model.Months
	if q.period != "" {
		if months, err = config.Finance.ParseMonths(q.period); err != nil {
			return nil, model.Mistakef("--month: %w", err)
		}
	}
	return clusters.Bills(ctx, months, q.cluster)
}

func (q *Bills) Formats() []Format[[]model.ListedBill] { return onlyJSON(view.BillsJSON) }
