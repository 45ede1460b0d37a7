package daemon

import (
	"context"
	"errors"
	"sync"

	"github.com/kubetoll/kubetoll/ingest/logfile"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/usage"
)

// FollowLogs stores the logs' requests as they are written, and keeps usage fresh, until ctx ends.
// It sets the options' Destination.
func FollowLogs(ctx context.Context, sink model.Sink, upkeep *usage.Service, paths []string, options logfile.FollowOptions) (logfile.Summary, error) {
	ctx, stop := context.WithCancel(ctx)
	var refreshing sync.WaitGroup
	refreshing.Go(func() { upkeep.KeepFresh(ctx) })
	options.Destination = func(ctx context.Context, _ []byte, facts model.Batch) error { return sink.Write(ctx, facts) }
	summary, err := logfile.Follow(ctx, paths, options)
	stop()
	refreshing.Wait()
	if summary.Counted > 0 {
		err = errors.Join(err, upkeep.Settle(context.WithoutCancel(ctx), options.Cluster))
	}
	return summary, err
}
