package store

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Usage is inserted in chunks, which bounds its memory. A chunk ends with a quarter-hour if it can,
// since a payer has a row in each chunk.
const leastChunkRows, mostChunkRows = 70_000, 110_000

// Publisher stores the usage of runs, and then the pointers that make it show.
// A crash in between publishes nothing. It is not safe for concurrent use, or after an error.
type Publisher struct {
	store   *Store
	cluster string
	// One chunk fills while the other is inserted.
	filling, spare *usageChunk
	inserting      errgroup.Group
	// These wait for each added run to be published.
	fits  map[model.RunID]*model.CPUFit
	scans map[model.RunID]*[]model.Scan
}

// NewPublisher returns a Publisher for one cluster or, if none is named, for those that the runs name.
// Its last call must be Publish or Abandon.
func (s *Store) NewPublisher(cluster string) *Publisher {
	return &Publisher{
		store: s, cluster: cluster, fits: map[model.RunID]*model.CPUFit{}, scans: map[model.RunID]*[]model.Scan{},
		filling: &usageChunk{places: map[payerKey]int{}}, spare: &usageChunk{places: map[payerKey]int{}},
	}
}

// Add takes a run's usage, which does not show yet.
func (p *Publisher) Add(ctx context.Context, run model.Run, usage model.UsageRows) error {
	from := newUsageSource(cmp.Or(p.cluster, run.Cluster), &run, usage.Texts)
	p.fits[run.ID], p.scans[run.ID] = usage.CPUFit, usage.Scans
	clear(p.filling.places)
	var quarter model.Micros
	for row := range usage.Rows {
		if rows := p.filling.rows(); rows >= mostChunkRows || rows >= leastChunkRows && row.Quarter != quarter {
			if err := p.send(ctx); err != nil {
				return err
			}
		}
		p.filling.add(from, row)
		quarter = row.Quarter
	}
	return nil
}

func (p *Publisher) send(ctx context.Context) error {
	if err := p.inserting.Wait(); err != nil || p.filling.rows() == 0 {
		return err
	}
	full := p.filling
	p.filling, p.spare = p.spare, full
	p.inserting.Go(func() error { return p.store.insertUsage(ctx, full) })
	return nil
}

// Abandon waits for an insert that is under way.
func (p *Publisher) Abandon() { _ = p.inserting.Wait() }

// Publish makes runs show whose usage has been added. It does not look at their Usage.
func (p *Publisher) Publish(ctx context.Context, results []model.RunResult) error {
	if err := p.send(ctx); err != nil {
		return err
	}
	if err := p.inserting.Wait(); err != nil || len(results) == 0 {
		return err
	}
	defer clear(p.fits)
	defer clear(p.scans)
	return p.store.insert(ctx, "runs",
		columnOf("cluster", results, func(r *model.RunResult) string { return cmp.Or(p.cluster, r.Cluster) }),
		columnOf("grain", results, func(r *model.RunResult) string { return string(r.Grain) }),
		columnOf("start", results, func(r *model.RunResult) time.Time { return r.Start.Time() }),
		columnOf("run", results, func(r *model.RunResult) uint64 { return uint64(r.ID) }),
		columnOf("live", results, func(r *model.RunResult) bool { return r.Live }),
		columnOf("inputs", results, func(r *model.RunResult) uint64 { return r.Inputs }),
		columnOf("facts", results, func(r *model.RunResult) uint64 { return r.Facts }),
		columnOf("touches", results, func(r *model.RunResult) uint64 { return r.Touches }),
		columnOf("summary_digest", results, func(r *model.RunResult) uint64 { return r.SummaryDigest }),
		columnOf("attribution", results, func(r *model.RunResult) uint32 { return r.Attribution }),
		columnOf("cpu_fit", results, func(r *model.RunResult) string { return packFit(p.fits[r.ID]) }),
		columnOf("scans", results, func(r *model.RunResult) string { return packScans(p.scans[r.ID]) }),
		columnOf("summary", results, func(r *model.RunResult) string { return string(r.Summary) }),
	)
}

// Publish stores runs whose usage is at hand.
func (s *Store) Publish(ctx context.Context, cluster string, results []model.RunResult) error {
	p := s.NewPublisher(cluster)
	for _, result := range results {
		if err := p.Add(ctx, result.Run, model.RowsOf(result.Usage)); err != nil {
			return err
		}
	}
	return p.Publish(ctx, results)
}
