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

// Sink is the next stage. Write returns nil only once every fact is on disk. It keeps none of the
// batches' slices, may be called concurrently, and may be given the same facts again.
type Sink interface {
	Write(ctx context.Context, batches ...Batch) error
}
