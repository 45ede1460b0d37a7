package daemon

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/intake"
)

// roles are the jobs that run while the store is open.
func (w *worker) roles() []stage {
	roles := []stage{w.followConfig}
	if w.Worker.Recompute {
		// Each of its passes reloads the configuration.
		roles = []stage{w.keepUsageFresh}
	}
	if w.consumer != nil {
		roles = append(roles, func(ctx context.Context) error { return w.consumer.Run(ctx, w.writer) })
	}
	if w.Worker.ScrapeInterval > 0 {
		roles = append(roles, w.scrape)
	}
	if w.Worker.PullInterval > 0 {
		roles = append(roles, w.pull)
	}
	if w.Worker.MonthEnd {
		roles = append(roles, w.keepBooks)
	}
	if w.Worker.Notify {
		roles = append(roles, w.notify)
	}
	if w.console != nil {
		roles = append(roles, func(ctx context.Context) error { return w.console.Serve(ctx, w.services, w.tokens) })
	}
	return roles
}

func (w *worker) followConfig(ctx context.Context) error {
	w.services.Config.Follow(ctx, w.Log)
	return nil
}

func (w *worker) keepUsageFresh(ctx context.Context) error {
	err := w.status.Metrics.Register(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "kubetoll_usage_fresh_timestamp_seconds", Help: "When the last recomputation that succeeded began.",
	}, func() float64 { return float64(w.services.Usage.FreshAt().Unix()) }))
	if err == nil {
		w.services.Usage.KeepFresh(ctx)
	}
	return err
}

func (w *worker) scrape(ctx context.Context) error {
	scrapes := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "kubetoll_scrapes_total", Help: "Scrapes of a control plane's instances, by result.",
	}, []string{"cluster", "component", "result"})
	if err := w.status.Metrics.Register(scrapes); err != nil {
		return err
	}
	w.services.Scraper.Collect(ctx, intake.CollectOptions{
		Interval: w.Worker.ScrapeInterval,
		Observe: func(cluster string, component model.Component, scraped, failed int) {
			scrapes.WithLabelValues(cluster, string(component), "ok").Add(float64(scraped))
			scrapes.WithLabelValues(cluster, string(component), "failed").Add(float64(failed))
		},
	})
	return nil
}

func (w *worker) keepBooks(ctx context.Context) error {
	overdue := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "kubetoll_months_overdue", Help: "Months of clusters that are due to close, and were refused.",
	})
	if err := w.status.Metrics.Register(overdue); err != nil {
		return err
	}
	w.services.Finance.KeepBooks(ctx, func(months int) { overdue.Set(float64(months)) })
	return nil
}

func (w *worker) notify(ctx context.Context) error {
	posts := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "kubetoll_notifications_total", Help: "Posts to the targets of notify, by result.",
	}, []string{"protocol", "result"})
	if err := w.status.Metrics.Register(posts); err != nil {
		return err
	}
	w.services.Notify.Run(ctx, w.Worker.Getenv, func(protocol model.Protocol, err error) {
		result := "ok"
		if err != nil {
			result = "failed"
		}
		posts.WithLabelValues(string(protocol), result).Inc()
	})
	return nil
}
