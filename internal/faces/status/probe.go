package status

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Probe asks the process that listens at an address whether it is ready, or only whether it is live, and returns that word.
func Probe(ctx context.Context, addr string, live bool) (string, error) {
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		return "", model.Mistakef("--status-listen: %v", err)
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	path, state := "/readyz", "ready"
	if live {
		path, state = "/healthz", "live"
	}
	if err := expectOK(ctx, "http://"+net.JoinHostPort(host, port)+path); err != nil {
		return "", fmt.Errorf("not %s: %w", state, err)
	}
	return state, nil
}

func expectOK(ctx context.Context, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	// The zero Transport ignores HTTP_PROXY.
	response, err := (&http.Client{Transport: &http.Transport{}, Timeout: 10 * time.Second}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(io.LimitReader(response.Body, 1024))
		return fmt.Errorf("%s: %s", response.Status, strings.TrimSpace(string(reason)))
	}
	return nil
}
