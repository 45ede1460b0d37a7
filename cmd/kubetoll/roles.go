package main

import (
	"context"
	"crypto/tls"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/pflag"

	"github.com/kubetoll/kubetoll/internal/ground/credentials"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/pipeline"
)

// services is what the roles of one long-running process share.
type services struct {
	metrics prometheus.Registerer
	// sink takes requests and spans: the spool or Kafka. It is nil in `work`.
	sink model.Sink
	// pipeline is nil in `receive`.
	pipeline *pipeline.Pipeline
	// tls is the webhook's. It is nil in `work`.
	tls    *tls.Config
	tokens *credentials.Tokens
}

// role is one job of a long-running process. It runs until ctx ends, or returns nil at once if its
// flags leave it off. An error stops the process.
type role func(ctx context.Context, s *services) error

// receiverRoles run beside the webhook, in `serve` and `receive`. It adds their flags.
func receiverRoles(a *app, flags *pflag.FlagSet) []role {
	return []role{otlpRole(a, flags)}
}

// storeRoles run beside the store, in `serve` and `work`. It adds their flags.
func storeRoles(a *app, flags *pflag.FlagSet) []role {
	return []role{recomputeRole(flags), scrapeRole(flags), monthEndRole(flags), consoleRole(a, flags)}
}
