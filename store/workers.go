package store

import (
	"context"
	"fmt"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

// noteArrivals follows the changes, so that whoever sees an arrival finds them.
func (s *Store) noteArrivals(ctx context.Context, arrivals []model.Arrival) error {
	if len(arrivals) == 0 {
		return nil
	}
	return s.insert(ctx, "arrivals",
		columnOf("cluster", arrivals, func(a *model.Arrival) string { return a.Cluster }),
		columnOf("earliest", arrivals, func(a *model.Arrival) time.Time { return a.Earliest.Time() }),
		columnOf("facts", arrivals, func(a *model.Arrival) uint64 { return a.Facts }))
}

func (f fleet) Arrivals(ctx context.Context, within time.Duration) (arrivals []model.Arrival, err error) {
	var next model.Arrival
	err = f.store.eachRow(ctx, []any{&next.Cluster, (*int64)(&next.Minute), (*int64)(&next.Earliest), &next.Facts}, func() error {
		arrivals = append(arrivals, next)
		return nil
	}, `SELECT cluster, toInt64(minute) * 1000000, toInt64(min(earliest)) * 1000000, sum(facts) FROM arrivals
		WHERE minute >= now() - ? GROUP BY cluster, minute`, int64(within/time.Second))
	if err != nil {
		return nil, fmt.Errorf("read what has arrived: %w", err)
	}
	return arrivals, nil
}

func (f fleet) Announce(ctx context.Context, worker model.Worker) error {
	return f.store.insert(ctx, "workers", cell("id", worker.ID), cell("attribution", worker.Attribution), cell("stopped", worker.Stopped),
		cell("claims", worker.Claims))
}

func (f fleet) Workers(ctx context.Context, within time.Duration) (workers []model.Worker, err error) {
	var next model.Worker
	err = f.store.eachRow(ctx, []any{&next.ID, &next.Attribution, &next.Claims}, func() error { workers = append(workers, next); return nil },
		"SELECT id, max(attribution), any(claims) FROM workers WHERE seen >= now() - ? GROUP BY id HAVING NOT max(stopped) ORDER BY id", int64(within/time.Second))
	if err != nil {
		return nil, fmt.Errorf("list the workers: %w", err)
	}
	return workers, nil
}
