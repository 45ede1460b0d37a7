package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/model"
)

func newProbeCommand(a *app) *cobra.Command {
	var addr string
	var live bool
	command := &cobra.Command{
		Use:     "probe",
		GroupID: operateGroup,
		Short:   "Ask a running serve, receive or work whether it is ready",
		Long:    "Exits with 0 if /readyz answers 200. It is the health check for the container image, which has no curl.",
		Example: "  kubetoll probe --status-listen :9090",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			host, port, err := net.SplitHostPort(addr)
			if err != nil {
				return model.Mistakef("--status-listen: %v", err)
			}
			if host == "" || net.ParseIP(host).IsUnspecified() {
				host = "127.0.0.1"
			}
			path, state := "/readyz", "ready"
			if live {
				path, state = "/healthz", "live"
			}
			if err := probe(command.Context(), "http://"+net.JoinHostPort(host, port)+path); err != nil {
				return fmt.Errorf("not %s: %w", state, err)
			}
			_, err = fmt.Fprintln(a.stdout, state)
			return err
		},
	}
	command.Flags().StringVar(&addr, "status-listen", "", "the `address` that the process was given under the same flag")
	command.Flags().BoolVar(&live, "live", false, "ask /healthz, which the console's address answers too")
	// This fails only for a flag that does not exist.
	_ = command.MarkFlagRequired("status-listen")
	return command
}

func probe(ctx context.Context, url string) error {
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
