package notify

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/notify/wire"
)

const (
	// A target that has failed twice in a row is tried this often.
	retryEvery = 45 * model.Second
	// refusalsPerPass lets other posts by one that the target will not take.
	refusalsPerPass = 3
	receiptTimeout  = 5 * time.Second
	warnEvery       = model.Hour
)

type dispatcher struct {
	getenv func(string) string
	posted func(model.Protocol, error)
	held   func() bool
	now    func() time.Time
	log    *slog.Logger
	// failing has an entry for each target.
	failing map[string]*failure
}

// failure is zero for a target whose last pass went well.
type failure struct{ retryAt, warnedAt model.Micros }

// dispatch posts to the targets side by side, so that one that hangs delays no other.
func (d *dispatcher) dispatch(ctx context.Context, l *ledger, targets []target) {
	now := model.MicrosOf(d.now())
	var planned []func()
	for _, t := range targets {
		if d.failing[t.id] == nil {
			d.failing[t.id] = &failure{}
		}
		if state, posts := d.failing[t.id], t.posts(l.alerts, now); len(posts) > 0 && now >= state.retryAt {
			planned = append(planned, func() { d.serve(ctx, l, &t, posts, state, now) })
		}
	}
	var serving sync.WaitGroup
	for _, serve := range planned {
		serving.Go(serve)
	}
	serving.Wait()
}

func (d *dispatcher) serve(ctx context.Context, l *ledger, t *target, posts [][]item, state *failure, now model.Micros) {
	failedBefore := state.warnedAt != 0
	if failedBefore {
		// The same few must not always stand in front.
		rand.Shuffle(len(posts), func(i, j int) { posts[i], posts[j] = posts[j], posts[i] })
	}
	var failures []error
	for _, items := range posts {
		if ctx.Err() != nil || !d.held() || len(failures) == refusalsPerPass {
			break
		}
		// A stop waits for the answer and its receipt, or the next start would post again.
		if err := d.post(context.WithoutCancel(ctx), l, t, items); err != nil {
			if failures = append(failures, err); !errors.Is(err, wire.ErrRefused) {
				break
			}
		}
	}
	if len(failures) == 0 {
		*state = failure{}
		return
	}
	if failedBefore {
		state.retryAt = now + retryEvery - tickSlack
	}
	if address := t.Address(); now-state.warnedAt >= warnEvery {
		state.warnedAt = now
		d.log.Warn("could not notify; trying again until it works", address.Key(), address.Place(), "error", failures[0])
	}
}

func (d *dispatcher) post(ctx context.Context, l *ledger, t *target, items []item) error {
	messages, ids := make([]wire.Message, len(items)), make([]string, len(items))
	for i := range items {
		messages[i], ids[i] = items[i].Message, items[i].ID
	}
	address, receipt := t.Address(), model.Receipt{Post: digest(ids...)}
	err := wire.Post(ctx, address, d.getenv, receipt.Post, messages)
	if d.posted(address.Protocol, err); err != nil {
		return err
	}
	d.log.Debug("notified", address.Key(), address.Place(), "messages", len(items))
	receipt.At = model.MicrosOf(d.now())
	l.mutex.Lock()
	for _, item := range items {
		receipts := item.alert.Owed[t.id]
		if item.isEnd {
			receipts.End = receipt
		} else {
			receipts.Start = receipt
		}
		item.alert.Owed[t.id], l.unsaved[item.alert] = receipts, true
	}
	l.mutex.Unlock()
	ctx, cancel := context.WithTimeout(ctx, receiptTimeout)
	defer cancel()
	return l.save(ctx)
}
