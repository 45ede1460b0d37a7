package pipeline

import (
	"context"
	"fmt"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

// A queue in steady use always has something waiting, but for less time than this.
const usualDelay = model.Minute

// NoteProgress records how far queues have been drained.
func (p *Pipeline) NoteProgress(ctx context.Context, notes []model.Progress) error {
	return p.store.NoteProgress(ctx, notes)
}

// Queues returns the latest note on each spool and Kafka partition, but for spools that were closed empty.
func (p *Pipeline) Queues(ctx context.Context) ([]model.Progress, error) {
	all, err := p.store.Queues(ctx)
	var open []model.Progress
	for _, queue := range all {
		if queue.Drained != model.LatestTime {
			open = append(open, queue)
		}
	}
	return open, err
}

// Undrained describes each queue that may still hold acknowledged requests of a month.
func (p *Pipeline) Undrained(ctx context.Context, month model.Interval) ([]string, error) {
	queues, err := p.Queues(ctx)
	now := model.MicrosOf(p.now())
	var undrained []string
	for _, queue := range queues {
		// One that fell silent before the month began was not in use during it.
		unfinished := queue.Drained < month.To && month.To <= now
		behind := queue.Waiting > 0 && queue.At-queue.Drained > usualDelay && now-queue.At < model.Day
		if queue.At >= month.From && (unfinished || behind) {
			undrained = append(undrained, fmt.Sprintf("%s is drained only up to %s", queue.Queue, queue.Drained.Time().Format(time.RFC3339)))
		}
	}
	return undrained, err
}
