package record

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kubetoll/kubetoll/internal/ground/retry"
)

const (
	// A write that has hung this long is given up and tried again.
	attemptTimeout = time.Minute
	firstBackoff   = 100 * time.Millisecond
	longestBackoff = 2 * time.Second
)

// Deliver writes records until that succeeds, or returns an error once ctx has ended.
// It reports no failure but the last: next is expected to.
func Deliver(ctx context.Context, next Writer, records []Record) error {
	return retry.Policy{First: firstBackoff, Longest: longestBackoff}.Do(ctx, func() error {
		return writeWithin(ctx, attemptTimeout, next, records)
	})
}

func writeWithin(ctx context.Context, timeout time.Duration, next Writer, records []Record) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return next.WriteRecords(ctx, records)
}

// group is the records that wait for one write.
type group struct {
	records []Record
	done    chan struct{}
	err     error
}

type coalescer struct {
	next Writer
	turn chan struct{}

	mu   sync.Mutex
	open *group
}

// Coalesce makes one write at a time to next, of all the records that arrived during the last.
// Many senders then share one fsync or one insert.
func Coalesce(next Writer) Writer { return &coalescer{next: next, turn: make(chan struct{}, 1)} }

func (c *coalescer) WriteRecords(ctx context.Context, records []Record) error {
	c.mu.Lock()
	if c.open == nil {
		c.open = &group{done: make(chan struct{})}
		// The group must not fail because the sender that happened to open it has left.
		go c.write(context.WithoutCancel(ctx), c.open)
	}
	joined := c.open
	joined.records = append(joined.records, records...)
	c.mu.Unlock()
	select {
	case <-joined.done:
		return joined.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *coalescer) write(ctx context.Context, g *group) {
	const timeout = 20 * time.Second // senders wait no longer
	c.turn <- struct{}{}
	c.mu.Lock()
	c.open = nil
	c.mu.Unlock()
	g.err = writeWithin(ctx, timeout, c.next, g.records)
	<-c.turn
	close(g.done)
}

type fallback struct {
	first, second Writer
	patience      time.Duration
	// retryAt is zero while first works. Otherwise one write tries it again at that time.
	retryAt atomic.Int64
}

// Fallback writes to first, or to second if that fails or takes longer than patience.
// After a failure only an occasional write tries first, so that the rest do not wait for it.
func Fallback(first, second Writer, patience time.Duration) Writer {
	return &fallback{first: first, second: second, patience: patience}
}

func (f *fallback) WriteRecords(ctx context.Context, records []Record) error {
	var firstErr error
	now, retryAt := time.Now(), f.retryAt.Load()
	if retryAt == 0 || now.UnixNano() >= retryAt && f.retryAt.CompareAndSwap(retryAt, now.Add(f.patience).UnixNano()) {
		if firstErr = writeWithin(ctx, f.patience, f.first, records); firstErr == nil {
			f.retryAt.Store(0)
			return nil
		}
		if ctx.Err() != nil {
			return firstErr
		}
		f.retryAt.Store(time.Now().Add(longestBackoff).UnixNano())
	}
	if err := f.second.WriteRecords(ctx, records); err != nil {
		return errors.Join(firstErr, err)
	}
	return nil
}
