package traces

import (
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	// Between this many spans and twice as many wait for the rest of their request, in about 20 MB.
	maxWaiting = 100_000
	// maxDepth is well above the apiserver's nesting. It ends a chain of parents that loops.
	maxDepth = 16
)

// joiner gives server spans their audit ID. Before Kubernetes 1.34 only the handlers' spans have it, and they hang
// below the server span by way of others, such as authentication's. So the ID climbs from parent to parent, and
// waits wherever one has not arrived. The zero value is ready, and safe for concurrent use.
type joiner struct {
	mu sync.Mutex
	// When newer is full it becomes older, whose spans are given up. Most are of requests that no handler traces.
	newer, older map[spanKey]waitingSpan
}

// waitingSpan is a span that has arrived, an audit ID that has climbed to it, or both.
type waitingSpan struct {
	piece
	// child is the span that the ID came through.
	child spanKey
}

// joined is the requests that an export completed.
type joined struct {
	spans   []model.Span
	servers map[spanKey]bool
}

// join takes one export. The same export gives the same spans until forget is called, so a sender may try it again.
func (j *joiner) join(cluster string, export []piece) joined {
	j.mu.Lock()
	defer j.mu.Unlock()
	// One cluster's spans never complete another's.
	own := spanKey(xxhash.Sum64String(cluster))
	done := joined{servers: map[spanKey]bool{}}
	for _, p := range export {
		if p.key == 0 {
			done.spans = append(done.spans, p.Span)
			continue
		}
		p.key ^= own
		if !p.server {
			p.parent ^= own
		}
		if p.audited && !p.server {
			// It needs nothing from the spans below it.
			j.remove(p.key)
			j.climb(waitingSpan{piece: p}, &done)
			continue
		}
		earlier := j.get(p.key)
		if !p.audited {
			p.ID, p.audited = earlier.ID, earlier.audited
		}
		span := waitingSpan{p, earlier.child}
		j.put(span)
		if p.audited {
			j.climb(span, &done)
		}
	}
	return done
}

// climb carries a span's audit ID up to the nearest server span, or as far as its ancestors have arrived.
func (j *joiner) climb(span waitingSpan, done *joined) {
	for depth := 0; !span.server; depth++ {
		if span.parent == 0 || depth == maxDepth {
			return
		}
		parent := j.get(span.parent)
		if !parent.audited {
			parent.key, parent.child, parent.ID, parent.audited = span.parent, span.key, span.ID, true
			j.put(parent)
		}
		span = parent
	}
	if !done.servers[span.key] {
		done.servers[span.key], done.spans = true, append(done.spans, span.Span)
	}
}

// forget makes room, once the spans are stored.
func (j *joiner) forget(done joined) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for key := range done.servers {
		for key != 0 {
			child := j.get(key).child
			j.remove(key)
			key = child
		}
	}
}

func (j *joiner) get(key spanKey) waitingSpan {
	if span, found := j.newer[key]; found {
		return span
	}
	return j.older[key]
}

func (j *joiner) put(span waitingSpan) {
	if j.newer == nil || len(j.newer) >= maxWaiting {
		j.older, j.newer = j.newer, map[spanKey]waitingSpan{}
	}
	j.newer[span.key] = span
}

func (j *joiner) remove(key spanKey) {
	delete(j.newer, key)
	delete(j.older, key)
}
