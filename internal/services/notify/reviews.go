package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	// The first round leaves a start the time to bring usage up to date.
	firstReviewAfter, reviewRoundsEvery = 30 * time.Second, 10 * time.Minute
	reviewEvery                         = model.Hour
	// reviewRestFactor keeps reviews to a fiftieth of the time, however many clusters there are.
	reviewRestFactor = 50
)

// reviewDue records the findings of each cluster that has had facts since its last review, the longest waiting first.
func (n *notifier) reviewDue(ctx context.Context, rest func(context.Context, time.Duration) bool) error {
	histories, err := n.store.Fleet().Histories(ctx, nil)
	if err != nil {
		return err
	}
	reviews, err := n.store.Fleet().Reviews(ctx)
	if err != nil {
		return err
	}
	slices.SortStableFunc(histories, func(a, b model.History) int { return cmp.Compare(reviews[a.Cluster], reviews[b.Cluster]) })
	var failures []error
	for _, history := range histories {
		began := n.now()
		now, last := model.MicrosOf(began), reviews[history.Cluster]
		if history.To <= last || now-last < reviewEvery {
			continue
		}
		changed, err := n.diagnose.ReviewFindings(ctx, history.Cluster, min(history.To, now))
		if err != nil {
			failures = append(failures, fmt.Errorf("cluster %s: %w", history.Cluster, err))
		} else if changed {
			n.reviewed.Store(true)
		}
		if !rest(ctx, min(reviewRestFactor*n.now().Sub(began), reviewRoundsEvery)) {
			break
		}
	}
	return errors.Join(failures...)
}
