package pull

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/kubetoll/kubetoll/ingest/audit"
	"github.com/kubetoll/kubetoll/internal/ground/bucket"
)

// Waiting for a small object takes longer than reading it, so some are fetched ahead: up to 16, and to so many bytes.
const (
	aheadBytes                        = 32 << 20
	leastAheadBytes, smallObjectBytes = aheadBytes / 16, aheadBytes / 4
)

// download is the reading of what an object held when it was listed, from an offset on.
type download struct {
	bucket.Object
	name   string
	offset int64
	// open waits for the content, which is then read to its end or abandoned.
	open    func() io.Reader
	content io.Reader
	// hangUp is nil for an object that is fetched ahead.
	hangUp func()

	// heldBack is the length of a line that is still being written.
	heldBack int64
	// failure is the provider's or the network's, not the content's.
	failure error
	// cutOff says so to the writing of what was read, which goes on meanwhile.
	cutOff atomic.Bool
}

// fetchFailure marks a download's failure on its way through the parser.
type fetchFailure struct{ error }

// startDownloads prepares the downloads, which must be begun in their order. stop closes what is left open.
func startDownloads(ctx context.Context, from bucket.Bucket, round []*download) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var (
		fetching sync.WaitGroup
		ahead    = semaphore.NewWeighted(aheadBytes)
		early    []func()
	)
	for _, d := range round {
		if d.Size-d.offset > smallObjectBytes {
			ctx, hangUp := context.WithCancel(ctx)
			d.open, d.hangUp = func() io.Reader { return d.stream(ctx, from) }, hangUp
			continue
		}
		fetched, share := make(chan []byte, 1), max(d.Size-d.offset, leastAheadBytes)
		early = append(early, func() {
			if ahead.Acquire(ctx, share) != nil {
				return
			}
			fetching.Go(func() {
				content := bytes.NewBuffer(make([]byte, 0, d.Size-d.offset+bytes.MinRead))
				_, _ = content.ReadFrom(d.stream(ctx, from)) // The download keeps its failure.
				fetched <- content.Bytes()
			})
		})
		d.open = func() io.Reader {
			select {
			case content := <-fetched:
				ahead.Release(share)
				if d.failure == nil {
					return bytes.NewReader(content)
				}
			case <-ctx.Done():
			}
			return readerFunc(func([]byte) (int, error) { return 0, cmp.Or[error](ctx.Err(), fetchFailure{d.failure}) })
		}
	}
	fetching.Go(func() {
		for _, fetch := range early {
			fetch()
		}
	})
	return func() { cancel(); fetching.Wait() }
}

func (d *download) Read(buffer []byte) (int, error) {
	if d.content == nil {
		if d.content = d.open(); d.Grows {
			d.content = d.wholeLines(d.content)
		}
	}
	return d.content.Read(buffer)
}

// Release drops the bytes and the connection, since the round keeps the download until its end.
func (d *download) Release() {
	if d.open, d.content = nil, nil; d.hangUp != nil {
		d.hangUp()
	}
}

// stream fails if the provider falls silent, or gives less than it listed.
func (d *download) stream(ctx context.Context, from bucket.Bucket) io.Reader {
	ctx, cancel := context.WithCancelCause(ctx)
	silence := time.AfterFunc(callTimeout, func() { cancel(errors.New("the provider has stopped sending")) })
	body, err := from.Read(ctx, d.Key, d.offset)
	if silence.Stop(); err == nil {
		context.AfterFunc(ctx, func() { _ = body.Close() })
	}
	left := d.Size - d.offset
	return readerFunc(func(buffer []byte) (n int, _ error) {
		if err == nil && left > 0 {
			silence.Reset(callTimeout)
			n, err = body.Read(buffer[:min(int64(len(buffer)), left)])
			silence.Stop()
			left -= int64(n)
		}
		switch {
		case left == 0:
			cancel(nil)
			return n, io.EOF
		case err == nil:
			return n, nil
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			d.failure = errors.New("the download was cut off")
		default:
			d.failure = cmp.Or(d.failure, context.Cause(ctx), err)
		}
		cancel(nil)
		d.cutOff.Store(true)
		return n, fetchFailure{d.failure}
	})
}

// wholeLines holds back the last line of JSON until it is whole. It passes anything else, such as gzip, as it is.
func (d *download) wholeLines(content io.Reader) io.Reader {
	buffered := bufio.NewReader(content)
	if first, _ := buffered.Peek(1); !bytes.ContainsAny(first, "{\r\n") {
		return buffered
	}
	lines := bufio.NewScanner(buffered)
	lines.Buffer(make([]byte, min(d.Size-d.offset+1, 1<<20)), 2*audit.MaxEventBytes)
	lines.Split(func(text []byte, last bool) (int, []byte, error) {
		end := bytes.LastIndexByte(text, '\n') + 1
		if last && json.Valid(text[end:]) {
			end = len(text)
		} else if last {
			d.heldBack = int64(len(text) - end)
		}
		if end == 0 {
			return 0, nil, nil
		}
		return end, text[:end], nil
	})
	var rest []byte
	return readerFunc(func(buffer []byte) (int, error) {
		if len(rest) == 0 {
			if !lines.Scan() {
				return 0, cmp.Or(lines.Err(), io.EOF)
			}
			rest = lines.Bytes()
		}
		n := copy(buffer, rest)
		rest = rest[n:]
		return n, nil
	})
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(buffer []byte) (int, error) { return f(buffer) }
