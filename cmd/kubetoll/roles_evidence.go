package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/pflag"
	"golang.org/x/net/netutil"

	"github.com/kubetoll/kubetoll/ingest/traces"
	"github.com/kubetoll/kubetoll/ingest/webhook"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/pipeline"
)

const maxOTLPConnections = 1024

func otlpRole(a *app, flags *pflag.FlagSet) role {
	address := flags.String("otlp", "", "`address` for the apiserver's traces, by gRPC and HTTP, such as :4317 (default: closed)")
	return func(ctx context.Context, s *services) error {
		if *address == "" {
			return nil
		}
		exports := prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "kubetoll_trace_exports_total", Help: "OTLP exports, by the HTTP status that stands for their outcome.",
		}, []string{"cluster", "code"})
		spans := prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "kubetoll_spans_total", Help: "Spans kept for the size of their response.",
		}, []string{"cluster"})
		requireCertificate, err := flags.GetBool("require-client-cert")
		if err := errors.Join(err, s.metrics.Register(exports), s.metrics.Register(spans)); err != nil {
			return err
		}
		listener, err := net.Listen("tcp", *address)
		if err != nil {
			return fmt.Errorf("--otlp: %w", err)
		}
		server := webhook.NewServer(traces.NewReceiver(traces.ReceiverOptions{
			Sink: s.sink, ClusterOf: s.tokens.ClusterOf, RequireCertificate: requireCertificate, Log: a.log,
			Observe: func(cluster string, status, kept int) {
				exports.WithLabelValues(cluster, strconv.Itoa(status)).Inc()
				if kept > 0 {
					spans.WithLabelValues(cluster).Add(float64(kept))
				}
			},
		}), s.tls.Clone(), a.log)
		a.log.Info("receiving traces", "url", "https://"+listener.Addr().String())
		return serveUntil(ctx, server, postsGrace, func() error {
			return server.ServeTLS(netutil.LimitListener(listener, maxOTLPConnections), "", "")
		})
	}
}

func scrapeRole(flags *pflag.FlagSet) role {
	interval := flags.Duration("scrape-interval", 15*time.Second, "how often to scrape the configured clusters; 0 reads nothing from them")
	return func(ctx context.Context, s *services) error {
		if *interval == 0 {
			return nil
		}
		if *interval < 100*time.Millisecond || *interval > time.Minute {
			return usageErrorf("--scrape-interval must lie between 100ms and 1m, or be 0")
		}
		scrapes := prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "kubetoll_scrapes_total", Help: "Scrapes of a control plane's instances, by result.",
		}, []string{"cluster", "component", "result"})
		if err := s.metrics.Register(scrapes); err != nil {
			return err
		}
		s.pipeline.Collect(ctx, pipeline.CollectOptions{
			Interval: *interval,
			Observe: func(cluster string, component model.Component, scraped, failed int) {
				scrapes.WithLabelValues(cluster, string(component), "ok").Add(float64(scraped))
				scrapes.WithLabelValues(cluster, string(component), "failed").Add(float64(failed))
			},
		})
		return nil
	}
}
