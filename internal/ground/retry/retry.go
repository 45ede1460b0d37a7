// Package retry holds the project's settings for github.com/cenkalti/backoff.
package retry

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Policy says how long to wait between attempts. Each wait is moved by up to half, so that rivals fall out of step.
type Policy struct {
	// The wait doubles from First to Longest. Without Longest it does not grow.
	First, Longest time.Duration
	// Attempts is zero for no limit.
	Attempts uint
}

// Do calls attempt until it succeeds, fails with Final, has no attempts left, or ctx ends. It returns the last
// failure, which tells more than the context's error does.
func (p Policy) Do(ctx context.Context, attempt func() error) (last error) {
	_, _ = backoff.Retry(ctx, func() (struct{}, error) {
		last = attempt()
		return struct{}{}, last
	}, backoff.WithBackOff(p.Waits()), backoff.WithMaxTries(p.Attempts), backoff.WithMaxElapsedTime(0))
	return last
}

// Waits serves a loop that has more to do between attempts than to wait.
func (p Policy) Waits() backoff.BackOff {
	return &backoff.ExponentialBackOff{
		InitialInterval: p.First, MaxInterval: max(p.First, p.Longest), Multiplier: 2, RandomizationFactor: backoff.DefaultRandomizationFactor,
	}
}

// Final marks a failure that trying again would not mend. The result wraps err, and is nil if err is.
func Final(err error) error { return backoff.Permanent(err) }
