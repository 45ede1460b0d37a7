package notify

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kubetoll/kubetoll/internal/ground/pause"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	renewEvery = 10 * time.Second
	// The holder begins no post later than leaseHeld after its last claim. That leaves time for the post and its
	// receipt before the others disregard the claim.
	leaseHeld, claimHeeded = 25 * time.Second, 45 * time.Second
)

// lease keeps notifying to one process. Each stores its claim and then reads the others', so that of two rivals
// at least one sees the other, and gives way.
type lease struct {
	store   model.Watching
	process uint64
	claimed atomic.Pointer[time.Time]
}

func (l *lease) held() bool {
	claimed := l.claimed.Load()
	return claimed != nil && time.Since(*claimed) < leaseHeld
}

func (l *lease) acquire(ctx context.Context) (bool, error) {
	// Those who find a holder write nothing.
	if taken, err := l.hasRival(ctx); taken || err != nil {
		return false, err
	}
	err := l.claim(ctx)
	taken := false
	if err == nil {
		taken, err = l.hasRival(ctx)
	}
	if taken || err != nil {
		l.release(ctx)
	}
	return l.held(), err
}

func (l *lease) hasRival(ctx context.Context) (bool, error) {
	claims, err := l.store.LeaseClaims(ctx, claimHeeded)
	return slices.ContainsFunc(claims, func(process uint64) bool { return process != l.process }), err
}

func (l *lease) claim(ctx context.Context) error {
	began := time.Now()
	ctx, cancel := context.WithTimeout(ctx, renewEvery)
	defer cancel()
	err := l.store.ClaimLease(ctx, l.process, true)
	if err == nil {
		l.claimed.Store(&began)
	}
	return err
}

func (l *lease) release(ctx context.Context) {
	l.claimed.Store(nil)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = l.store.ClaimLease(ctx, l.process, false) // Otherwise the claim runs out.
}

// whileHeld runs work each time that the lease is won, until it is lost or ctx ends. While it is not wanted, the store is left alone.
func (l *lease) whileHeld(ctx context.Context, wanted func() bool, failed func(error), work func(context.Context)) {
	for {
		var (
			won bool
			err error
		)
		if wanted() {
			won, err = l.acquire(ctx)
		}
		if failed(err); won {
			term, end := context.WithCancel(ctx)
			var working sync.WaitGroup
			working.Go(func() { work(term) })
			for pause.For(ctx, renewEvery) && l.held() && wanted() {
				failed(l.claim(ctx))
			}
			end()
			working.Wait()
			l.release(ctx)
		}
		// Rivals that both gave way must not meet again.
		if !pause.For(ctx, renewEvery/2+rand.N(renewEvery)) {
			return
		}
	}
}
