package access

import (
	"context"
	"runtime"
	"sync"
	"time"
)

const (
	// Viewers must not starve ingestion of the store.
	maxQueries = 6
	// An answer that takes longer than this lets the next begin beside it.
	longestTurn = 10 * time.Second
)

// line has answers made in the order in which they were asked for, a few at a time.
type line struct{ turns, running chan struct{} }

func newLine(turns int) *line {
	return &line{turns: make(chan struct{}, turns), running: make(chan struct{}, maxQueries)}
}

// heavyLine leaves cores to the webhook and the store, since one answer about a fleet keeps two busy.
func heavyLine() *line { return newLine(max(1, runtime.GOMAXPROCS(0)/2)) }

// lightLine is for answers that take little work, which so need not wait behind the others.
func lightLine() *line { return newLine(maxQueries) }

func (l *line) enter(ctx context.Context) (leave func(), err error) {
	select {
	case l.turns <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	endTurn := sync.OnceFunc(func() { <-l.turns })
	select {
	case l.running <- struct{}{}:
	case <-ctx.Done():
		endTurn()
		return nil, ctx.Err()
	}
	overdue := time.AfterFunc(longestTurn, endTurn)
	return func() {
		overdue.Stop()
		endTurn()
		<-l.running
	}, nil
}
