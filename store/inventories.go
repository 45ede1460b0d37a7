package store

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

func (s *Store) writeInventories(ctx context.Context, batches []model.Batch) error {
	type row = clustered[model.Inventory]
	var counted []row
	for _, inventory := range factsOf(batches, func(b *model.Batch) []model.Inventory { return b.Inventories }) {
		if err := s.writeLabelChanges(ctx, inventory.cluster, inventory.fact); err != nil {
			return err
		}
		if len(inventory.fact.Counts) > 0 {
			counted = append(counted, inventory)
		}
	}
	if len(counted) == 0 {
		return nil
	}
	names := func(name string, field func(*model.ObjectCount) string) column {
		return columnOf(name, counted, func(r *row) []string { return fieldOf(r.fact.Counts, field) })
	}
	return s.insert(ctx, "object_counts",
		columnOf("cluster", counted, func(r *row) string { return r.cluster }),
		columnOf("at", counted, func(r *row) int64 { return int64(r.fact.At) }),
		names("groups", func(c *model.ObjectCount) string { return c.Group }),
		names("resources", func(c *model.ObjectCount) string { return c.Resource }),
		names("namespaces", func(c *model.ObjectCount) string { return c.Namespace }),
		columnOf("objects", counted, func(r *row) []int64 {
			return fieldOf(r.fact.Counts, func(c *model.ObjectCount) int64 { return c.Objects })
		}),
		columnOf("mean_bytes", counted, func(r *row) []int64 {
			return fieldOf(r.fact.Counts, func(c *model.ObjectCount) int64 { return c.MeanBytes })
		}),
		columnOf("partial", counted, func(r *row) []bool {
			return fieldOf(r.fact.Counts, func(c *model.ObjectCount) bool { return c.Partial })
		}),
	)
}

// LatestInventory returns the interval's last inventory that has counts, or nil. It carries no labels.
func (s *Store) LatestInventory(ctx context.Context, cluster string, interval model.Interval) (*model.Inventory, error) {
	var (
		at                            int64
		groups, resources, namespaces []string
		objects, meanBytes            []int64
		partial                       []bool
		inventory                     *model.Inventory
	)
	err := s.eachRow(ctx, []any{&at, &groups, &resources, &namespaces, &objects, &meanBytes, &partial}, func() error {
		inventory = &model.Inventory{At: model.Micros(at), Counts: make([]model.ObjectCount, len(objects))}
		for i, count := range objects {
			inventory.Counts[i] = model.ObjectCount{
				Group: groups[i], Resource: resources[i], Namespace: namespaces[i], Objects: count, MeanBytes: meanBytes[i], Partial: partial[i],
			}
		}
		return nil
	}, `SELECT at, groups, resources, namespaces, objects, arrayResize(mean_bytes, length(objects)), arrayResize(partial, length(objects))
		FROM object_counts FINAL WHERE cluster = ? AND at >= ? AND at < ? ORDER BY cluster DESC, at DESC LIMIT 1`,
		cluster, int64(interval.From), int64(interval.To))
	if err != nil {
		return nil, fmt.Errorf("read the inventory: %w", err)
	}
	return inventory, nil
}

// writeLabelChanges stores the namespaces whose labels differ from those known at the inventory's time.
func (s *Store) writeLabelChanges(ctx context.Context, cluster string, inventory *model.Inventory) error {
	if len(inventory.Namespaces) == 0 {
		return nil
	}
	history, err := s.readNamespaceHistory(ctx, cluster, "toUnixTimestamp64Micro(at) <= ?", int64(inventory.At))
	if err != nil {
		return err
	}
	known := map[string]map[string]string{}
	for _, change := range history {
		known[change.Namespace] = change.Labels
	}
	var changed []model.NamespaceLabels
	for _, namespace := range inventory.Namespaces {
		if labels, seen := known[namespace.Name]; !seen || !maps.Equal(labels, namespace.Labels) {
			changed = append(changed, namespace)
		}
	}
	if len(changed) == 0 {
		return nil
	}
	return s.insert(ctx, "namespace_labels",
		columnOf("cluster", changed, func(*model.NamespaceLabels) string { return cluster }),
		columnOf("namespace", changed, func(n *model.NamespaceLabels) string { return n.Name }),
		columnOf("at", changed, func(*model.NamespaceLabels) time.Time { return inventory.At.Time() }),
		columnOf("labels", changed, func(n *model.NamespaceLabels) map[string]string { return n.Labels }),
	)
}

// NamespaceHistory returns each change of each namespace's labels, by cluster, namespace and time.
// A deleted namespace keeps its last labels.
func (s *Store) NamespaceHistory(ctx context.Context) ([]model.NamespaceChange, error) {
	return s.Fleet().NamespaceHistory(ctx, "")
}

func (f fleet) NamespaceHistory(ctx context.Context, cluster string) ([]model.NamespaceChange, error) {
	return f.store.readNamespaceHistory(ctx, cluster, "true")
}

func (s *Store) readNamespaceHistory(ctx context.Context, cluster, condition string, args ...any) ([]model.NamespaceChange, error) {
	var (
		next, last model.NamespaceChange
		history    []model.NamespaceChange
	)
	err := s.eachClusterRow(ctx, cluster, []any{&next.Cluster, &next.Namespace, (*int64)(&next.At), &next.Labels}, func() error {
		// Two processes may each have noted the same change.
		if next.Cluster != last.Cluster || next.Namespace != last.Namespace || !maps.Equal(next.Labels, last.Labels) {
			history, last = append(history, next), next
		}
		next.Labels = nil
		return nil
	}, "SELECT cluster, namespace, toUnixTimestamp64Micro(at), labels FROM namespace_labels WHERE "+ofCluster+" AND "+condition+
		" ORDER BY cluster, namespace, at", args...)
	if err != nil {
		return nil, fmt.Errorf("read namespace labels: %w", err)
	}
	return history, nil
}
