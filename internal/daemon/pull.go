package daemon

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kubetoll/kubetoll/internal/services"
	"github.com/kubetoll/kubetoll/internal/services/intake/pull"
)

// NewPuller wires the reading of sources. It is no part of services.Set, so that only programs that pull link the clouds' SDKs.
func NewPuller(s *services.Set, getenv func(string) string, log *slog.Logger) *pull.Service {
	return pull.New(pull.Options{Store: s.Store.Pulls(), Writer: s.Writer, Bills: s.Bills, Config: s.Config.Get, Getenv: getenv, Now: time.Now, Log: log})
}

func (w *worker) pull(ctx context.Context) error {
	bySource := []string{"source"}
	lag := prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "kubetoll_source_lag_seconds", Help: "How long ago each source was last read to its end, by any process.",
	}, bySource)
	read := prometheus.NewCounterVec(prometheus.CounterOpts{Name: "kubetoll_source_read_bytes_total", Help: "Bytes of logs that this process has pulled."}, bySource)
	failed := prometheus.NewCounterVec(prometheus.CounterOpts{Name: "kubetoll_source_failures_total", Help: "Polls of a source that failed."}, bySource)
	if err := errors.Join(w.status.Metrics.Register(lag), w.status.Metrics.Register(read), w.status.Metrics.Register(failed)); err != nil {
		return err
	}
	var shown map[string]time.Duration
	NewPuller(w.services, w.Worker.Getenv, w.Log).Keep(ctx, pull.KeepOptions{
		Interval: w.Worker.PullInterval,
		Read:     func(source string, bytes int) { read.WithLabelValues(source).Add(float64(bytes)) },
		Failed:   func(source string) { failed.WithLabelValues(source).Inc() },
		Lags: func(lags map[string]time.Duration) {
			for source := range shown {
				if _, configured := lags[source]; !configured {
					lag.DeleteLabelValues(source)
				}
			}
			for source, behind := range lags {
				lag.WithLabelValues(source).Set(behind.Seconds())
			}
			shown = lags
		},
	})
	return nil
}
