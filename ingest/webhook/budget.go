package webhook

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// budget shares something scarce between posts. No cluster can take more than three quarters of it.
type budget struct {
	all        *semaphore.Weighted
	perCluster int64
	// byCluster grows only with the clusters that have credentials.
	byCluster sync.Map
}

func newBudget(total int64) *budget {
	return &budget{all: semaphore.NewWeighted(total), perCluster: max(1, total*3/4)}
}

// take waits its turn, or tells the sender to come back.
func (b *budget) take(p *post, amount int64) (release func(), err error) {
	found, known := b.byCluster.Load(p.cluster)
	if !known {
		found, _ = b.byCluster.LoadOrStore(p.cluster, semaphore.NewWeighted(b.perCluster))
	}
	own := found.(*semaphore.Weighted)
	ctx, cancel := context.WithTimeout(p.request.Context(), longestWait)
	defer cancel()
	if err = own.Acquire(ctx, amount); err == nil {
		if err = b.all.Acquire(ctx, amount); err != nil {
			own.Release(amount)
		}
	}
	if err != nil {
		return nil, unavailable("the receiver is busy", nil)
	}
	return func() {
		b.all.Release(amount)
		own.Release(amount)
	}, nil
}

// shelf holds things that are costly to make. Unlike a sync.Pool it never drops or duplicates them,
// and it hands out the one used last, so that no more are made than are used at once.
type shelf[T any] struct {
	mu    sync.Mutex
	items []*T
}

func (s *shelf[T]) get(create func() *T) *T {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.items) == 0 {
		return create()
	}
	item := s.items[len(s.items)-1]
	s.items = s.items[:len(s.items)-1]
	return item
}

func (s *shelf[T]) put(item *T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.items = append(s.items, item)
}
