package pipeline

import (
	"context"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Select runs a read-only query. The embedded engine lets any query read local files,
// so never pass it one that came from the network.
func (p *Pipeline) Select(ctx context.Context, query string, result model.ResultWriter) error {
	return p.store.Select(ctx, query, result)
}
