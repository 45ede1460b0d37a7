package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/kubetoll/kubetoll/ingest/logfile"
	"github.com/kubetoll/kubetoll/internal/model"
)

// maxShownRejects is how many rejects an import hands back. All are stored.
const maxShownRejects = 10

// Imported is what an import of logs found.
type Imported struct {
	logfile.Summary
	// FirstRejects are some of the events that could not be read.
	FirstRejects []model.Reject
	// Discarded counts the events that belong to sealed months.
	Discarded int64
}

// ImportCluster is the cluster that an import goes to if none is named: the only one configured, or "default".
func (p *Pipeline) ImportCluster() (string, error) {
	switch names := slices.Sorted(maps.Keys(p.Config().Clusters)); len(names) {
	case 0:
		return "default", nil
	case 1:
		return names[0], nil
	default:
		return "", fmt.Errorf("several clusters are configured (%s)", strings.Join(names, ", "))
	}
}

// ImportLogs stores the requests in the sources. Reports include them after the next Settle.
// progress, if not nil, is told of each number of bytes read, concurrently.
func (p *Pipeline) ImportLogs(ctx context.Context, cluster string, sources []logfile.Source, progress func(bytes int)) (Imported, error) {
	sink, discarded := rejectNoter{Sink: p}, p.Discarded()
	summary, err := logfile.Import(ctx, sources, logfile.ImportOptions{Cluster: cluster, Sink: &sink, Progress: progress})
	return Imported{Summary: summary, FirstRejects: sink.first, Discarded: p.Discarded() - discarded}, err
}

// FollowLogs stores the logs' requests as they are written, and keeps usage fresh, until ctx ends.
// It sets the options' Destination.
func (p *Pipeline) FollowLogs(ctx context.Context, paths []string, options logfile.FollowOptions) (logfile.Summary, error) {
	ctx, stop := context.WithCancel(ctx)
	var refreshing sync.WaitGroup
	refreshing.Go(func() { p.KeepFresh(ctx) })
	options.Destination = func(ctx context.Context, _ []byte, facts model.Batch) error { return p.Write(ctx, facts) }
	summary, err := logfile.Follow(ctx, paths, options)
	stop()
	refreshing.Wait()
	if summary.Counted > 0 {
		err = errors.Join(err, p.Settle(context.WithoutCancel(ctx), options.Cluster))
	}
	return summary, err
}

// LoggedRequests counts a cluster's settled requests in the quarter-hours that period touches.
func (p *Pipeline) LoggedRequests(ctx context.Context, cluster string, period model.Interval) (int64, error) {
	return p.store.LoggedRequests(ctx, cluster, period)
}

// rejectNoter keeps the first rejects that pass through it.
type rejectNoter struct {
	model.Sink
	mutex sync.Mutex
	first []model.Reject
}

func (n *rejectNoter) Write(ctx context.Context, batches ...model.Batch) error {
	n.mutex.Lock()
	for _, batch := range batches {
		n.first = append(n.first, batch.Rejects[:min(len(batch.Rejects), maxShownRejects-len(n.first))]...)
	}
	n.mutex.Unlock()
	return n.Sink.Write(ctx, batches...)
}
