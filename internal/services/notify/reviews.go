package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	// The first poll leaves a start the time to bring usage up to date.
	firstPollAfter, pollEvery = 30 * time.Second, time.Minute
	reviewEvery               = model.Hour
	// reviewRestFactor keeps reviews to a fiftieth of the time, however many clusters there are.
	reviewRestFactor, longestRest = 50, 10 * time.Minute
)

// reviewQueue holds the clusters whose new facts have not been judged, so that the others cost nothing.
type reviewQueue struct {
	*Service
	// since is the polls' own. Arrivals go by the real clock.
	since time.Time

	mutex sync.Mutex
	// waiting says from when each may have its turn.
	waiting map[string]model.Micros
}

func (s *Service) newReviewQueue() *reviewQueue {
	// What was imported shortly before the start is judged too.
	return &reviewQueue{Service: s, since: time.Now().Add(-time.Duration(recentFinding) * time.Microsecond), waiting: map[string]model.Micros{}}
}

// poll adds the clusters that have had facts since the last one.
func (q *reviewQueue) poll(ctx context.Context) error {
	began := time.Now()
	arrivals, err := q.store.Fleet().Arrivals(ctx, began.Sub(q.since))
	if err != nil {
		return err
	}
	// Arrivals are dated by the start of their minute.
	q.since = began.Add(-time.Minute - 5*time.Second)
	for _, arrival := range arrivals {
		q.add(arrival.Cluster, 0)
	}
	return nil
}

func (q *reviewQueue) add(cluster string, from model.Micros) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.waiting[cluster] = max(q.waiting[cluster], from)
}

func (q *reviewQueue) remove(cluster string) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	delete(q.waiting, cluster)
}

// dueBy lists the clusters that may have their turn at a time.
func (q *reviewQueue) dueBy(at model.Micros) (clusters []string) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	for cluster, from := range q.waiting {
		if from <= at {
			clusters = append(clusters, cluster)
		}
	}
	return clusters
}

// reviewDue records the findings of the clusters whose turn it is, the longest waiting first.
func (n *notifier) reviewDue(ctx context.Context, rest func(context.Context, time.Duration) bool) error {
	due := n.queue.dueBy(model.MicrosOf(n.now()))
	if len(due) == 0 {
		return nil
	}
	histories, err := n.store.Fleet().Histories(ctx, due)
	if err != nil {
		return err
	}
	reviews, err := n.store.Fleet().Reviews(ctx)
	if err != nil {
		return err
	}
	ends := map[string]model.Micros{}
	for _, history := range histories {
		ends[history.Cluster] = history.To
	}
	slices.SortFunc(due, func(a, b string) int { return cmp.Compare(reviews[a], reviews[b]) })
	var failures []error
	for _, cluster := range due {
		began := n.now()
		now, last := model.MicrosOf(began), reviews[cluster]
		if ends[cluster] <= last {
			n.queue.remove(cluster)
			continue
		}
		if now < last+reviewEvery {
			n.queue.add(cluster, last+reviewEvery)
			continue
		}
		changed, err := n.diagnose.ReviewFindings(ctx, cluster, min(ends[cluster], now))
		if err != nil {
			n.queue.add(cluster, now+model.Quarter)
			failures = append(failures, fmt.Errorf("cluster %s: %w", cluster, err))
		} else if n.queue.remove(cluster); changed {
			n.reviewed.Store(true)
		}
		if !rest(ctx, min(reviewRestFactor*n.now().Sub(began), longestRest)) {
			break
		}
	}
	return errors.Join(failures...)
}
