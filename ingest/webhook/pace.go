package webhook

import (
	"errors"
	"io"
	"net/http"
	"os"
	"time"
)

const (
	chunkBytes = 256 << 10
	// A sender must deliver each chunk within this time.
	chunkTimeout = 10 * time.Second
)

// pacedBody is a request's body that fails if it comes too slowly, or goes on for too long.
// Time that the receiver spends on other things is not held against the sender.
type pacedBody struct {
	body     io.Reader
	control  *http.ResponseController
	received int64
	// err ends the body for good.
	err error
}

func newPacedBody(w http.ResponseWriter, r *http.Request) *pacedBody {
	b := &pacedBody{body: r.Body, control: http.NewResponseController(w)}
	_ = b.control.SetReadDeadline(time.Time{}) // both versions of HTTP support deadlines
	return b
}

// Read fills p, up to a chunk.
func (b *pacedBody) Read(p []byte) (n int, err error) {
	if b.err != nil {
		return 0, b.err
	}
	p = p[:min(len(p), chunkBytes)]
	_ = b.control.SetReadDeadline(time.Now().Add(chunkTimeout))
	for n < len(p) && err == nil {
		var more int
		more, err = b.body.Read(p[n:])
		n += more
	}
	b.received += int64(n)
	switch {
	case b.received > MaxBodyBytes:
		b.err = tooLarge()
	case errors.Is(err, os.ErrDeadlineExceeded):
		b.err = refuse(http.StatusRequestTimeout, "the body came slower than %d KiB in %s", chunkBytes>>10, chunkTimeout)
		return n, b.err // the deadline stays, so that the server does not wait for the rest either
	case err != nil && !errors.Is(err, io.EOF):
		b.err = refuse(http.StatusRequestTimeout, "the connection broke after %d bytes", b.received)
	default:
		b.err = err
	}
	_ = b.control.SetReadDeadline(time.Time{})
	return n, b.err
}

// discard reads the rest of a refused body. Many HTTP/1 clients see no answer until they have sent it all.
func (b *pacedBody) discard(trusted bool) {
	if b.err != nil {
		return
	}
	limit, patience := int64(4<<20), 2*time.Second
	if trusted {
		limit, patience = 2*MaxBodyBytes, 5*time.Second
	}
	_ = b.control.SetReadDeadline(time.Now().Add(patience))
	_, _ = io.CopyN(io.Discard, b.body, limit)
}
