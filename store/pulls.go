package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Pulls returns the records of sources.
func (s *Store) Pulls() model.Pulls { return pulls{s} }

type pulls struct{ store *Store }

func (p pulls) Checkpoints(ctx context.Context, source, first, last string) (map[string]model.Checkpoint, error) {
	var next model.Checkpoint
	found := map[string]model.Checkpoint{}
	err := p.store.eachRow(ctx, []any{&next.Key, &next.Position, &next.Version}, func() error { found[next.Key] = next; return nil },
		"SELECT key, position, version FROM source_checkpoints FINAL WHERE source = ? AND key >= ? AND key <= ?", source, first, last)
	if err != nil {
		return nil, fmt.Errorf("read the checkpoints: %w", err)
	}
	return found, nil
}

func (p pulls) SaveCheckpoints(ctx context.Context, source string, checkpoints []model.Checkpoint) error {
	if len(checkpoints) == 0 {
		return nil
	}
	return p.store.insert(ctx, "source_checkpoints",
		column{"source", slices.Repeat([]string{source}, len(checkpoints))},
		columnOf("key", checkpoints, func(c *model.Checkpoint) string { return c.Key }),
		columnOf("position", checkpoints, func(c *model.Checkpoint) int64 { return c.Position }),
		columnOf("version", checkpoints, func(c *model.Checkpoint) string { return c.Version }))
}

func (p pulls) Statuses(ctx context.Context, sources []model.Source) ([]model.SourceStatus, error) {
	if len(sources) == 0 {
		return nil, nil
	}
	var next model.SourceStatus
	noted := map[string]model.SourceStatus{}
	err := p.store.eachRow(ctx, []any{&next.Source, (*int64)(&next.At), (*int64)(&next.ReadTo), (*int64)(&next.Settled), &next.Error, &next.Warning},
		func() error { noted[next.Source] = next; return nil },
		"SELECT source, at, read_to, settled, error, warning FROM source_statuses FINAL")
	if err != nil {
		return nil, fmt.Errorf("read how far the sources are: %w", err)
	}
	statuses := make([]model.SourceStatus, len(sources))
	for i := range sources {
		name := sources[i].Name()
		statuses[i] = noted[name]
		statuses[i].Source = name
	}
	return statuses, nil
}

func (p pulls) NoteStatus(ctx context.Context, status model.SourceStatus) error {
	return p.store.insert(ctx, "source_statuses", cell("source", status.Source), cell("at", int64(status.At)),
		cell("read_to", int64(status.ReadTo)), cell("settled", int64(status.Settled)), cell("error", status.Error), cell("warning", status.Warning))
}

func (p pulls) Holders(ctx context.Context, within time.Duration) (map[string]uint64, error) {
	var (
		source string
		holder uint64
	)
	holders := map[string]uint64{}
	err := p.store.eachRow(ctx, []any{&source, &holder}, func() error { holders[source] = holder; return nil },
		"SELECT source, holder FROM source_leases FINAL WHERE toUnixTimestamp64Milli(now64()) - toUnixTimestamp64Milli(seen) < ?", within.Milliseconds())
	if err != nil {
		return nil, fmt.Errorf("read who holds the sources: %w", err)
	}
	return holders, nil
}

func (p pulls) Hold(ctx context.Context, holder uint64, sources []string) error {
	if len(sources) == 0 {
		return nil
	}
	return p.store.insert(ctx, "source_leases", column{"source", sources}, column{"holder", slices.Repeat([]uint64{holder}, len(sources))})
}

func (p pulls) ClusterNames(ctx context.Context) (claims []model.NameClaim, err error) {
	err = inOrder(ctx, func(ctx context.Context) error {
		var next model.NameClaim
		claims = nil
		return p.store.eachRow(ctx, []any{&next.Cluster, (*string)(&next.Origin.Provider), &next.Origin.Account, &next.Origin.Place, &next.Origin.Name, &next.Held},
			func() error { claims = append(claims, next); return nil },
			"SELECT cluster, provider, account, place, name, held FROM cluster_names ORDER BY claimed, cluster")
	})
	if err != nil {
		return nil, fmt.Errorf("read the names of managed clusters: %w", err)
	}
	return claims, nil
}

func (p pulls) ClaimName(ctx context.Context, claim model.NameClaim) error {
	return p.store.insertInOrder(ctx, "cluster_names", cell("cluster", claim.Cluster), cell("provider", string(claim.Origin.Provider)),
		cell("account", claim.Origin.Account), cell("place", claim.Origin.Place), cell("name", claim.Origin.Name), cell("held", claim.Held))
}
