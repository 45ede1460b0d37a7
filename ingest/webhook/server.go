package webhook

import (
	"crypto/tls"
	"log/slog"
	"net/http"
	"time"
)

// NewServer returns an HTTPS server with the limits that a Handler relies on.
func NewServer(handler http.Handler, config *tls.Config, log *slog.Logger) *http.Server {
	const streams, streamWindow = 15, chunkBytes
	return &http.Server{
		Handler:           handler,
		TLSConfig:         config,
		ReadHeaderTimeout: chunkTimeout,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		// Every probe that only opens the port fails a handshake.
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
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
