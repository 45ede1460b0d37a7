package notify

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kubetoll/kubetoll/internal/ground/pause"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	// passEvery is how soon a post is tried again. A pass with nothing due asks the store nothing.
	passEvery = 15 * time.Second
	// tickSlack keeps a pass that comes a moment early from putting off what is due.
	tickSlack = model.Second
)

// Run keeps the findings' history and sends notifications until ctx ends. Any number of processes may run it.
// posted is told of each attempt at a post.
func (s *Service) Run(ctx context.Context, getenv func(string) string, posted func(model.Protocol, error)) {
	warn := func(ctx context.Context, message string, err error) {
		if err != nil && ctx.Err() == nil {
			s.log.Warn(message, "error", err)
		}
	}
	queue := s.newReviewQueue()
	var polling sync.WaitGroup
	defer polling.Wait()
	polling.Go(func() {
		for wait := firstPollAfter; pause.For(ctx, wait); wait = pollEvery {
			warn(ctx, "could not see which clusters have new facts; trying again", queue.poll(ctx))
		}
	})
	l := &lease{store: s.store.Fleet(), process: rand.Uint64()}
	wanted := func() bool { return len(s.config().Notify) > 0 || len(queue.dueBy(model.LatestTime)) > 0 }
	l.whileHeld(ctx, wanted, func(err error) { warn(ctx, "could not agree on who notifies; trying again", err) }, func(ctx context.Context) {
		s.log.Debug("this process notifies")
		n := s.newNotifier(queue, getenv, posted, l.held)
		var aside sync.WaitGroup
		defer aside.Wait()
		aside.Go(func() {
			pause.Every(ctx, passEvery, func() { warn(ctx, "could not record findings; trying again", n.reviewDue(ctx, pause.For)) })
		})
		pause.Every(ctx, passEvery, func() { warn(ctx, "could not look for what to notify of; trying again", n.pass(ctx)) })
	})
}

// notifier is one process's state for as long as it holds the lease.
type notifier struct {
	*Service
	queue      *reviewQueue
	ledger     *ledger
	dispatcher dispatcher
	watches    []watch
	// reviewed is set when a finding's record has changed.
	reviewed atomic.Bool
}

// watch is one kind of alert, and when it is looked for.
type watch struct {
	kind  model.AlertKind
	every model.Micros
	// rest is the least time between two alerts of one condition, which is what keeps one that flaps quiet.
	rest model.Micros
	// look returns nil if nothing can have changed since the last time.
	look func(context.Context, moment) (*sighting, error)
	due  model.Micros
}

// moment is what a look goes by.
type moment struct {
	now    model.Micros
	config *model.Config
	zone   *time.Location
	// open lists the kind's alerts that still last.
	open []*model.Alert
}

func (m moment) isOpen(key string) bool {
	return slices.ContainsFunc(m.open, func(a *model.Alert) bool { return a.Key == key })
}

// clock writes a time for a message.
func (m moment) clock(t model.Micros) string {
	return t.Time().In(m.zone).Format("2006-01-02 15:04 MST")
}

func (s *Service) newNotifier(queue *reviewQueue, getenv func(string) string, posted func(model.Protocol, error), held func() bool) *notifier {
	n := &notifier{Service: s, queue: queue, dispatcher: dispatcher{getenv: getenv, posted: posted, held: held, log: s.log, now: s.now, failing: map[string]*failure{}}}
	n.watches = []watch{
		{kind: model.BudgetAlert, every: model.Minute, rest: remembered, look: (&budgetWatcher{Service: s}).look},
		{kind: model.FindingAlert, every: model.Minute, rest: 7 * model.Day, look: (&findingWatcher{Service: s, reviewed: &n.reviewed}).look},
		{kind: model.SilenceAlert, every: 5 * model.Minute, rest: 6 * model.Hour, look: (&silenceWatcher{Service: s}).look},
		{kind: model.MonthAlert, every: model.Minute, rest: remembered, look: (&monthWatcher{Service: s}).look},
		{kind: model.JumpAlert, every: model.Quarter, rest: model.Day, look: s.lookForJumps},
	}
	return n
}

// pass looks for what is due and wanted, and posts what is owed. A look that fails holds up nothing else.
func (n *notifier) pass(ctx context.Context) (err error) {
	at := moment{now: model.MicrosOf(n.now()), config: n.config()}
	if len(at.config.Notify) == 0 {
		return nil
	}
	if at.zone, err = at.config.Location(); err == nil && n.ledger == nil {
		n.ledger, err = readLedger(ctx, n.store.Fleet(), at.now)
	}
	if err != nil {
		return err
	}
	var failures []error
	targets := targetsOf(at.config)
	for i := range n.watches {
		w := &n.watches[i]
		if at.now < w.due || !slices.ContainsFunc(targets, func(t target) bool { return t.Takes(w.kind) }) {
			continue
		}
		if err := n.observe(ctx, w, at); err != nil {
			failures, w.due = append(failures, fmt.Errorf("%s: %w", w.kind, err)), at.now+model.Minute-tickSlack
		}
	}
	n.ledger.address(targets, at.now)
	// An alert is stored before it is posted, so that it keeps its ID whatever happens next.
	if err = n.ledger.save(ctx); err == nil {
		n.dispatcher.dispatch(ctx, n.ledger, targets)
	}
	return errors.Join(append(failures, err)...)
}

func (n *notifier) observe(ctx context.Context, w *watch, at moment) error {
	w.due, at.open = at.now+w.every-tickSlack, n.ledger.open(w.kind)
	seen, err := w.look(ctx, at)
	if err != nil || seen == nil {
		return err
	}
	return n.ledger.enter(ctx, w, seen, at.now)
}

// changeMark spares a look while what it rests on stays the same, for an hour at most.
type changeMark struct {
	config *model.Config
	mark   int64
	hour   model.Micros
}

func markOf(at moment, mark int64) changeMark {
	return changeMark{at.config, mark, at.now.Floor(model.Hour)}
}

func (c changeMark) equals(other changeMark) bool { return reflect.DeepEqual(c, other) }
