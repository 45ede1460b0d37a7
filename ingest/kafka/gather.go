package kafka

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/kubetoll/kubetoll/ingest/record"
	"github.com/kubetoll/kubetoll/internal/ground/pause"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	// One write takes about 100,000 requests. Foreign records are JSON, and count for less.
	writeBytes     = 4 << 20
	foreignDivisor = 8
	progressEvery  = 30 * time.Second
)

// gathering is what has been fetched since the last commit.
type gathering struct {
	records []record.Record
	bytes   int
	// next holds each partition's offset after these records.
	next     map[int]int64
	progress map[int]model.Progress
}

func (g *gathering) add(topic string, run fetched) {
	const overhead = 256
	for _, r := range run.records {
		size := len(r.Value)
		if r.Kind == record.Foreign {
			size /= foreignDivisor
		}
		g.bytes += size + overhead
	}
	g.records, g.next[run.partition] = append(g.records, run.records...), run.next
	if run.drained.Unix() > 0 {
		now := model.MicrosOf(time.Now())
		g.progress[run.partition] = model.Progress{
			Queue: fmt.Sprintf("Kafka topic %s, partition %d", topic, run.partition),
			At:    now, Drained: min(now, model.MicrosOf(run.drained)), Waiting: max(0, run.end-run.next),
		}
	}
}

// gather joins runs into large writes, and commits after each, until ctx ends or either fails.
func (c *Consumer) gather(ctx context.Context, runs <-chan fetched, next record.Writer, commit func(map[int]int64) error) error {
	writing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		pause.For(writing, lastWriteGrace)
		cancel()
	})()
	var (
		g         = gathering{next: map[int]int64{}, progress: map[int]model.Progress{}}
		committed map[int]int64
		noted     = map[int]model.Progress{}
		due       = time.NewTimer(c.options.Interval)
	)
	defer due.Stop()
	for stopping := false; !stopping; {
		select {
		case run := <-runs:
			if g.add(c.topic.options.Topic, run); g.bytes < writeBytes {
				continue
			}
		case <-due.C:
		case <-ctx.Done():
			stopping = true
		}
		due.Reset(c.options.Interval)
		if records := append(g.records, c.encoder.EncodeProgress(g.news(noted)...)...); len(records) > 0 {
			if err := record.Deliver(writing, next, records); err != nil {
				return err
			}
		}
		if !maps.Equal(g.next, committed) {
			if err := commit(g.next); err != nil {
				return fmt.Errorf("commit offsets: %w", err)
			}
			committed = maps.Clone(g.next)
		}
		g.records, g.bytes = nil, 0
	}
	return nil
}

// news returns the progress of all partitions when that of any is worth noting, and remembers it.
func (g *gathering) news(noted map[int]model.Progress) (notes []model.Progress) {
	worth := false
	for partition, now := range g.progress {
		last := noted[partition]
		worth = worth || now.At.Time().Sub(last.At.Time()) >= progressEvery || last.Waiting > 0 && now.Waiting == 0
		notes = append(notes, now)
	}
	if !worth {
		return nil
	}
	maps.Copy(noted, g.progress)
	return notes
}
