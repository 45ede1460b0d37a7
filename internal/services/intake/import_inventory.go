package intake

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// ImportInventory stores a dump's inventory. An hour is computed from one inventory, so it is joined
// with any that its hour has: dumps may be imported one by one.
func (w *Writer) ImportInventory(ctx context.Context, cluster string, inventory model.Inventory) error {
	sealed, err := w.store.BarredPeriods(ctx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(sealed[cluster], func(month model.Interval) bool { return month.Contains(inventory.At) }) {
		return fmt.Errorf("the inventory's time, %s, lies in a sealed month", inventory.At.Time().Format("2006-01-02 15:04 MST"))
	}
	hour := inventory.At.Floor(model.Hour)
	stored, err := w.store.LatestInventory(ctx, cluster, model.Interval{From: hour, To: hour + model.Hour})
	if err != nil {
		return err
	}
	switch {
	case stored == nil:
	case stored.At > inventory.At:
		inventory.At, inventory.Counts = stored.At, joinCounts(inventory.Counts, stored.Counts)
	default:
		inventory.Counts = joinCounts(stored.Counts, inventory.Counts)
	}
	return w.Write(ctx, model.Batch{Cluster: cluster, Inventories: []model.Inventory{inventory}})
}

// joinCounts keeps the older counts that the newer say nothing of.
func joinCounts(older, newer []model.ObjectCount) []model.ObjectCount {
	complete, counted := map[string]bool{}, map[[2]string]bool{}
	for _, count := range newer {
		resource := model.GroupResource(count.Group, count.Resource)
		complete[resource], counted[[2]string{resource, count.Namespace}] = !count.Partial, true
	}
	joined := slices.DeleteFunc(slices.Clone(older), func(count model.ObjectCount) bool {
		resource := model.GroupResource(count.Group, count.Resource)
		return complete[resource] || counted[[2]string{resource, count.Namespace}]
	})
	joined = append(joined, newer...)
	slices.SortFunc(joined, model.CompareObjectCounts)
	return joined
}
