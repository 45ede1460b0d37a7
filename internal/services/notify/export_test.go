package notify

import (
	"context"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Notifier is a process that holds the lease, and that a test steps through.
type Notifier struct{ n *notifier }

func (s *Service) NewNotifier(getenv func(string) string) Notifier {
	return Notifier{s.newNotifier(s.newReviewQueue(), getenv, func(model.Protocol, error) {}, func() bool { return true })}
}

func (n Notifier) Pass(ctx context.Context) error { return n.n.pass(ctx) }

func (n Notifier) Review(ctx context.Context) error {
	if err := n.n.queue.poll(ctx); err != nil {
		return err
	}
	return n.n.reviewDue(ctx, func(context.Context, time.Duration) bool { return true })
}

// NewLease returns a process's ways to win the lease and to give it up.
func (s *Service) NewLease(process uint64) (acquire func(context.Context) (bool, error), release func(context.Context)) {
	l := &lease{store: s.store.Fleet(), process: process}
	return l.acquire, l.release
}
