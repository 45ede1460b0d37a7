package store

import (
	"context"

	"github.com/kubetoll/kubetoll/internal/model"
)

// LoggedRequests counts a cluster's logged requests, without duplicates, in the quarter-hours that
// period touches. It reads usage, which is far smaller than the facts.
func (s *Store) LoggedRequests(ctx context.Context, cluster string, period model.Interval) (count int64, err error) {
	err = s.eachRow(ctx, []any{&count}, func() error { return nil }, `
		SELECT toInt64(round(sum(request_millionths) / 1000000)) FROM current_usage
		WHERE cluster = ? AND quarter >= toDateTime(?, 'UTC') AND quarter <= toDateTime(?, 'UTC') AND user != ?`,
		cluster, int64(period.From.Floor(model.Quarter)/model.Second), int64((period.To-1)/model.Second), model.Unlogged)
	return count, err
}
