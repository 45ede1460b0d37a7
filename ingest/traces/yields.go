package traces

import (
	"slices"
	"sync"
	"time"
)

const (
	// A cluster's exports may measure nothing for this long after one did, and this long after a warning.
	barrenPatience = 10 * time.Minute
	// Exports that hold only spans below a server span may be completed by the next.
	earlyExports = 2
)

// yields notices the clusters whose exports measure nothing.
type yields struct {
	mu       sync.Mutex
	clusters map[string]yield
}

type yield struct {
	quietUntil time.Time
	barren     int
}

// warrantsWarning is told how many responses an export measured.
func (y *yields) warrantsWarning(cluster string, export []piece, measured int, now time.Time) bool {
	y.mu.Lock()
	defer y.mu.Unlock()
	state := y.clusters[cluster]
	state.barren++
	early := state.barren <= earlyExports && len(export) > 0 && !slices.ContainsFunc(export, func(p piece) bool { return p.server })
	warn := measured == 0 && !early && !now.Before(state.quietUntil)
	if measured > 0 || warn {
		state = yield{quietUntil: now.Add(barrenPatience)}
	}
	y.clusters[cluster] = state
	return warn
}
