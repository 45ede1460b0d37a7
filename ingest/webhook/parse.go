package webhook

import (
	"errors"
	"io"
	"net/http"
	"runtime"

	"github.com/kubetoll/kubetoll/ingest/audit"
	"github.com/kubetoll/kubetoll/ingest/logfile"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	// A parser's buffers may grow by this much before it needs the right to hold a large event.
	ordinaryGrowthBytes = 8 << 20
	collectAfterBytes   = 24 << 20
	// Firehose posts up to 64 MiB of gzipped records, and cannot be made to unpack to less. Logs shrink up to a hundredfold.
	maxFirehoseBytes = 8 << 30
)

// parseWith reads a body of any shape that import reads, whatever its headers claim.
func (b *bodyReader) parseWith(parser *logfile.Parser, p *post, body io.Reader, batch *model.Batch) error {
	var (
		grown   int
		release func()
	)
	parser.Options = logfile.Options{MaxBytes: MaxBodyBytes, Flush: p.flush, Reserve: func(bytes int) (err error) {
		if grown += bytes; grown > ordinaryGrowthBytes && release == nil {
			release, err = b.largeEvent.take(p, 1)
		}
		return err
	}}
	if isFirehose(p.request) {
		parser.Options.MaxBytes = maxFirehoseBytes
	}
	summary, err := parser.Parse(p.request.Context(), p.name(), body, batch)
	p.countUnnamed(summary.Rejected - int64(p.rejects+len(batch.Rejects)))
	if parser.Options = (logfile.Options{}); release != nil {
		if grown > collectAfterBytes {
			runtime.GC() // or the next large event's buffers would come on top of this one's
		}
		release()
	}
	switch {
	case p.body.err != nil && !errors.Is(p.body.err, io.EOF):
		return p.body.err
	case errors.Is(err, logfile.ErrTooLarge), errors.Is(err, audit.ErrTooLarge):
		return refuse(http.StatusRequestEntityTooLarge, "%v", err)
	}
	return err
}
