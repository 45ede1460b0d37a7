package ask

import (
	"cmp"
	"context"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/faces/view"
	"github.com/kubetoll/kubetoll/internal/model"
)

// ofCluster is embedded by a question whose only flag may name one cluster.
type ofCluster struct{ cluster string }

func (q *ofCluster) Declare(f *Flags) { f.Cluster(&q.cluster) }

func (q *ofCluster) Check() error {
	if err := model.CheckClusterName(q.cluster); q.cluster != "" && err != nil {
		return model.Mistakef("%w", err)
	}
	return nil
}

// Holdings asks which clusters and months have requests.
type Holdings struct{ ofCluster }

func (q *Holdings) Answer(ctx context.Context, source access.Source, config *model.Config) (view.Holdings, error) {
	held, err := source.Holdings(ctx, q.cluster)
	return view.Holdings{Clusters: held.Clusters, Months: held.Months, Currency: config.Currency.Code(), Timezone: cmp.Or(config.Timezone, "UTC")}, err
}

func (q *Holdings) Formats() []Format[view.Holdings] { return onlyJSON(view.HoldingsJSON) }

// Adjustments asks for the transfers between teams. A team finds its own on its statements.
type Adjustments struct{ ofCluster }

func (q *Adjustments) Answer(ctx context.Context, source access.Source, _ *model.Config) ([]model.BookedAdjustment, error) {
	clusters, err := source.WholeClusters()
	if err != nil {
		return nil, err
	}
	return clusters.Adjustments(ctx, q.cluster)
}

func (q *Adjustments) Formats() []Format[[]model.BookedAdjustment] {
	return onlyJSON(view.AdjustmentsJSON)
}

// Rejects asks for the newest input that could not be read.
type Rejects struct {
	ofCluster
	limit int
}

const mostRejects = 10_000

func (q *Rejects) Declare(f *Flags) {
	q.ofCluster.Declare(f)
	f.IntVar(&q.limit, "limit", 100, "the most rejects to take, newest first")
}

func (q *Rejects) Check() error {
	if q.limit < 1 || q.limit > mostRejects {
		return model.Mistakef("--limit must lie between 1 and %d", mostRejects)
	}
	return q.ofCluster.Check()
}

func (q *Rejects) Answer(ctx context.Context, source access.Source, _ *model.Config) ([]model.StoredReject, error) {
	clusters, err := source.WholeClusters()
	if err != nil {
		return nil, err
	}
	return clusters.Rejects(ctx, q.cluster, q.limit)
}

func (q *Rejects) Formats() []Format[[]model.StoredReject] { return onlyJSON(view.RejectsJSON) }

// Me asks who is asking.
type Me struct {
	flagless
	viewer access.Viewer
}

// AskedBy comes before Answer.
func (q *Me) AskedBy(viewer access.Viewer) { q.viewer = viewer }

func (q *Me) Answer(context.Context, access.Source, *model.Config) (view.Me, error) {
	return view.Me{Role: q.viewer.Role(), Teams: q.viewer.Teams(), Person: q.viewer.Person()}, nil
}

func (q *Me) Formats() []Format[view.Me] { return onlyJSON(view.MeJSON) }
