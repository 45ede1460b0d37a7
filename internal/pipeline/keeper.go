package pipeline

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/kubetoll/kubetoll/internal/ground/pause"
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
	// A flood puts off the busy hours that have ended for longer, but it may be the cluster's steady rate.
	longFloodRest = 3 * time.Minute
)

// FreshAt is when KeepFresh last began a pass that succeeded. It is the epoch before the first.
func (p *Pipeline) FreshAt() time.Time { return model.Micros(p.freshAt.Load()).Time() }

// KeepFresh recomputes stale usage at a bounded pace until ctx ends. Any number of processes may run it.
func (p *Pipeline) KeepFresh(ctx context.Context) {
	k := newKeeper(p)
	defer k.aside.Wait()
	k.aside.Go(func() { p.keepRolledUp(ctx) })
	for {
		began := p.now()
		if err := k.pass(ctx); err == nil {
			p.freshAt.Store(int64(model.MicrosOf(began)))
		} else if ctx.Err() == nil {
			p.log.Warn("could not recompute usage; trying again", "error", err)
		}
		// Jitter lets one worker publish a slot before another starts on it.
		if !pause.For(ctx, refreshEvery/2+rand.N(refreshEvery)) {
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

	// A busy hour that has ended takes up to minutes, so it is redone aside from the passes, one cluster at a time.
	aside    sync.WaitGroup
	longTurn sync.Mutex
	long     map[string]chan longVisit
	// putOffAt is since when a flood has kept a cluster's long visit from starting.
	putOffAt map[string]time.Time
}

type longVisit struct {
	outcome
	err error
}

func newKeeper(p *Pipeline) *keeper {
	return &keeper{Pipeline: p, visits: map[string]visit{}, cleanedAt: p.now(), long: map[string]chan longVisit{}, putOffAt: map[string]time.Time{}}
}

type visit struct {
	// facts is the count at countedAt, before the visit. It ended at at.
	countedAt, at time.Time
	facts         uint64
	waiting       bool
}

func (v visit) isFlooded(facts uint64, now time.Time) bool {
	return float64(facts-v.facts) > floodFactsPerSecond*now.Sub(v.countedAt).Seconds()
}

// suffices reports whether a cluster that now has this many facts can be left alone.
func (v visit) suffices(facts uint64, now time.Time) bool {
	since := now.Sub(v.at)
	if v.isFlooded(facts, now) {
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
		done, err := k.visit(ctx, cluster, last.isFlooded(facts, countedAt))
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

// visit redoes what is quick, and leaves the rest to a long visit, whose outcome joins that of a later call.
func (k *keeper) visit(ctx context.Context, cluster string, flooded bool) (outcome, error) {
	var ended longVisit
	if running, exists := k.long[cluster]; exists {
		select {
		case ended = <-running:
			delete(k.long, cluster)
		default:
			done, err := k.recompute(ctx, cluster, liveSlots)
			done.waiting++
			return done, err
		}
	}
	done, err := k.recompute(ctx, cluster, quickSlots)
	if !k.putsOff(cluster, flooded && done.leftLong) && done.leftLong {
		running := make(chan longVisit, 1)
		k.long[cluster] = running
		k.aside.Go(func() {
			k.longTurn.Lock()
			defer k.longTurn.Unlock()
			done, err := k.recompute(ctx, cluster, endedSlots)
			running <- longVisit{done, err}
		})
	}
	done.replaced = append(done.replaced, ended.replaced...)
	return done, errors.Join(err, ended.err)
}

// putsOff reports whether a long visit that a flood is in the way of still waits.
func (k *keeper) putsOff(cluster string, inTheWay bool) bool {
	since, waiting := k.putOffAt[cluster]
	if !inTheWay || waiting && k.now().Sub(since) >= longFloodRest {
		delete(k.putOffAt, cluster)
		return false
	}
	if !waiting {
		k.putOffAt[cluster] = k.now()
	}
	return true
}
