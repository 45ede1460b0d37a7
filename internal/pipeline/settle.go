package pipeline

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	refreshEvery = 2 * time.Second
	// Even without new facts, hours end and configurations change.
	revisitAfter = 30 * time.Second
	cleanUpEvery = 10 * time.Minute
	// Facts that arrive this fast are a backlog, whose runs would be stale before they ended.
	floodFactsPerSecond = 30_000
	floodRest           = 20 * time.Second
)

// Clusters returns the names of the clusters that have facts, in order.
func (p *Pipeline) Clusters(ctx context.Context) ([]string, error) {
	counts, err := p.store.FactCounts(ctx)
	return slices.Sorted(maps.Keys(counts)), err
}

// Settle recomputes all stale usage of the given clusters, or of all. When it returns, reports
// include every fact written before the call.
func (p *Pipeline) Settle(ctx context.Context, clusters ...string) (err error) {
	if len(clusters) == 0 {
		if clusters, err = p.Clusters(ctx); err != nil {
			return err
		}
	}
	var replaced []model.RunID
	for _, cluster := range clusters {
		done, err := p.recompute(ctx, cluster, false)
		if err != nil {
			return err
		}
		replaced = append(replaced, done.replaced...)
	}
	if err := p.RefreshCharges(ctx); err != nil || len(replaced) == 0 {
		return err
	}
	return p.dropReplaced(ctx, replaced)
}

func (p *Pipeline) dropReplaced(ctx context.Context, replaced []model.RunID) error {
	return p.store.DropReplacedRuns(ctx, replaced, model.MicrosOf(p.now())-abandonedAfter)
}

// StaleHours counts a cluster's hours whose usage lacks facts that have arrived, or follows other rules than those in force.
func (p *Pipeline) StaleHours(ctx context.Context, cluster string) (int, error) {
	t, err := p.readTimeline(ctx, cluster)
	if err != nil {
		return 0, err
	}
	stale := 0
	for _, hour := range t.hours {
		if slot := hourAt(hour); !t.isLive(slot) && t.isStale(slot, t.inputs(slot, t.earlier(slot))) {
			stale++
		}
	}
	return stale, nil
}

// FreshAt is when KeepFresh last began a pass that succeeded. It is the epoch before the first.
func (p *Pipeline) FreshAt() time.Time { return model.Micros(p.freshAt.Load()).Time() }

// KeepFresh recomputes stale usage at a bounded pace until ctx ends. Any number of processes may run it.
func (p *Pipeline) KeepFresh(ctx context.Context) {
	k := keeper{Pipeline: p, visits: map[string]visit{}, cleanedAt: p.now()}
	var rolling sync.WaitGroup
	defer rolling.Wait()
	rolling.Go(func() { p.keepRolledUp(ctx) })
	for {
		began := p.now()
		if err := k.pass(ctx); err == nil {
			p.freshAt.Store(int64(model.MicrosOf(began)))
		} else if ctx.Err() == nil {
			p.log.Warn("could not recompute usage; trying again", "error", err)
		}
		// Jitter lets one worker publish a slot before another starts on it.
		if !rest(ctx, refreshEvery/2+rand.N(refreshEvery)) {
			return
		}
	}
}

// keeper remembers enough between passes to leave quiet clusters alone.
type keeper struct {
	*Pipeline
	visits    map[string]visit
	replaced  []model.RunID
	cleanedAt time.Time
	charges   chargesPace
}

type visit struct {
	// facts is the count at countedAt, before the visit. It ended at at.
	countedAt, at time.Time
	facts         uint64
	waiting       bool
}

// suffices reports whether a cluster that now has this many facts can be left alone.
func (v visit) suffices(facts uint64, now time.Time) bool {
	since := now.Sub(v.at)
	if float64(facts-v.facts) > floodFactsPerSecond*now.Sub(v.countedAt).Seconds() {
		return since < floodRest
	}
	return facts == v.facts && !v.waiting && since < revisitAfter
}

func (k *keeper) pass(ctx context.Context) error {
	if err := k.ReloadConfig(ctx); err != nil {
		return err
	}
	countedAt := k.now()
	counts, err := k.store.FactCounts(ctx)
	if err != nil {
		return err
	}
	// Map order spreads the workers over the clusters. One cluster's failure leaves the others fresh.
	var failures []error
	visited := false
	for cluster, facts := range counts {
		last, seen := k.visits[cluster]
		if !seen && facts >= busyHourFacts {
			// A backlog is likeliest after a start, and only a second count can tell.
			k.visits[cluster] = visit{countedAt: countedAt, at: countedAt, facts: facts, waiting: true}
			continue
		}
		if last.suffices(facts, k.now()) {
			continue
		}
		done, err := k.recompute(ctx, cluster, true)
		failures, k.replaced, visited = append(failures, err), append(k.replaced, done.replaced...), true
		k.visits[cluster] = visit{countedAt: countedAt, at: k.now(), facts: facts, waiting: done.waiting > 0 || err != nil}
	}
	if visited {
		failures = append(failures, k.charges.refresh(ctx, k.Pipeline))
	}
	if k.now().Sub(k.cleanedAt) >= cleanUpEvery {
		failures = append(failures, k.dropReplaced(ctx, k.replaced))
		k.replaced, k.cleanedAt = nil, k.now()
	}
	return errors.Join(failures...)
}
