package intake

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/kubetoll/kubetoll/internal/ground/pause"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	refusalsEvery = 2 * time.Second
	// Senders without a token choose the address, so what they can have stored is bounded.
	maxRefusalKinds = 64
	maxReasonRunes  = 300
)

type refusalKind struct {
	cluster string
	status  int
}

// Refusals counts the posts that the webhook refuses, and hands the counts on. The zero value is ready for concurrent use.
type Refusals struct {
	mu     sync.Mutex
	counts map[refusalKind]model.RefusedPosts
}

// Add counts posts. Those to more addresses than it can tell apart count for no cluster.
func (r *Refusals) Add(posts model.RefusedPosts) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, known := r.counts[refusalKind{posts.Cluster, posts.Status}]; !known && len(r.counts) >= maxRefusalKinds {
		posts.Cluster = ""
	}
	if r.counts == nil {
		r.counts = map[refusalKind]model.RefusedPosts{}
	}
	kind := refusalKind{posts.Cluster, posts.Status}
	posts.Posts, posts.Reason = posts.Posts+r.counts[kind].Posts, fmt.Sprintf("%.*s", maxReasonRunes, posts.Reason)
	r.counts[kind] = posts
}

// HandOn writes the counts to a sink until ctx ends. What the sink fails to take, it is given again unchanged, and so counts once.
func (r *Refusals) HandOn(ctx context.Context, sink model.Sink) {
	var batch model.Batch
	for pause.For(ctx, refusalsEvery) {
		if len(batch.Refused) == 0 {
			batch.Refused = r.take()
		}
		if len(batch.Refused) > 0 && sink.Write(ctx, batch) == nil {
			batch.Refused = nil
		}
	}
}

func (r *Refusals) take() []model.RefusedPosts {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer clear(r.counts)
	return slices.Collect(maps.Values(r.counts))
}
