package usage

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/kubetoll/kubetoll/internal/ground/pause"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	// The rest between passes is twice the last one's length, within these bounds. It shrinks where the two would pass longestCycle.
	shortestRest, longestRest = 2 * time.Second, 4 * time.Second
	longestCycle              = 10 * time.Second
	// arrivalsOverlap allows for an insert that took this long to show.
	arrivalsOverlap = 5 * time.Minute
	// liveSummaryBytes holds the last minutes' summaries of some hundreds of clusters.
	liveSummaryBytes = 48 << 20
	clustersPerTurn  = 64
)

// FreshAt is when KeepFresh last began a pass that succeeded. It is the epoch before the first.
func (s *Service) FreshAt() time.Time { return model.Micros(s.freshAt.Load()).Time() }

// KeepFresh recomputes stale usage at a bounded pace until ctx ends. The processes that run it divide the clusters between them.
// Each pass redoes the live slots of all that have changed. Beside the passes, backlogs take turns.
func (s *Service) KeepFresh(ctx context.Context) {
	r := newRefresher(s)
	var aside sync.WaitGroup
	defer aside.Wait()
	aside.Go(func() { s.keepAnnounced(ctx, r.team.self) })
	aside.Go(func() { r.chores.keepPriced(ctx) })
	aside.Go(func() { r.chores.keepTidy(ctx) })
	aside.Go(func() {
		for r.takeTurns(ctx) && ctx.Err() == nil || pause.For(ctx, shortestRest/4) {
		}
	})
	for {
		began := s.now()
		if err := r.pass(ctx); err == nil {
			s.freshAt.Store(int64(model.MicrosOf(began)))
		} else if ctx.Err() == nil {
			s.log.Warn("could not recompute usage; trying again", "error", err)
		}
		took := s.now().Sub(began)
		if !pause.For(ctx, min(max(2*took, shortestRest), longestRest, max(longestCycle-took, shortestRest/4))) {
			return
		}
	}
}

// refresher decides which clusters to recompute, and when.
type refresher struct {
	*Service
	live, backlogs *lane
	chores         *chores

	// These are the passes' own.
	team     team
	config   *model.Config
	polledAt time.Time
	arrived  map[model.ClusterSlot]uint64

	mutex sync.Mutex
	// agendas holds this worker's clusters.
	agendas map[string]*agenda
}

func newRefresher(s *Service) *refresher {
	return &refresher{
		Service: s, live: s.newLane(liveSummaryBytes), backlogs: s.newLane(backlogSummaryBytes), chores: &chores{Service: s},
		team: team{self: model.Worker{ID: rand.Uint64(), Attribution: model.AttributionVersion}}, agendas: map[string]*agenda{},
	}
}

func (r *refresher) pass(ctx context.Context) error {
	// Arrivals come first, so that what is stored while the clusters are listed is seen by one or the other.
	for _, step := range []func(context.Context) error{r.inForce.Reload, r.readArrivals, r.readTeam} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	now := model.MicrosOf(r.now())
	var jobs []job
	taken := map[string]task{}
	r.mutex.Lock()
	// In one order, each cluster waits as long between two passes.
	for _, cluster := range slices.Sorted(maps.Keys(r.agendas)) {
		a := r.agendas[cluster]
		a.claimed = slices.Contains(r.team.claimed, cluster)
		if next, task := a.takeQuick(cluster, now); task.exists {
			jobs, taken[cluster] = append(jobs, next), task
		}
	}
	r.mutex.Unlock()
	return r.note(r.live.recompute(ctx, jobs), func(cluster string, a *agenda, done outcome) {
		a.quick.merge(done.next)
		if a.backlog.merge(done.backlog); done.err != nil {
			a.quick.add(taken[cluster].from, now+retryAfter)
		}
	})
}

// takeTurns serves the backlogs that have waited longest, and reports whether there were any.
func (r *refresher) takeTurns(ctx context.Context) bool {
	now := model.MicrosOf(r.now())
	var jobs []job
	r.mutex.Lock()
	byWait := slices.SortedFunc(maps.Keys(r.agendas), func(a, b string) int { return cmp.Compare(r.agendas[a].servedAt, r.agendas[b].servedAt) })
	for _, cluster := range byWait {
		if a := r.agendas[cluster]; a.wantsTurn(now) && len(jobs) < clustersPerTurn {
			jobs, a.turn, a.backlog = append(jobs, jobFrom(cluster, a.backlog.from, now, endedSlots)), a.backlog, task{}
		}
	}
	r.mutex.Unlock()
	err := r.note(r.backlogs.recompute(ctx, jobs), func(_ string, a *agenda, done outcome) {
		servedAt := a.servedAt
		// One that the round had no time for keeps its place.
		if a.endTurn(done, model.MicrosOf(r.now())); !done.published && done.backlog.exists {
			a.servedAt = servedAt
		}
	})
	if err != nil && ctx.Err() == nil {
		r.log.Warn("could not recompute usage; trying again", "error", err)
	}
	return len(jobs) > 0
}

// note enters outcomes in the agendas of the clusters that are still this worker's, and returns the first failure.
func (r *refresher) note(outcomes map[string]outcome, enter func(cluster string, a *agenda, done outcome)) (first error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for cluster, done := range outcomes {
		if done.published {
			r.log.Debug("recomputed usage", "cluster", cluster)
			r.chores.noteRuns(done.replaced)
		}
		a := r.agendas[cluster]
		if a == nil {
			continue
		}
		newer := errors.Is(done.err, errNewerVersion)
		if newer && !a.leftToNewer {
			r.log.Warn("leaving a cluster's usage alone", "error", done.err)
		} else if !newer {
			first = cmp.Or(first, done.err)
		}
		a.leftToNewer = newer
		enter(cluster, a, done)
	}
	return first
}

func (r *refresher) readArrivals(ctx context.Context) error {
	polledAt, since := r.now(), time.Duration(0)
	if !r.polledAt.IsZero() {
		since = polledAt.Sub(r.polledAt)
	}
	arrivals, err := r.store.Fleet().Arrivals(ctx, since+arrivalsOverlap)
	if err != nil {
		return err
	}
	if since > 24*time.Hour {
		r.team.members = nil // Arrivals are not kept for long, so start anew.
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	arrived, added := make(map[model.ClusterSlot]uint64, len(arrivals)), map[string]uint64{}
	for _, arrival := range arrivals {
		key := model.ClusterSlot{Cluster: arrival.Cluster, Slot: minuteAt(arrival.Minute)}
		if arrived[key] = arrival.Facts; arrival.Facts <= r.arrived[key] {
			continue
		}
		if r.chores.noteArrival(); !r.team.owns(arrival.Cluster) {
			continue
		}
		if added[arrival.Cluster] += arrival.Facts - r.arrived[key]; arrival.Earliest == model.LatestTime {
			r.chores.reprice.Store(true)
		} else {
			r.agendaOf(arrival.Cluster).quick.add(arrival.Earliest, model.MicrosOf(polledAt))
		}
	}
	for cluster, a := range r.agendas {
		a.flooded = float64(added[cluster]) > floodFactsPerSecond*max(since, shortestRest).Seconds()
	}
	r.polledAt, r.arrived = polledAt, arrived
	return nil
}

func (r *refresher) agendaOf(cluster string) *agenda {
	if r.agendas[cluster] == nil {
		r.agendas[cluster] = &agenda{}
	}
	return r.agendas[cluster]
}

// readTeam looks through all the history of each cluster that has become this worker's, or whose rules have changed.
func (r *refresher) readTeam(ctx context.Context) error {
	running, err := r.store.Fleet().Workers(ctx, workerSilence)
	if err != nil {
		return err
	}
	next, config := teamOf(r.team.self, running), r.inForce.Get()
	reconfigured := !reflect.DeepEqual(config, r.config)
	newRules := reconfigured && (r.config == nil || !reflect.DeepEqual(config.Rules(), r.config.Rules()))
	if newRules || !slices.Equal(next.members, r.team.members) {
		histories, err := r.store.Fleet().Histories(ctx, nil)
		if err != nil {
			return err
		}
		r.takeOver(histories, next, newRules)
	}
	r.team, r.config = next, config
	if r.chores.shared.Store(next.owns(sharedChores)); reconfigured {
		r.chores.reprice.Store(true)
	}
	return nil
}

func (r *refresher) takeOver(histories []model.History, next team, newRules bool) {
	now := model.MicrosOf(r.now())
	r.mutex.Lock()
	defer r.mutex.Unlock()
	maps.DeleteFunc(r.agendas, func(cluster string, _ *agenda) bool { return !next.owns(cluster) })
	for _, history := range histories {
		if next.owns(history.Cluster) && (newRules || !r.team.owns(history.Cluster)) {
			a := r.agendaOf(history.Cluster)
			a.quick.add(now-model.HourGrace, now)
			a.backlog.add(history.From, now)
		}
	}
	r.log.Info("keeping usage fresh", "clusters", len(r.agendas), "workers", len(next.members))
}
