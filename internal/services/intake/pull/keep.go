package pull

import (
	"context"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/kubetoll/kubetoll/internal/ground/pause"
	"github.com/kubetoll/kubetoll/internal/ground/retry"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	// A lease is renewed this often, or at each poll if those are closer, and lapses after some renewals are missed.
	renewEvery     = 5 * time.Second
	missedRenewals = 4
	// After a failure the wait grows to so many intervals.
	longestBackOff = 5
)

// KeepOptions are Keep's settings. The functions are called concurrently.
type KeepOptions struct {
	// Interval is the time between two polls of a log group or a bucket.
	Interval time.Duration
	// Lags is told every few seconds how far back each source is, whoever holds it.
	Lags func(map[string]time.Duration)
	// Read is told of each number of bytes, and Failed of each poll that fails.
	Read   func(source string, bytes int)
	Failed func(source string)
}

// keeper holds leases, and runs a job for each.
type keeper struct {
	*Service
	KeepOptions
	id      uint64
	tick    time.Duration
	running map[string]runningJob
	// statuses are the last that the store gave, and known says since when each source is configured.
	statuses []model.SourceStatus
	known    map[string]time.Time
}

type runningJob struct {
	source model.Source
	stop   func()
}

// Keep reads the configured sources until ctx ends. Any number of processes may run it: one holds each source,
// and another takes over when that stops or dies.
func (s *Service) Keep(ctx context.Context, options KeepOptions) {
	k := &keeper{
		Service: s, KeepOptions: options, id: rand.Uint64() | 1, tick: min(renewEvery, options.Interval),
		running: map[string]runningJob{}, known: map[string]time.Time{},
	}
	pause.Every(ctx, k.tick, func() {
		sources := s.Config().Sources
		if err := k.renew(ctx, sources); err != nil && ctx.Err() == nil {
			// Whoever was reading carries on, and its writes tell of the store's trouble.
			s.Log.Debug("could not renew the sources' leases", "error", err)
		}
		k.reportLags(ctx, sources)
	})
	var held []string
	for name, job := range k.running {
		job.stop()
		held = append(held, name)
	}
	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = s.Store.Hold(leaving, 0, held) // Otherwise the leases lapse.
}

// renew takes the leases that are free. Of several processes that do so at once the last wins, and the others
// find that out before they start.
func (k *keeper) renew(ctx context.Context, sources []model.Source) error {
	for name, job := range k.running {
		if !slices.ContainsFunc(sources, func(source model.Source) bool { return reflect.DeepEqual(source, job.source) }) {
			job.stop()
			delete(k.running, name)
		}
	}
	if len(sources) == 0 {
		return nil
	}
	holders, err := k.Store.Holders(ctx, max(missedRenewals*k.tick, 2*time.Second))
	if err != nil {
		return err
	}
	var wanted []string
	for _, source := range sources {
		name := source.Name()
		job, running := k.running[name]
		switch holder := holders[name]; {
		case holder == k.id && !running:
			k.running[name] = k.start(ctx, source)
			fallthrough
		case holder == k.id || holder == 0:
			wanted = append(wanted, name)
		case running:
			k.Log.Info("another process has taken over a source", "source", name)
			job.stop()
			delete(k.running, name)
		}
	}
	return k.Store.Hold(ctx, k.id, wanted)
}

func (k *keeper) start(ctx context.Context, source model.Source) runningJob {
	ctx, cancel := context.WithCancel(ctx)
	name := source.Name()
	var reading sync.WaitGroup
	reading.Go(func() {
		j := k.newJob(source, func(bytes int) { k.Read(name, bytes) })
		defer j.close()
		k.Log.Info("reading a source", "source", name)
		waits := retry.Policy{First: k.tick, Longest: longestBackOff * k.Interval}.Waits()
		for rest, failing, warned := time.Duration(0), false, ""; pause.For(ctx, rest); {
			done, err := j.poll(ctx)
			switch {
			case ctx.Err() != nil:
				return
			case err != nil:
				rest, failing = waits.NextBackOff(), true
				k.Failed(name)
				k.Log.Warn("cannot read a source", "source", name, "error", err, "retry_in", rest.Round(time.Millisecond))
				continue
			case failing:
				k.Log.Info("a source can be read again", "source", name)
			}
			waits.Reset()
			if rest, failing = k.Interval, false; done.rest != nil {
				rest = done.rest(rest)
			}
			if j.status.Warning != warned && j.status.Warning != "" {
				k.Log.Warn(j.status.Warning, "source", name)
			}
			warned = j.status.Warning
		}
	})
	return runningJob{source, func() { cancel(); reading.Wait() }}
}

func (k *keeper) reportLags(ctx context.Context, sources []model.Source) {
	if statuses, err := k.Store.Statuses(ctx, sources); err == nil {
		k.statuses = statuses
	}
	now, lags := k.Now(), map[string]time.Duration{}
	for _, status := range k.statuses {
		if k.known[status.Source].IsZero() {
			k.known[status.Source] = now
		}
		// One that was never read to its end must not look up to date.
		if lags[status.Source] = status.Lag(model.MicrosOf(now)); status.ReadTo == 0 {
			lags[status.Source] = now.Sub(k.known[status.Source])
		}
	}
	k.Lags(lags)
}
