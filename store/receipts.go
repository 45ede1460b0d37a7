package store

import (
	"context"
	"fmt"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Anyone who reaches the webhook can choose an address.
const maxRefusedRows = 1000

func (s *Store) writeRefused(ctx context.Context, batches []model.Batch) error {
	type row = model.RefusedPosts
	var rows []row
	for i := range batches {
		rows = append(rows, batches[i].Refused...)
	}
	if len(rows) == 0 {
		return nil
	}
	return s.insert(ctx, "refused_posts",
		columnOf("cluster", rows, func(r *row) string { return r.Cluster }),
		columnOf("status", rows, func(r *row) uint16 { return uint16(r.Status) }),
		columnOf("at", rows, func(r *row) int64 { return int64(r.At) }),
		columnOf("posts", rows, func(r *row) int64 { return r.Posts }),
		columnOf("reason", rows, func(r *row) string { return r.Reason }),
		columnOf("sender", rows, func(r *row) string { return r.Sender }),
	)
}

// RefusedPosts sums the posts that were refused since a time, by cluster and status, the most first.
func (s *Store) RefusedPosts(ctx context.Context, since model.Micros) (refused []model.RefusedPosts, err error) {
	var (
		next   model.RefusedPosts
		status uint16
	)
	err = s.eachRow(ctx, []any{&next.Cluster, &status, &next.Posts, (*int64)(&next.At), &next.Reason, &next.Sender}, func() error {
		next.Status = int(status)
		refused = append(refused, next)
		return nil
	}, `SELECT cluster, status, sum(posts) AS total, max(at), argMax(reason, at), argMax(sender, at) FROM refused_posts FINAL
		WHERE at >= ? GROUP BY cluster, status ORDER BY total DESC, cluster, status LIMIT ?`, int64(since), maxRefusedRows)
	if err != nil {
		return nil, fmt.Errorf("count the refused posts: %w", err)
	}
	return refused, nil
}

// NewestReceipts gives, for each cluster that has had requests, the last slot of them up to a time and the last after it.
func (s *Store) NewestReceipts(ctx context.Context, until model.Micros) (receipts []model.Receipts, err error) {
	var next model.Receipts
	err = s.eachRow(ctx, []any{&next.Cluster, (*int64)(&next.Newest), (*int64)(&next.Ahead)}, func() error {
		receipts = append(receipts, next)
		return nil
	}, `WITH toInt64(start) * 1000000 AS began SELECT cluster, maxIf(began, began <= ?), maxIf(began, began > ?) FROM changes
		WHERE bitAnd(kinds, ?) != 0 GROUP BY cluster`, int64(until), int64(until), uint64(model.RequestFacts))
	if err != nil {
		return nil, fmt.Errorf("find each cluster's newest request: %w", err)
	}
	return receipts, nil
}
