// Package status tells probes, Prometheus and the log how a long-running process is doing.
package status

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const (
	checkTimeout = 3 * time.Second
	// Anyone may ask, so asking often must not load Kafka or the store.
	checkEvery = 250 * time.Millisecond
)

// Status is one process's health and metrics.
type Status struct {
	Metrics  *prometheus.Registry
	log      *slog.Logger
	failures *prometheus.CounterVec

	mu        sync.Mutex
	ready     func(context.Context) error
	checkedAt time.Time
	unready   error
}

// New returns the status of a process that is not ready yet.
func New(log *slog.Logger) *Status {
	s := &Status{Metrics: prometheus.NewRegistry(), log: log}
	s.Metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	s.failures = promauto.With(s.Metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "kubetoll_write_failures_total", Help: "Writes that failed. Each is tried again or goes another way.",
	}, []string{"to"})
	s.SetReady(func(context.Context) error { return errors.New("starting") })
	return s
}

// SetReady sets what /readyz asks.
func (s *Status) SetReady(ready func(context.Context) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ready, s.checkedAt = ready, time.Time{}
}

// MountProbes adds /healthz and /readyz.
func (s *Status) MountProbes(mux *http.ServeMux) {
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		if s.check(context.WithoutCancel(r.Context())) != nil {
			http.Error(w, "not ready: the log says why", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
}

// MountMetrics adds /metrics.
func (s *Status) MountMetrics(mux *http.ServeMux) {
	mux.Handle("GET /metrics", promhttp.HandlerFor(s.Metrics, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
}

func (s *Status) check(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.checkedAt) >= checkEvery {
		ctx, cancel := context.WithTimeout(ctx, checkTimeout)
		defer cancel()
		err := s.ready(ctx)
		if err != nil && s.unready == nil {
			s.log.Warn("not ready", "error", err)
		}
		s.unready, s.checkedAt = err, time.Now()
	}
	return s.unready
}
