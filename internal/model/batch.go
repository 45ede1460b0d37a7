package model

import "context"

// Batch is a set of facts about one cluster.
type Batch struct {
	Cluster     string
	Requests    []Request
	Spans       []Span
	Scrapes     []Scrape
	Inventories []Inventory
	Rejects     []Reject
	// Refused name their own clusters.
	Refused []RefusedPosts
	// Origins marks the requests and rejects whose log entries name a managed cluster. It is not stored.
	Origins []OriginMark
}

// Answered counts the requests that are past the stage RequestReceived.
func (b *Batch) Answered() (count int) {
	for i := range b.Requests {
		if b.Requests[i].Stage != RequestReceived {
			count++
		}
	}
	return count
}

// Sink is the next stage. Write returns nil only once every fact is on disk. It keeps none of the
// batches' slices, may be called concurrently, and may be given the same facts again.
type Sink interface {
	Write(ctx context.Context, batches ...Batch) error
}
