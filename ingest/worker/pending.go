package worker

import (
	"github.com/kubetoll/kubetoll/ingest/record"
	"github.com/kubetoll/kubetoll/internal/model"
)

// The store is cheapest with few, large writes. These bound one write's memory.
const (
	writeFacts     = 128 << 10
	writeTextBytes = 32 << 20
)

// pending holds the facts of the next write. All clusters share its slices, so one large buffer is reused.
type pending struct {
	record.Contents
	runs      []run
	textBytes int
}

// run is one cluster's part of the slices. It ends at these lengths, and starts where the last one ended.
type run struct {
	cluster                  string
	requests, spans, rejects int
}

func (r run) facts() int { return r.requests + r.spans + r.rejects }

func (p *pending) reset() { *p = pending{Contents: record.Contents{Requests: p.Requests[:0]}} }

func (p *pending) last() run {
	if len(p.runs) == 0 {
		return run{}
	}
	return p.runs[len(p.runs)-1]
}

// endRun gives the facts that were appended since the last call to a cluster.
func (p *pending) endRun(cluster string) {
	last, next := p.last(), run{cluster, len(p.Requests), len(p.Spans), len(p.Rejects)}
	if next.facts() == last.facts() {
		return
	}
	// Clients choose this text, and a few bytes of a record can stand for much of it.
	for i := last.requests; i < next.requests; i++ {
		r := &p.Requests[i]
		p.textBytes += len(r.ID.Text) + len(r.Namespace) + len(r.Name) + len(r.LabelSelector) + len(r.FieldSelector) + len(r.Owner)
	}
	for _, reject := range p.Rejects[last.rejects:] {
		p.textBytes += len(reject.Place) + len(reject.Reason) + len(reject.Event)
	}
	if len(p.runs) > 0 && last.cluster == cluster {
		p.runs = p.runs[:len(p.runs)-1]
	}
	p.runs = append(p.runs, next)
}

func (p *pending) full() bool { return p.last().facts() >= writeFacts || p.textBytes >= writeTextBytes }

// take returns the facts, which are valid until more are appended, and keeps the progress.
func (p *pending) take() (batches []model.Batch) {
	var from run
	for _, to := range p.runs {
		batches = append(batches, model.Batch{
			Cluster:  to.cluster,
			Requests: p.Requests[from.requests:to.requests],
			Spans:    p.Spans[from.spans:to.spans],
			Rejects:  p.Rejects[from.rejects:to.rejects],
		})
		from = to
	}
	if len(p.Refused) > 0 {
		batches = append(batches, model.Batch{Refused: p.Refused})
	}
	progress := p.Progress
	p.reset()
	p.Progress = progress
	return batches
}
