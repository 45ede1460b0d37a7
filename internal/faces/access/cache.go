package access

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
)

const (
	// QueryTimeout is how long a shared answer may take.
	QueryTimeout = 2 * time.Minute
	maxCached    = 64
)

// lifetime says how long an answer is used as it is, and how long it is still shown while a new one is fetched.
type lifetime struct{ fresh, usable time.Duration }

var (
	momentarily = lifetime{fresh: 2 * time.Second, usable: 2 * time.Second}
	briefly     = lifetime{fresh: 10 * time.Second, usable: 10 * time.Second}
	forAWhile   = lifetime{fresh: 15 * time.Second, usable: 2 * time.Minute}
	forLong     = lifetime{fresh: time.Minute, usable: 15 * time.Minute}
)

// cache shares the source's answers between viewers. Its key is the whole query, which includes any team filter.
type cache struct {
	flights singleflight.Group
	line    *line

	mu      sync.Mutex
	entries map[string]cacheEntry
}

type cacheEntry struct {
	value any
	made  time.Time
	life  lifetime
}

func newCache(line *line) *cache {
	return &cache{line: line, entries: map[string]cacheEntry{}}
}

// cached calls fetch, or reuses its answer to the same query. Callers must not modify the answer.
func cached[Query, Answer any](ctx context.Context, c *cache, life lifetime, query Query, fetch func(context.Context, Query) (Answer, error)) (answer Answer, err error) {
	encoded, err := json.Marshal(query)
	if err != nil {
		return answer, err
	}
	key := fmt.Sprintf("%T %s", answer, encoded)
	c.mu.Lock()
	entry, found := c.entries[key]
	c.mu.Unlock()
	age := time.Since(entry.made)
	if found && age < life.fresh {
		return entry.value.(Answer), nil
	}
	flight := c.flights.DoChan(key, func() (any, error) {
		return c.fill(ctx, key, life, func(ctx context.Context) (any, error) { return fetch(ctx, query) })
	})
	if found && age < life.usable {
		return entry.value.(Answer), nil
	}
	select {
	case <-ctx.Done():
		return answer, ctx.Err()
	case result := <-flight:
		if result.Err != nil {
			return answer, result.Err
		}
		return result.Val.(Answer), nil
	}
}

// fill outlives the viewer who asked first, since others may be waiting for the same answer.
func (c *cache) fill(ctx context.Context, key string, life lifetime, fetch func(context.Context) (any, error)) (value any, err error) {
	// Off the handler's goroutine, a panic would take the webhook down with it.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), QueryTimeout)
	defer cancel()
	leave, err := c.line.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	if value, err = fetch(ctx); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	// An answer about a fleet takes megabytes.
	maps.DeleteFunc(c.entries, func(_ string, entry cacheEntry) bool { return time.Since(entry.made) >= entry.life.usable })
	c.entries[key] = cacheEntry{value, time.Now(), life}
	if len(c.entries) > maxCached {
		oldest := key
		for other, entry := range c.entries {
			if entry.made.Before(c.entries[oldest].made) {
				oldest = other
			}
		}
		delete(c.entries, oldest)
	}
	return value, nil
}

// Keeper reuses what fetch made for a key for a minute, and then still gives it at once while it is made anew.
// The key must tell viewers apart.
func Keeper[Answer any]() func(ctx context.Context, key string, fetch func(context.Context) (Answer, error)) (Answer, error) {
	c := newCache(lightLine())
	return func(ctx context.Context, key string, fetch func(context.Context) (Answer, error)) (Answer, error) {
		return cached(ctx, c, forLong, key, func(ctx context.Context, _ string) (Answer, error) { return fetch(ctx) })
	}
}
