package usage

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/store"
)

const (
	// Results are published together until they reach this age, since small inserts are costly. People wait for live ones.
	publishAfter, publishLiveAfter = 10 * model.Second, 2 * model.Second
	// A slot with more facts than this is stored before the next begins, so that two never share the memory.
	overlapBelowFacts = 300_000
	// abandonedAfter is when usage that no pointer names is taken for the remains of a crash.
	abandonedAfter = 2 * model.Hour
)

// job asks for some of a cluster's history to be recomputed.
type job struct {
	model.History
	choice slotChoice
}

// lane runs one round at a time, and keeps from one to the next what may be read again.
type lane struct {
	*Service
	summaries *summaryCache
	// afterHour is called for each hour that a round has been through.
	afterHour func()
}

func (s *Service) newLane(summaryBytes int) *lane {
	return &lane{Service: s, summaries: newSummaryCache(summaryBytes), afterHour: func() {}}
}

// round recomputes several clusters one after another. Their small slots share queries and inserts.
type round struct {
	store     *store.Store
	clock     func() time.Time
	newRunID  func(after model.RunID) model.RunID
	afterHour func()
	summaries *summaryCache

	// waiting are the clusters whose turn is still to come.
	waiting []*recomputation
	held    map[string]*heldRequests
	// effort has gone into slots that have ended.
	effort uint64

	// results wait to be published. Their usage has gone to the publisher.
	results   []model.RunResult
	publisher *store.Publisher
	// publishing gives the publisher one job at a time, while the next slot is computed.
	publishing errgroup.Group
}

// recompute returns an outcome for each job's cluster. One cluster's failure leaves the others done.
func (l *lane) recompute(ctx context.Context, jobs []job) map[string]outcome {
	outcomes, choices, histories := map[string]outcome{}, map[string]slotChoice{}, make([]model.History, len(jobs))
	for i, job := range jobs {
		choices[job.Cluster], histories[i] = job.choice, job.History
	}
	defer l.summaries.rest(l.now())
	var effort uint64
	err := l.eachGroup(ctx, histories, func(group []*timeline) error {
		r := &round{
			store: l.store, clock: l.now, newRunID: l.newRunID, afterHour: l.afterHour, summaries: l.summaries,
			effort: effort, publisher: l.store.NewPublisher(""),
		}
		for _, t := range group {
			if choice := choices[t.Cluster]; choice != forcedSlots && t.hasNewerVersion() {
				outcomes[t.Cluster] = failure(t.Cluster, errNewerVersion)
			} else {
				r.waiting = append(r.waiting, &recomputation{round: r, timeline: t, choice: choice})
			}
		}
		all := slices.Clone(r.waiting)
		if err := r.run(ctx); err != nil {
			return err
		}
		for _, c := range all {
			outcomes[c.Cluster] = c.outcome
		}
		effort = r.effort
		return nil
	})
	// Only a round of its own tells whether a cluster was the cause.
	oneByOne := err != nil && len(jobs) > 1 && l.store.Ping(ctx) == nil
	for i, job := range jobs {
		if _, done := outcomes[job.Cluster]; !done && oneByOne {
			maps.Copy(outcomes, l.recompute(ctx, jobs[i:i+1]))
		} else if !done {
			outcomes[job.Cluster] = failure(job.Cluster, err)
		}
	}
	return outcomes
}

func failure(cluster string, err error) outcome {
	return outcome{err: fmt.Errorf("recompute usage of cluster %s: %w", cluster, err)}
}

// newRunID is above a slot's last run even if that came from a faster clock, and above all that this process has given out.
func (s *Service) newRunID(after model.RunID) model.RunID {
	for {
		last := s.lastBegan.Load()
		if began := max(model.MicrosOf(s.now()), model.Micros(last)+1); s.lastBegan.CompareAndSwap(last, int64(began)) {
			return model.NewRunID(max(began, after.Began()+1))
		}
	}
}

func (r *round) run(ctx context.Context) error {
	defer r.publisher.Abandon()
	// The facts that the timelines count must be on every replica.
	err := r.store.CatchUp(ctx)
	for err == nil && len(r.waiting) > 0 {
		next := r.waiting[0]
		r.waiting = r.waiting[1:]
		err = next.redoAll(ctx)
		next.reader = nil
	}
	if err == nil {
		err = r.publish(ctx)
	}
	return cmp.Or(r.publishing.Wait(), err)
}

func (r *round) add(ctx context.Context, run model.Run, usage model.UsageRows, summary []byte) error {
	r.summaries.keep(run, summary)
	r.results = append(r.results, model.RunResult{Run: run, Summary: summary})
	if err := r.publishing.Wait(); err != nil {
		return err
	}
	r.publishing.Go(func() error { return r.publisher.Add(ctx, run, usage) })
	if run.Facts < overlapBelowFacts {
		return nil
	}
	return r.publishing.Wait()
}

func (r *round) publishIfDue(ctx context.Context) error {
	if len(r.results) > 0 && (r.unpublishedFor() >= publishAfter || r.unpublishedFor() >= publishLiveAfter && r.results[len(r.results)-1].Live) {
		return r.publish(ctx)
	}
	return nil
}

func (r *round) unpublishedFor() model.Micros {
	return model.MicrosOf(r.clock()) - r.results[0].ID.Began()
}

func (r *round) publish(ctx context.Context) error {
	if err := r.publishing.Wait(); err != nil || len(r.results) == 0 {
		return err
	}
	if r.unpublishedFor() > abandonedAfter/2 {
		return fmt.Errorf("the run of %s took over an hour, so another process may have dropped it", r.results[0].Start.Time())
	}
	// A month sealed meanwhile may have lost its facts while they were being read.
	frozen, err := readFrozenTimes(ctx, r.store)
	if err != nil {
		return err
	}
	results := slices.DeleteFunc(r.results, func(result model.RunResult) bool { return frozen[result.Cluster].isFinal(result.Slot) })
	r.results = nil
	r.publishing.Go(func() error { return r.publisher.Publish(ctx, results) })
	return nil
}
