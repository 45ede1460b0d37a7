package daemon

import (
	"context"
	"errors"
	"io"
	"net"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/ingest/kafka"
	"github.com/kubetoll/kubetoll/ingest/record"
	records "github.com/kubetoll/kubetoll/ingest/worker"
	"github.com/kubetoll/kubetoll/internal/faces/status"
	"github.com/kubetoll/kubetoll/internal/ground/pause"
	"github.com/kubetoll/kubetoll/internal/services"
	"github.com/kubetoll/kubetoll/internal/services/intake"
)

const (
	reconnectAfter = time.Second
	// Long enough for the embedded engine to start, and short of what a sender will wait.
	openPatience = 5 * time.Second
	settleGrace  = 4 * time.Second
)

var errStoreNotOpen = errors.New("the store is not open yet")

// WorkerOptions describe the half of a daemon that writes to the store.
type WorkerOptions struct {
	// WithServices opens the store, calls use, and closes it again.
	WithServices func(ctx context.Context, use func(*services.Set) error) error
	// Embedded is set if that starts the engine.
	Embedded bool

	Group          string
	SessionTimeout time.Duration
	// Cluster is whose events another program writes to the topic, if one does.
	Cluster string

	Recompute, MonthEnd, Notify bool
	// Getenv reads the variables that the configuration names.
	Getenv func(string) string
	// ScrapeInterval of zero reads nothing from the clusters.
	ScrapeInterval time.Duration
	// PullInterval of zero reads no source.
	PullInterval time.Duration
	Console      ConsoleOptions
}

type worker struct {
	*process
	// consumer is nil without Kafka, and console without an address.
	consumer *kafka.Consumer
	console  *Console
	writer   *status.Watched
	// opened is closed once services and records are set.
	opened   chan struct{}
	services *services.Set
	records  *records.Worker
}

func newWorker(p *process) (w *worker, err error) {
	w = &worker{process: p, opened: make(chan struct{})}
	w.writer = p.status.Watch("store", record.WriterFunc(w.write))
	if p.Topic != nil {
		w.consumer = p.Topic.NewConsumer(kafka.ConsumerOptions{
			Group: p.Worker.Group, SessionTimeout: p.Worker.SessionTimeout, Interval: p.FlushInterval, Foreign: p.Worker.Cluster != "",
			Log: p.Log, Metrics: p.status.Metrics,
		})
	}
	if p.Worker.Console.Address != "" {
		w.console, err = OpenConsole(p.Worker.Console, p.Credentials, p.Log)
	}
	return w, err
}

func (w *worker) write(ctx context.Context, batch []record.Record) error {
	select {
	case <-w.opened:
		return w.records.WriteRecords(ctx, batch)
	case <-ctx.Done():
	case <-time.After(openPatience):
	}
	return errStoreNotOpen
}

func (w *worker) ready(ctx context.Context) error {
	select {
	case <-w.opened:
	default:
		return errStoreNotOpen
	}
	if w.consumer != nil {
		return errors.Join(w.services.Store.CheckRoom(ctx), w.consumer.Ready())
	}
	return w.services.Store.CheckRoom(ctx)
}

// run waits for a server that cannot be reached, since the webhook can go on without it meanwhile.
func (w *worker) run(ctx context.Context) error {
	const attemptsPerWarning, embeddedRetries = 30, 2
	for attempt := 0; ; attempt++ {
		err := w.Worker.WithServices(ctx, func(s *services.Set) error { return w.runOn(ctx, s) })
		// An embedded engine may have been dying just then. It will not come by itself later.
		if w.services != nil || !isUnreachable(err) || w.Worker.Embedded && attempt == embeddedRetries {
			return err
		}
		if attempt%attemptsPerWarning == 0 {
			w.Log.Warn("waiting for the store", "error", err)
		}
		if !pause.For(ctx, reconnectAfter) {
			return nil
		}
	}
}

func isUnreachable(err error) bool {
	_, network := errors.AsType[*net.OpError](err)
	return network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, context.DeadlineExceeded)
}

func (w *worker) runOn(ctx context.Context, s *services.Set) error {
	destination := intake.Destination{Writer: s.Writer, Queues: s.Queues}
	w.services, w.records = s, records.New(records.Options{Store: destination, Cluster: w.Worker.Cluster, Log: w.Log, Metrics: w.status.Metrics})
	if err := w.status.Metrics.Register(prometheus.NewCounterFunc(prometheus.CounterOpts{
		Name: "kubetoll_sealed_requests_total", Help: "Requests discarded because their month is sealed.",
	}, func() float64 { return float64(s.Writer.Discarded()) })); err != nil {
		return err
	}
	close(w.opened)
	w.Log.Info("the store is open")
	group, running := errgroup.WithContext(ctx)
	for _, role := range w.roles() {
		group.Go(func() error { return role(running) })
	}
	<-running.Done()
	if err := group.Wait(); err != nil || w.Receiver == nil {
		return err
	}
	// No other process may be left to work the last requests into the bill.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleGrace)
	defer cancel()
	if err := s.Usage.Settle(ctx); err != nil {
		w.Log.Warn("usage is not up to date; the next start, or kubetoll recompute, sees to it", "error", err)
	}
	return nil
}
