package store

import (
	"context"
	"fmt"
	"hash/fnv"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

func (s *Store) writeRejects(ctx context.Context, batches []model.Batch) error {
	var rejects []model.StoredReject
	now := model.MicrosOf(time.Now())
	for i := range batches {
		for _, reject := range batches[i].Rejects {
			rejects = append(rejects, model.StoredReject{Reject: reject, Cluster: batches[i].Cluster, At: now})
		}
	}
	return s.insertRejects(ctx, rejects, 0)
}

// ClearRejects takes rejects off the list, even if they arrive again.
func (s *Store) ClearRejects(ctx context.Context, rejects []model.StoredReject) error {
	return s.insertRejects(ctx, rejects, 1)
}

func (s *Store) insertRejects(ctx context.Context, rejects []model.StoredReject, cleared uint8) error {
	if len(rejects) == 0 {
		return nil
	}
	type row = model.StoredReject
	return s.insert(ctx, "reject_facts",
		columnOf("cluster", rejects, func(r *row) string { return r.Cluster }),
		columnOf("id", rejects, rejectID),
		columnOf("at", rejects, func(r *row) int64 { return int64(r.At) }),
		columnOf("place", rejects, func(r *row) string { return r.Place }),
		columnOf("reason", rejects, func(r *row) string { return r.Reason }),
		columnOf("event", rejects, func(r *row) string { return r.Event }),
		columnOf("topic", rejects, func(r *row) string { return r.Offsets.Topic }),
		columnOf("topic_partition", rejects, func(r *row) int32 { return int32(r.Offsets.Partition) }),
		columnOf("from_offset", rejects, func(r *row) int64 { return r.Offsets.From }),
		columnOf("to_offset", rejects, func(r *row) int64 { return r.Offsets.To }),
		columnOf("expired", rejects, func(r *row) bool { return r.Expired }),
		columnOf("cleared", rejects, func(*row) uint8 { return cleared }),
	)
}

// rejectID knows an event by its content where that tells it from others, since a batch that is sent again has a new name.
func rejectID(r *model.StoredReject) uint64 {
	identity := r.Place
	if r.Identified() {
		identity = r.Event
	}
	hash := fnv.New64a()
	fmt.Fprint(hash, identity, "\x00", r.Reason)
	return hash.Sum64()
}

// Rejects returns up to limit rejects that are not cleared, newest first. A cluster limits them to its own and those of none.
func (s *Store) Rejects(ctx context.Context, cluster string, limit int) ([]model.StoredReject, error) {
	var (
		r         model.StoredReject
		partition int32
		rejects   []model.StoredReject
	)
	err := s.eachRow(ctx, []any{
		&r.Cluster, (*int64)(&r.At), &r.Place, &r.Reason, &r.Event,
		&r.Offsets.Topic, &partition, &r.Offsets.From, &r.Offsets.To, &r.Expired,
	}, func() error {
		r.Offsets.Partition = int(partition)
		rejects = append(rejects, r)
		return nil
	}, `SELECT cluster, at, place, reason, event, topic, topic_partition, from_offset, to_offset, expired
		FROM reject_facts FINAL WHERE cleared = 0 AND (? IN ('', cluster) OR cluster = '') ORDER BY at DESC, place LIMIT ?`, cluster, limit)
	if err != nil {
		return nil, fmt.Errorf("read rejects: %w", err)
	}
	return rejects, nil
}

// RejectCounts sums up the rejects that are not cleared, by cluster.
func (s *Store) RejectCounts(ctx context.Context) ([]model.RejectCount, error) {
	var (
		c      model.RejectCount
		counts []model.RejectCount
	)
	err := s.eachRow(ctx, []any{&c.Cluster, &c.Unreadable, &c.Expired, (*int64)(&c.Latest)},
		func() error { counts = append(counts, c); return nil },
		// One row stands for the rejects of an input past those that are named, and its reason says how many.
		`SELECT cluster, sumIf(greatest(1, toInt64OrZero(extract(reason, '^([0-9]+) more events are unreadable'))), NOT expired),
			sumIf(to_offset - from_offset, expired), max(at)
		FROM reject_facts FINAL WHERE cleared = 0 GROUP BY cluster ORDER BY cluster`)
	if err != nil {
		return nil, fmt.Errorf("count rejects: %w", err)
	}
	return counts, nil
}
