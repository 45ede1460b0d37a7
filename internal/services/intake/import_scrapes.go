package intake

import (
	"context"
	"errors"

	"github.com/kubetoll/kubetoll/internal/model"
)

// scrapesPerWrite keeps an import's memory to some tens of megabytes.
const scrapesPerWrite = 500

// ImportScrapes stores each scrape that read emits, and counts them by component.
func (w *Writer) ImportScrapes(ctx context.Context, cluster string, read func(emit func(model.Scrape) error) error) (map[model.Component]int, error) {
	counts, batch := map[model.Component]int{}, model.Batch{Cluster: cluster}
	flush := func() error {
		if len(batch.Scrapes) == 0 {
			return nil
		}
		defer func() { batch.Scrapes = nil }()
		return w.Write(ctx, batch)
	}
	err := read(func(scrape model.Scrape) error {
		counts[scrape.Component]++
		if batch.Scrapes = append(batch.Scrapes, scrape); len(batch.Scrapes) < scrapesPerWrite {
			return ctx.Err()
		}
		return flush()
	})
	return counts, errors.Join(err, flush())
}
