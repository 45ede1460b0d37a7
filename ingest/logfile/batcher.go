package logfile

import (
	"context"
	"sync"

	"github.com/kubetoll/kubetoll/internal/model"
)

// ClickHouse does best with few, large inserts.
const (
	batchRequests = 200_000
	// batchTextBytes ends a batch early if clients have filled it with long, unique names.
	batchTextBytes = 48 << 20
)

// batcher gathers many Parsers' results. One batch fills while the other is written.
type batcher struct {
	ctx        context.Context
	full, free chan model.Batch

	mutex     sync.Mutex
	filling   model.Batch
	textBytes int
}

func newBatcher(ctx context.Context, cluster string) *batcher {
	b := &batcher{ctx: ctx, full: make(chan model.Batch), free: make(chan model.Batch, 2), filling: model.Batch{Cluster: cluster}}
	b.free <- model.Batch{Cluster: cluster}
	return b
}

func (b *batcher) add(part *model.Batch) error {
	size := textBytes(part)
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if len(b.filling.Requests) > flushRequests && cap(b.filling.Requests) < batchRequests {
		// Growing step by step would leave four times as much garbage.
		b.filling.Requests = append(make([]model.Request, 0, batchRequests+flushRequests), b.filling.Requests...)
	}
	b.filling.Append(part)
	if b.textBytes += size; len(b.filling.Requests) < batchRequests && b.textBytes < batchTextBytes {
		return nil
	}
	if err := b.send(); err != nil {
		return err
	}
	b.filling, b.textBytes = <-b.free, 0
	return nil
}

// textBytes is about the most text that a batch can hold, if nothing in it is shared.
func textBytes(batch *model.Batch) (size int) {
	const groupBytes, rejectBytes = 40, 200
	for i := range batch.Requests {
		r := &batch.Requests[i]
		size += len(r.Name) + len(r.Namespace) + len(r.LabelSelector) + len(r.FieldSelector) + len(r.Owner) + len(r.ID.Text) +
			len(r.Call.Path) + len(r.Caller.UserAgent) + groupBytes*(len(r.Caller.Groups)+len(r.Caller.ImpersonatedGroups))
	}
	for _, reject := range batch.Rejects {
		size += rejectBytes + len(reject.Event)
	}
	return size
}

func (b *batcher) send() error {
	select {
	case b.full <- b.filling:
		return nil
	case <-b.ctx.Done():
		return b.ctx.Err()
	}
}

// close sends what is left. Nothing may be added afterwards.
func (b *batcher) close() error {
	defer close(b.full)
	if len(b.filling.Requests)+len(b.filling.Rejects) == 0 {
		return nil
	}
	return b.send()
}

func (b *batcher) writeTo(sink model.Sink) error {
	for batch := range b.full {
		if err := sink.Write(b.ctx, batch); err != nil {
			return err
		}
		batch.Requests, batch.Rejects = batch.Requests[:0], batch.Rejects[:0]
		b.free <- batch
	}
	return nil
}
