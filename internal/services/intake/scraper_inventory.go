package intake

import (
	"context"
	"time"

	"github.com/kubetoll/kubetoll/ingest/inventory"
	"github.com/kubetoll/kubetoll/internal/ground/pause"
	"github.com/kubetoll/kubetoll/internal/model"
)

// whileLeading calls work again and again while this process leads. It rests for as many scrape intervals as work says.
func (c *collector) whileLeading(ctx context.Context, failed string, work func(*inventory.Reader) (rest int, err error)) {
	for wait := min(c.Interval, time.Second); pause.For(ctx, wait); {
		if wait = c.Interval; !c.leading.Load() {
			continue
		}
		rest := labelsPoll
		reader, err := inventory.NewReader(c.settings)
		if err == nil {
			rest, err = work(reader)
		}
		if err != nil {
			c.warn(ctx, failed, model.Reject{Place: "the apiserver", Reason: err.Error()})
		}
		wait = time.Duration(rest) * c.Interval
	}
}

func (c *collector) followLabels(ctx context.Context) {
	c.whileLeading(ctx, "could not follow the namespaces' labels", func(reader *inventory.Reader) (int, error) {
		listed := c.now()
		namespaces, version, err := reader.Namespaces(ctx)
		if err != nil {
			return labelsRest, err
		}
		if !c.keep(ctx, model.Batch{Inventories: []model.Inventory{{At: model.MicrosOf(listed), Namespaces: namespaces}}}) {
			return labelsRest, nil
		}
		if err := reader.AwaitChange(ctx, version); err != nil {
			return labelsPoll, err
		}
		return max(0, labelsRest-int(c.now().Sub(listed)/c.Interval)), nil
	})
}

func (c *collector) countObjects(ctx context.Context) {
	const failed = "could not count objects"
	var triedAt model.Micros
	c.whileLeading(ctx, failed, func(reader *inventory.Reader) (int, error) {
		now := model.MicrosOf(c.now())
		if now < triedAt+countObjectsEvery {
			return labelsRest, nil
		}
		last, err := c.store.LatestInventory(ctx, c.cluster, model.Interval{From: now - countObjectsEvery, To: now + model.Minute})
		if last != nil {
			triedAt = last.At
		}
		if err != nil || last != nil {
			return labelsRest, err
		}
		counts, err := reader.Counts(ctx, func(trouble model.Reject) { c.warn(ctx, failed, trouble) })
		if err == nil && (len(counts) == 0 || c.keep(ctx, model.Batch{Inventories: []model.Inventory{{At: now, Counts: counts}}})) {
			triedAt = now
		}
		return labelsPoll, err
	})
}
