// Package gather does with one call the work that many ask for at the same time.
package gather

import (
	"errors"
	"sync"
	"time"
)

// Group runs the items of one key together. While a call runs, those who bring the same key gather for the next,
// so each is served by a call that began after it asked.
type Group[Item any] struct {
	mutex sync.Mutex
	// gathering has an entry for each key that is running.
	gathering map[string][]waiter[Item]
	running   chan struct{}
}

type waiter[Item any] struct {
	item Item
	// done gets the call's outcome, or errLeads.
	done chan error
}

var errLeads = errors.New("it is this waiter's turn to make the call")

// NewGroup returns a Group that makes a bounded number of calls at once.
func NewGroup[Item any](callsAtOnce int) *Group[Item] {
	return &Group[Item]{gathering: map[string][]waiter[Item]{}, running: make(chan struct{}, callsAtOnce)}
}

// Do returns the outcome of the call that took the item. That may be the call of another who gave the same key.
func (g *Group[Item]) Do(key string, item Item, call func([]Item) error) error {
	self := waiter[Item]{item, make(chan error, 1)}
	g.mutex.Lock()
	others, isRunning := g.gathering[key]
	g.gathering[key] = append(others, self)
	g.mutex.Unlock()
	if isRunning {
		if err := <-self.done; !errors.Is(err, errLeads) {
			return err
		}
	}
	g.linger(key)
	g.running <- struct{}{}
	g.mutex.Lock()
	waiters := g.gathering[key]
	g.gathering[key] = nil
	g.mutex.Unlock()
	items := make([]Item, len(waiters))
	for i, w := range waiters {
		items[i] = w.item
	}
	err := call(items)
	<-g.running
	for _, w := range waiters {
		w.done <- err
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if next := g.gathering[key]; len(next) > 0 {
		next[0].done <- errLeads
	} else {
		delete(g.gathering, key)
	}
	return err
}

// linger waits briefly while others keep coming. Without it, a crowd that takes many steps would split in two at each.
func (g *Group[Item]) linger(key string) {
	const gap, mostGaps = 2 * time.Millisecond, 25
	for gaps, seen := 0, 0; gaps < mostGaps; gaps++ {
		g.mutex.Lock()
		gathered := len(g.gathering[key])
		g.mutex.Unlock()
		if gathered == seen {
			return
		}
		seen = gathered
		time.Sleep(gap)
	}
}
