package usage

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
	// repriceRestFactor keeps background pricing to a fiftieth of the time.
	repriceRestFactor = 50
)

// FreshAt is when KeepFresh last began a pass that succeeded. It is the epoch before the first.
func (s *Service) FreshAt() time.Time { return model.Micros(s.freshAt.Load()).Time() }

// KeepFresh recomputes stale usage at a bounded pace until ctx ends. Any number of processes may run it.
func (s *Service) KeepFresh(ctx context.Context) {
	r := newRefresher(s)
	defer r.aside.Wait()
	r.aside.Go(func() { s.keepRolledUp(ctx) })
	for {
		began := s.now()
		if err := r.pass(ctx); err == nil {
			s.freshAt.Store(int64(model.MicrosOf(began)))
		} else if ctx.Err() == nil {
			s.log.Warn("could not recompute usage; trying again", "error", err)
		}
		// Jitter lets one worker publish a slot before another starts on it.
		if !pause.For(ctx, refreshEvery/2+rand.N(refreshEvery)) {
			return
		}
	}
}

// refresher remembers enough between passes to leave quiet clusters alone.
type refresher struct {
	*Service
	visits      map[string]visit
	replaced    []model.RunID
	cleanedAt   time.Time
	leftToNewer map[string]bool
	// repriceAt spaces out pricing, since each time reads all of a running month.
	repriceAt time.Time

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

func newRefresher(s *Service) *refresher {
	return &refresher{
		Service: s, visits: map[string]visit{}, leftToNewer: map[string]bool{},
		cleanedAt: s.now(), long: map[string]chan longVisit{}, putOffAt: map[string]time.Time{},
	}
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

func (r *refresher) pass(ctx context.Context) error {
	if err := r.inForce.Reload(ctx); err != nil {
		return err
	}
	countedAt := r.now()
	counts, err := r.store.FactCounts(ctx)
	if err != nil {
		return err
	}
	// Map order spreads the workers over the clusters. One cluster's failure leaves the others fresh.
	var failures []error
	visited := false
	for cluster, facts := range counts {
		last, seen := r.visits[cluster]
		if !seen && facts >= busyHourFacts {
			// A backlog is likeliest after a start, and only a second count can tell.
			r.visits[cluster] = visit{countedAt: countedAt, at: countedAt, facts: facts, waiting: true}
			continue
		}
		if last.suffices(facts, r.now()) {
			continue
		}
		done, err := r.visit(ctx, cluster, last.isFlooded(facts, countedAt))
		if errors.Is(err, errNewerMethod) {
			if !r.leftToNewer[cluster] {
				r.log.Warn("leaving a cluster's usage alone", "error", err)
			}
			r.leftToNewer[cluster], err = true, nil
		}
		failures, r.replaced, visited = append(failures, err), append(r.replaced, done.replaced...), true
		r.visits[cluster] = visit{countedAt: countedAt, at: r.now(), facts: facts, waiting: done.waiting > 0 || err != nil}
	}
	if visited {
		failures = append(failures, r.repriceIfRested(ctx))
	}
	if r.now().Sub(r.cleanedAt) >= cleanUpEvery {
		failures = append(failures, r.dropReplaced(ctx, r.replaced))
		r.replaced, r.cleanedAt = nil, r.now()
	}
	return errors.Join(failures...)
}

func (r *refresher) repriceIfRested(ctx context.Context) error {
	began := r.now()
	if began.Before(r.repriceAt) {
		return nil
	}
	err := r.reprice(ctx)
	r.repriceAt = began.Add(max(revisitAfter, repriceRestFactor*r.now().Sub(began)))
	return err
}

// visit redoes what is quick, and leaves the rest to a long visit, whose outcome joins that of a later call.
func (r *refresher) visit(ctx context.Context, cluster string, flooded bool) (outcome, error) {
	var ended longVisit
	if running, exists := r.long[cluster]; exists {
		select {
		case ended = <-running:
			delete(r.long, cluster)
		default:
			done, err := r.recompute(ctx, cluster, liveSlots)
			done.waiting++
			return done, err
		}
	}
	done, err := r.recompute(ctx, cluster, quickSlots)
	if !r.putsOff(cluster, flooded && done.leftLong) && done.leftLong {
		running := make(chan longVisit, 1)
		r.long[cluster] = running
		r.aside.Go(func() {
			r.longTurn.Lock()
			defer r.longTurn.Unlock()
			done, err := r.recompute(ctx, cluster, endedSlots)
			running <- longVisit{done, err}
		})
	}
	done.replaced = append(done.replaced, ended.replaced...)
	return done, errors.Join(err, ended.err)
}

// putsOff reports whether a long visit that a flood is in the way of still waits.
func (r *refresher) putsOff(cluster string, inTheWay bool) bool {
	since, waiting := r.putOffAt[cluster]
	if !inTheWay || waiting && r.now().Sub(since) >= longFloodRest {
		delete(r.putOffAt, cluster)
		return false
	}
	if !waiting {
		r.putOffAt[cluster] = r.now()
	}
	return true
}
