package webhook

import (
	"crypto/tls"
	"log"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"golang.org/x/time/rate"
)

// NewServer returns an HTTPS server with the limits that a Handler relies on.
func NewServer(handler http.Handler, config *tls.Config, logger *slog.Logger) *http.Server {
	const streams, streamWindow = 15, chunkBytes
	return &http.Server{
		Handler:           handler,
		TLSConfig:         config,
		ReadHeaderTimeout: chunkTimeout,
		// For the other routes: a Handler sets its own deadlines.
		ReadTimeout:    chunkTimeout,
		IdleTimeout:    2 * time.Minute,
		MaxHeaderBytes: 64 << 10,
		ErrorLog:       log.New(serverLog{logger, rate.NewLimiter(1, 20)}, "", 0),
		HTTP2: &http.HTTP2Config{
			// Posts that wait their turn must not use up the connection's window, or they would stall
			// the post that they wait for. A sender with more opens another connection.
			MaxConcurrentStreams:          streams,
			MaxReceiveBufferPerStream:     streamWindow,
			MaxReceiveBufferPerConnection: streams * streamWindow,
			WriteByteTimeout:              chunkTimeout,
		},
	}
}

// serverLog passes on what net/http has to say, such as that a sender does not trust the certificate.
type serverLog struct {
	log   *slog.Logger
	limit *rate.Limiter
}

func (l serverLog) Write(line []byte) (int, error) {
	text := strings.TrimSpace(string(line))
	// Every probe that only opens the port ends so.
	if hungUp := strings.HasSuffix(text, "EOF") || strings.HasSuffix(text, "connection reset by peer"); !hungUp && l.limit.Allow() {
		l.log.Warn("a connection failed", "error", text)
	}
	return len(line), nil
}
