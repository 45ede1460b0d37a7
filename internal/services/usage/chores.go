package usage

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kubetoll/kubetoll/internal/ground/pause"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	repriceEvery = 30 * time.Second
	// repriceRestFactor keeps background pricing to a fiftieth of the time, since each reads all of a running month.
	repriceRestFactor = 50
	tidyEvery         = 10 * time.Minute
	// rollUpRestFactor keeps roll-ups to a fifth of the time, as when they catch up after an upgrade.
	rollUpRestFactor = 4
)

// chores follow recomputation. They run beside it, since they may take seconds, and only when something has changed.
type chores struct {
	*Service
	// shared is set for the one worker that does those which are about all clusters.
	shared    atomic.Bool
	reprice   atomic.Bool
	arrivedAt atomic.Int64

	mutex    sync.Mutex
	replaced []model.RunID
}

func (c *chores) noteArrival() { c.arrivedAt.Store(int64(model.MicrosOf(c.now()))) }

func (c *chores) noteRuns(replaced []model.RunID) {
	c.reprice.Store(true)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.replaced = append(c.replaced, replaced...)
}

func (c *chores) keepPriced(ctx context.Context) {
	var pricedHour model.Micros
	for wait := shortestRest; pause.For(ctx, wait); {
		began := c.now()
		// A bill by the hour grows with each one.
		hour := model.MicrosOf(began).Floor(model.Hour)
		if wait = shortestRest; !c.reprice.Swap(false) && (hour == pricedHour || !c.shared.Load()) {
			continue
		}
		if err := c.Service.reprice(ctx); err != nil && ctx.Err() == nil {
			c.reprice.Store(true)
			c.log.Warn("could not bring the charges view up to date; trying again", "error", err)
		}
		pricedHour, wait = hour, max(repriceEvery, repriceRestFactor*c.now().Sub(began))
	}
}

func (c *chores) keepTidy(ctx context.Context) {
	c.noteArrival()
	var since model.Micros
	for wait := repriceEvery; pause.For(ctx, wait); wait = tidyEvery {
		began := model.MicrosOf(c.now())
		// A local day ends, and its UTC day, within two days of the facts.
		if c.shared.Load() && began-model.Micros(c.arrivedAt.Load()) < 2*model.Day {
			err := c.rollUp(ctx, func(_, _ int, took time.Duration) { pause.For(ctx, rollUpRestFactor*took) })
			if err != nil && ctx.Err() == nil {
				c.log.Warn("could not roll up usage; reports on past days are slower until it can", "error", err)
			}
		}
		// The first look goes through all days, which a start should not be burdened with.
		if wait != tidyEvery {
			continue
		}
		c.mutex.Lock()
		replaced := c.replaced
		c.replaced = nil
		c.mutex.Unlock()
		if len(replaced) == 0 && !c.shared.Load() {
			continue
		}
		if err := c.dropHidden(ctx, since, replaced); err == nil {
			// What another process has replaced by now is abandoned by then.
			since = began - abandonedAfter - model.Hour
		} else if ctx.Err() == nil {
			c.log.Warn("could not drop replaced usage; trying again later", "error", err)
		}
	}
}
