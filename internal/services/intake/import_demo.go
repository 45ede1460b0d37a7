package intake

import (
	"context"
	"io/fs"

	"github.com/kubetoll/kubetoll/ingest/logfile"
	"github.com/kubetoll/kubetoll/ingest/metrics"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/recordings"
)

// ImportDemo stores the recording that is bundled with kubetoll.
func (w *Writer) ImportDemo(ctx context.Context, cluster string) error {
	files, err := recordings.Demo()
	if err != nil {
		return err
	}
	log, err := files.Open("audit.log.gz")
	if err != nil {
		return err
	}
	defer log.Close()
	if _, err := w.ImportLogs(ctx, cluster, []logfile.Source{logfile.ReaderSource("audit.log.gz", log)}, nil); err != nil {
		return err
	}
	scrapes, err := fs.Sub(files, "metrics")
	if err != nil {
		return err
	}
	_, err = w.ImportScrapes(ctx, cluster, func(emit func(model.Scrape) error) error {
		// The warnings are about gauges that the apiserver had not yet measured.
		return metrics.ReadFS(scrapes, emit, func(model.Reject) {})
	})
	return err
}
