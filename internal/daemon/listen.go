package daemon

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/netutil"

	"github.com/kubetoll/kubetoll/internal/ground/credentials"
)

// With the consumer's last write, a stop stays within the 30 s that Kubernetes allows.
const postsGrace = 7 * time.Second

func listen(flag, address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return listener, nil
}

// serverTLS uses the operator's own certificate if there is one, and else the one in the credentials folder.
func serverTLS(own credentials.KeyPair, folder, clientCA string, log *slog.Logger) (_ *credentials.ServerTLS, err error) {
	if own.Cert == "" {
		if own, err = credentials.EnsureCertificate(folder); err != nil {
			return nil, err
		}
	}
	return credentials.NewServerTLS(own, clientCA, log)
}

// servePosts answers over HTTPS until ctx ends.
func servePosts(ctx context.Context, server *http.Server, listener net.Listener, maxConnections int) error {
	return serveUntil(ctx, server, postsGrace, func() error {
		return server.ServeTLS(netutil.LimitListener(listener, maxConnections), "", "")
	})
}

// serveUntil calls serve, and once ctx ends gives the requests under way some time to finish.
func serveUntil(ctx context.Context, server *http.Server, grace time.Duration, serve func() error) error {
	served := make(chan error, 1)
	go func() { served <- serve() }()
	select {
	case err := <-served:
		return err
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		return server.Close()
	}
	return nil
}
