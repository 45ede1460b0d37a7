package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Only a live hour is computed by the minute. The margin allows for clocks that disagree.
const minuteChangesWithin = 2 * model.Hour

// tally counts the facts of one cluster by the minute.
type tally map[model.Micros]*model.Change

func (t tally) add(at model.Micros, kinds model.FactKinds, facts uint64) {
	minute := at.Floor(model.Minute)
	change := t[minute]
	if change == nil {
		change = &model.Change{Slot: model.Slot{Grain: model.ByMinute, Start: minute}}
		t[minute] = change
	}
	change.Facts = max(change.Facts+facts, 1)
	change.Kinds |= kinds
}

// touch notes the start of a watch that has ended. That was most likely counted long ago, so its minute is in no hurry.
func (t tally) touch(at model.Micros, kinds model.FactKinds) {
	_, noted := t[at.Floor(model.Minute)]
	if t.add(at, kinds, 0); !noted {
		t[at.Floor(model.Minute)].Touches = 1
	}
}

func (t tally) addBatch(batch *model.Batch) {
	for i := range batch.Requests {
		r, weak := &batch.Requests[i], model.FactKinds(0)
		if r.Weak() {
			weak = model.WeakFacts
		}
		if r.IsWatch() && r.Stage > model.ResponseStarted {
			t.touch(r.Received, model.RequestFacts|weak)
			t.add(r.WatchEnd(), model.WatchEndFacts|weak, 1)
		} else {
			t.add(r.Received, model.RequestFacts|weak, 1)
		}
	}
	for _, span := range batch.Spans {
		t.add(span.Start-model.SpanSkew, model.SpanFacts, 0)
		t.add(span.Start, model.SpanFacts, 0)
		t.add(span.End-model.SpanSkew, model.SpanFacts, 0)
		t.add(span.End, model.SpanFacts, 1)
	}
	for _, scrape := range batch.Scrapes {
		if scrape.Component != model.APIServer && scrape.Component != model.Etcd {
			continue
		}
		for at := scrape.At - model.ScrapeMargin; at <= scrape.At+model.ScrapeMargin; at += model.Minute {
			t.add(at, model.ScrapeFacts, 1)
		}
	}
	for _, inventory := range batch.Inventories {
		if len(inventory.Counts) > 0 {
			t.add(inventory.At, model.InventoryFacts, 1)
		}
	}
}

type changeRow struct {
	cluster string
	model.Change
}

func (s *Store) noteChanges(ctx context.Context, batches []model.Batch, now model.Micros) error {
	tallies := map[string]tally{}
	for i := range batches {
		cluster := batches[i].Cluster
		if tallies[cluster] == nil {
			tallies[cluster] = tally{}
		}
		tallies[cluster].addBatch(&batches[i])
	}
	var (
		rows     []changeRow
		arrivals []model.Arrival
	)
	for cluster, minutes := range tallies {
		arrival := model.Arrival{Cluster: cluster, Earliest: model.LatestTime}
		for start, change := range minutes {
			arrival.Earliest, arrival.Facts = min(arrival.Earliest, start.Floor(model.Hour)), arrival.Facts+change.Facts
			if start > now-minuteChangesWithin && start < now+minuteChangesWithin {
				rows = append(rows, changeRow{cluster, *change})
			}
			// The table sums an hour's rows.
			change.Slot = model.Slot{Grain: model.ByHour, Start: start.Floor(model.Hour)}
			rows = append(rows, changeRow{cluster, *change})
		}
		// Labels and other components' scrapes change no slot, and yet may move prices.
		if arrival.Facts = max(arrival.Facts, 1); cluster != "" {
			arrivals = append(arrivals, arrival)
		}
	}
	if err := s.insertChanges(ctx, rows); err != nil {
		return err
	}
	return s.noteArrivals(ctx, arrivals)
}

func (s *Store) insertChanges(ctx context.Context, rows []changeRow) error {
	if len(rows) == 0 {
		return nil
	}
	return s.insert(ctx, "changes",
		columnOf("grain", rows, func(r *changeRow) string { return string(r.Grain) }),
		columnOf("cluster", rows, func(r *changeRow) string { return r.cluster }),
		columnOf("start", rows, func(r *changeRow) time.Time { return r.Start.Time() }),
		columnOf("facts", rows, func(r *changeRow) uint64 { return r.Facts }),
		columnOf("kinds", rows, func(r *changeRow) uint64 { return uint64(r.Kinds) }),
		columnOf("touches", rows, func(r *changeRow) uint64 { return r.Touches }),
	)
}

// FactCounts returns, for each cluster that has facts, a number that grows whenever more arrive.
func (s *Store) FactCounts(ctx context.Context) (map[string]uint64, error) {
	var (
		cluster string
		facts   uint64
		counts  = map[string]uint64{}
	)
	err := s.eachRow(ctx, []any{&cluster, &facts}, func() error { counts[cluster] = facts; return nil },
		"SELECT cluster, sum(facts) FROM changes WHERE grain = 'hour' GROUP BY cluster")
	if err != nil {
		return nil, fmt.Errorf("count changes: %w", err)
	}
	return counts, nil
}

// Changes returns a cluster's changes by time: those of every hour, and of the minutes from minutesFrom on.
func (s *Store) Changes(ctx context.Context, cluster string, minutesFrom model.Micros) (changes []model.Change, err error) {
	err = s.eachChange(ctx, "cluster = "+stringLiteral(cluster), minutesFrom, func(_ string, change model.Change) { changes = append(changes, change) })
	slices.SortFunc(changes, func(a, b model.Change) int { return compareSlots(a.Slot, b.Slot) })
	return changes, err
}

// eachChange visits in no order, since sorting would take the engine most of its time.
func (s *Store) eachChange(ctx context.Context, condition string, minutesFrom model.Micros, visit func(cluster string, change model.Change)) error {
	var (
		cluster string
		grain   uint8
		start   uint32
		change  model.Change
	)
	err := s.eachRow(ctx, []any{&cluster, &grain, &start, &change.Facts, (*uint64)(&change.Kinds), &change.Touches}, func() error {
		change.Slot = model.Slot{Grain: grainOf(grain), Start: model.Micros(start) * model.Second}
		visit(cluster, change)
		return nil
	}, "SELECT cluster, toUInt8(grain), toUInt32(start), toUInt64(facts), toUInt64(kinds), toUInt64(touches) FROM changes FINAL WHERE "+
		condition+" AND (grain = 'hour' OR start >= ?)", int64(minutesFrom/model.Second))
	if err != nil {
		return fmt.Errorf("read changes: %w", err)
	}
	return nil
}
