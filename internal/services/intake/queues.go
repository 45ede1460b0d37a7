package intake

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/kubetoll/kubetoll/ingest/spool"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/store"
)

// A queue in steady use always has something waiting, but for less time than this.
const usualDelay = model.Minute

// Queues knows how far the spools, Kafka partitions and sources on the way to the store have been drained.
type Queues struct {
	store  *store.Store
	config func() *model.Config
	now    func() time.Time
}

// NewQueues returns the queues that have noted their progress in the store.
func NewQueues(s *store.Store, config func() *model.Config, now func() time.Time) *Queues {
	return &Queues{store: s, config: config, now: now}
}

// NoteProgress records how far queues have been drained.
func (q *Queues) NoteProgress(ctx context.Context, notes []model.Progress) error {
	return q.store.NoteProgress(ctx, notes)
}

// InUse returns the latest note on each spool and Kafka partition, but for spools that were closed empty.
func (q *Queues) InUse(ctx context.Context) ([]model.Progress, error) {
	all, err := q.store.Queues(ctx)
	var open []model.Progress
	for _, queue := range all {
		if queue.Drained != model.LatestTime {
			open = append(open, queue)
		}
	}
	return open, err
}

// Undrained describes each queue that may still hold acknowledged requests of a month.
func (q *Queues) Undrained(ctx context.Context, month model.Interval) ([]string, error) {
	queues, err := q.InUse(ctx)
	now := model.MicrosOf(q.now())
	var undrained []string
	for _, queue := range queues {
		// One that fell silent before the month began was not in use during it.
		unfinished := queue.Drained < month.To && month.To <= now
		behind := queue.Waiting > 0 && queue.At-queue.Drained > usualDelay && now-queue.At < model.Day
		if queue.At >= month.From && (unfinished || behind) {
			undrained = append(undrained, fmt.Sprintf("%s is drained only up to %s", queue.Queue, queue.Drained.Time().Format(time.RFC3339)))
		}
	}
	if err != nil {
		return nil, err
	}
	unread, err := q.unread(ctx, month)
	return append(undrained, unread...), err
}

// Sources says how far each configured source has been read.
func (q *Queues) Sources(ctx context.Context) ([]model.SourceStatus, error) {
	return q.store.Pulls().Statuses(ctx, q.config().Sources)
}

// unread describes each source that may still deliver requests of a month that has ended.
func (q *Queues) unread(ctx context.Context, month model.Interval) (unread []string, err error) {
	config := q.config()
	zone, err := config.Location()
	if err != nil {
		return nil, err
	}
	statuses, err := q.store.Pulls().Statuses(ctx, config.Sources)
	for i, status := range statuses {
		switch since := config.Sources[i].Since; {
		case status.Settled >= month.To || month.To > model.MicrosOf(q.now()) || since != "" && since.Start(zone) >= month.To:
		case status.ReadTo == 0:
			unread = append(unread, fmt.Sprintf("the source %s has yet to be read to its end", status.Source))
		default:
			unread = append(unread, fmt.Sprintf("the source %s may still deliver entries from %s on", status.Source, status.Settled.Time().Format(time.RFC3339)))
		}
	}
	return unread, err
}

// Destination is what a queue is drained into.
type Destination struct {
	*Writer
	*Queues
}

// UndrainedSpool describes a spool on this machine that nothing drains. The store cannot know of what a killed process left there.
func UndrainedSpool(ctx context.Context, dir string) ([]string, error) {
	const patience = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	backlog, err := spool.Await(ctx, dir)
	if backlog.Bytes == 0 {
		return nil, err
	}
	return []string{fmt.Sprintf("the spool in %s holds %s that no running process drains", dir, humanize.IBytes(uint64(backlog.Bytes)))}, nil
}
