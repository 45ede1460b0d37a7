package billing

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/internal/model"
)

// costingsAtOnce is enough for a large fleet's month to be read in one go.
const costingsAtOnce = 512

// byMonth works side by side on clusters' months. It takes them by time, since only those of one month can share queries.
func byMonth(ctx context.Context, count int, monthOf func(i int) model.Month, work func(ctx context.Context, i int) error) error {
	order := make([]int, count)
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(monthOf(a), monthOf(b)) })
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(costingsAtOnce)
	for _, i := range order {
		group.Go(func() error { return work(ctx, i) })
	}
	return group.Wait()
}

// cores keeps the costings that compute to fewer than can run. Hundreds would queue ahead of a webhook in the same process.
type cores chan struct{}

func newCores() cores { return make(cores, max(1, runtime.GOMAXPROCS(0)-1)) }

func (c cores) run(work func() error) error {
	c <- struct{}{}
	defer func() { <-c }()
	return work()
}

// yielding is a Source for those who hold a core. They give it up while they wait, so that they can share a query.
type yielding struct {
	Source
	cores cores
}

func (y yielding) SumUsage(ctx context.Context, query model.UsageQuery, visit func(*model.UsageSum)) error {
	<-y.cores
	defer func() { y.cores <- struct{}{} }()
	return y.Source.SumUsage(ctx, query, visit)
}

// each works on the costings side by side. Each may read from the source that it is given, one query at a time.
func (b *Book) each(ctx context.Context, work func(ctx context.Context, source Source, i int, c *costing) error) error {
	cores := newCores()
	return byMonth(ctx, len(b.costings), func(i int) model.Month { return b.costings[i].Month }, func(ctx context.Context, i int) error {
		return cores.run(func() error { return work(ctx, yielding{b.source, cores}, i, b.costings[i]) })
	})
}
