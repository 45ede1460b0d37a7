package pull

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/ingest/logfile"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	// One write takes so many requests, or what so much input holds.
	writeRequests, writeInputBytes = 64 << 10, 64 << 20
	maxMessageBytes                = 256 << 20
)

// message is one event of a log group, message of a subscription or record of a topic.
type message struct {
	place   string
	content []byte
	// origin, if set, is whose the message is, whatever it says.
	origin  *model.Origin
	offsets model.Offsets
}

// gatherer joins messages into large writes, and saves each checkpoint after what preceded it. It is safe for concurrent use.
type gatherer struct {
	job *job

	mutex           sync.Mutex
	parser          *logfile.Parser
	parsed, pending model.Batch
	inputBytes      int
	reached         map[string]model.Checkpoint
	// failure is for good, since a later checkpoint would vouch for what the failed write held.
	failure error
}

func newGatherer(j *job) *gatherer {
	return &gatherer{job: j, parser: logfile.NewParser(), reached: map[string]model.Checkpoint{}}
}

// add makes a reject of what it cannot read, so that no message holds up those behind it.
func (g *gatherer) add(ctx context.Context, m message) error {
	g.job.progress(len(m.content))
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.failure != nil || len(m.content) == 0 {
		return g.failure
	}
	take := func(parsed *model.Batch) error {
		for origin, run := range parsed.ByOrigin() {
			for i := range run.Rejects {
				run.Rejects[i].Offsets = m.offsets
			}
			g.pending.Mark(cmp.Or(m.origin, origin))
			g.pending.Requests, g.pending.Rejects = append(g.pending.Requests, run.Requests...), append(g.pending.Rejects, run.Rejects...)
		}
		if len(g.pending.Requests)+len(g.pending.Rejects) >= writeRequests || g.inputBytes >= writeInputBytes {
			g.write(ctx)
		}
		return g.failure
	}
	g.inputBytes += len(m.content)
	g.parser.Options = logfile.Options{MaxBytes: maxMessageBytes, Flush: take}
	g.parsed.Requests, g.parsed.Rejects = g.parsed.Requests[:0], g.parsed.Rejects[:0]
	_, unreadable := g.parser.ParseBytes(ctx, m.place, m.content, &g.parsed)
	if g.failure = cmp.Or(g.failure, ctx.Err()); g.failure != nil {
		return g.failure
	}
	if unreadable != nil {
		g.parsed.Mark(nil)
		g.parsed.Rejects = append(g.parsed.Rejects, rejectOf(m.place, unreadable))
	}
	return take(&g.parsed)
}

func rejectOf(place string, unreadable error) model.Reject {
	if problem, ok := errors.AsType[logfile.Problem](unreadable); ok {
		place, unreadable = problem.Name, problem.Err
	}
	return model.Reject{Place: place, Reason: unreadable.Error()}
}

// reach notes a checkpoint that holds once all that was added is stored.
func (g *gatherer) reach(key string, position int64) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.reached[key] = model.Checkpoint{Key: key, Position: position}
}

// flush stores all that was added, and then the checkpoints.
func (g *gatherer) flush(ctx context.Context) error {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.write(ctx)
	return g.failure
}

func (g *gatherer) write(ctx context.Context) {
	if g.failure == nil {
		g.failure = g.job.router.Write(ctx, g.pending)
	}
	if g.failure == nil {
		g.failure = g.job.Store.SaveCheckpoints(ctx, g.job.shelf, slices.Collect(maps.Values(g.reached)))
	}
	g.pending.Requests, g.pending.Rejects, g.inputBytes = g.pending.Requests[:0], g.pending.Rejects[:0], 0
	clear(g.reached)
}

// readAll reads some parts of a source at a time. One's failure leaves the others read and stored.
func readAll[Part any](ctx context.Context, g *gatherer, parts []Part, read func(Part) error) error {
	const partsAtOnce = 4
	var (
		reading  errgroup.Group
		failures = make([]error, len(parts))
	)
	reading.SetLimit(partsAtOnce)
	for i, part := range parts {
		reading.Go(func() error { failures[i] = read(part); return nil })
	}
	_ = reading.Wait() // The failures are kept apart.
	if err := g.flush(ctx); err != nil {
		return err
	}
	return firstFailures(slices.DeleteFunc(failures, func(err error) bool { return err == nil }))
}
