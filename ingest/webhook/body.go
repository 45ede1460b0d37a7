package webhook

import (
	"errors"
	"io"
	"net"
	"net/http"
	"runtime"
	"sync"

	"github.com/kubetoll/kubetoll/ingest/logfile"
	"github.com/kubetoll/kubetoll/internal/model"
)

// MaxBodyBytes limits a body, both as it is sent and after decompression.
const MaxBodyBytes = 256 << 20

// A parser's caches are large, so there are few, and none should wait for the network. So an ordinary
// body is read into memory first, within a budget, and only a larger one is parsed as it arrives.
const (
	inFlightBytes      = 48 << 20
	maxBufferedBytes   = 8 << 20
	unknownLengthBytes = 2 << 20
	maxBufferedParsers = 4
	streamingParsers   = 4
)

func tooLarge() error {
	return refuse(http.StatusRequestEntityTooLarge, "the body is over the limit of %d MiB", MaxBodyBytes>>20)
}

type chunk = [chunkBytes]byte

// bodyReader turns bodies into batches in bounded memory, however many senders there are.
type bodyReader struct {
	inFlight, buffered, streaming *budget
	// largeEvent is the right to hold one of more than a few megabytes.
	largeEvent      *budget
	parsers         shelf[logfile.Parser]
	chunks, batches sync.Pool
}

func newBodyReader() *bodyReader {
	return &bodyReader{
		inFlight:   newBudget(inFlightBytes),
		buffered:   newBudget(int64(min(runtime.GOMAXPROCS(0)+1, maxBufferedParsers))),
		streaming:  newBudget(streamingParsers),
		largeEvent: newBudget(1),
		chunks:     sync.Pool{New: func() any { return new(chunk) }},
		batches:    sync.Pool{New: func() any { return new(model.Batch) }},
	}
}

// read passes a post's events to the sink. If it fails, it may have passed some of them.
func (b *bodyReader) read(p *post) error {
	ahead := p.request.ContentLength
	switch {
	case ahead > MaxBodyBytes:
		return tooLarge()
	case ahead > maxBufferedBytes:
		ahead = 0
	case ahead < 0:
		ahead = unknownLengthBytes
	default:
		ahead = (ahead/chunkBytes + 1) * chunkBytes // with room to see the end
	}
	if ahead > 0 {
		// It is held until the answer, which bounds the batches that wait for the sink too.
		release, err := b.inFlight.take(p, ahead)
		if err != nil {
			return err
		}
		defer release()
	}
	batch := b.batches.Get().(*model.Batch)
	defer b.batches.Put(batch)
	*batch = model.Batch{Cluster: p.cluster, Requests: batch.Requests[:0]}
	if err := b.parse(p, ahead, batch); err != nil {
		return err
	}
	return p.flush(batch)
}

func (b *bodyReader) parse(p *post, ahead int64, batch *model.Batch) error {
	var start net.Buffers
	for ; ahead > 0 && p.body.err == nil; ahead -= chunkBytes {
		buffer := b.chunks.Get().(*chunk)
		defer b.chunks.Put(buffer)
		n, err := p.body.Read(buffer[:])
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		start = append(start, buffer[:n])
	}
	turns := b.buffered
	if p.body.err == nil {
		turns = b.streaming
	} else if p.body.received == 0 {
		return refuse(http.StatusBadRequest, "the body is empty")
	}
	release, err := turns.take(p, 1)
	if err != nil {
		return err
	}
	defer release()
	parser := b.parsers.get(logfile.NewParser)
	defer b.parsers.put(parser)
	return b.parseWith(parser, p, io.MultiReader(&start, p.body), batch)
}
