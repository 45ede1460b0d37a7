package main

import (
	"context"
	"errors"
	"io"
	"net"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/ingest/kafka"
	"github.com/kubetoll/kubetoll/ingest/record"
	"github.com/kubetoll/kubetoll/ingest/worker"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/pipeline"
)

const (
	reconnectAfter = time.Second
	// Long enough for the embedded engine to start, and short of what a sender will wait.
	openPatience = 5 * time.Second
	settleGrace  = 4 * time.Second
)

var errStoreNotOpen = errors.New("the store is not open yet")

// storer is the half of a daemon that writes to the store.
type storer struct {
	group, cluster string
	sessionTimeout time.Duration
	roles          []role

	daemon *daemon
	// consumer is nil without Kafka.
	consumer *kafka.Consumer
	writer   record.Writer
	// opened is closed once pipeline and worker are set.
	opened   chan struct{}
	pipeline *pipeline.Pipeline
	worker   *worker.Worker
}

func newStorer(a *app, flags *pflag.FlagSet) *storer {
	s := &storer{roles: storeRoles(a, flags), opened: make(chan struct{})}
	addGroupFlag(flags, &s.group)
	flags.StringVar(&s.cluster, "cluster", "", "`name` of the cluster whose events another program writes to the topic")
	flags.DurationVar(&s.sessionTimeout, "kafka-session-timeout", 10*time.Second, "how long a worker that died keeps its partitions")
	return s
}

func (s *storer) prepare(d *daemon) error {
	s.daemon = d
	if err := model.CheckClusterName(s.cluster); s.cluster != "" && err != nil {
		return usageError{err}
	}
	if s.group == "" || s.sessionTimeout < time.Second {
		return usageErrorf("--group must not be empty, and --kafka-session-timeout must be at least 1s")
	}
	s.writer = d.status.Watch("store", record.WriterFunc(s.write))
	if d.topic != nil {
		s.consumer = d.topic.NewConsumer(kafka.ConsumerOptions{
			Group: s.group, SessionTimeout: s.sessionTimeout, Interval: d.flushInterval, Foreign: s.cluster != "",
			Log: d.app.log, Metrics: d.services.metrics,
		})
	}
	return nil
}

func (s *storer) write(ctx context.Context, records []record.Record) error {
	select {
	case <-s.opened:
		return s.worker.WriteRecords(ctx, records)
	case <-ctx.Done():
	case <-time.After(openPatience):
	}
	return errStoreNotOpen
}

func (s *storer) ready(ctx context.Context) error {
	select {
	case <-s.opened:
	default:
		return errStoreNotOpen
	}
	if s.consumer != nil {
		return errors.Join(s.pipeline.Ping(ctx), s.consumer.Ready())
	}
	return s.pipeline.Ping(ctx)
}

// run waits for a server that cannot be reached, since the webhook can go on without it meanwhile.
func (s *storer) run(ctx context.Context) error {
	const attemptsPerWarning, embeddedRetries = 30, 2
	a := s.daemon.app
	for attempt := 0; ; attempt++ {
		err := a.withPipeline(ctx, openMode{saveConfig: true, supervise: true}, func(p *pipeline.Pipeline) error { return s.runOn(ctx, p) })
		// An embedded engine may have been dying just then. It will not come by itself later.
		if s.pipeline != nil || !isUnreachable(err) || a.clickhouse == "" && attempt == embeddedRetries {
			return err
		}
		if attempt%attemptsPerWarning == 0 {
			a.log.Warn("waiting for the store", "error", err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(reconnectAfter):
		}
	}
}

func isUnreachable(err error) bool {
	_, network := errors.AsType[*net.OpError](err)
	return network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, context.DeadlineExceeded)
}

func (s *storer) runOn(ctx context.Context, p *pipeline.Pipeline) error {
	d := s.daemon
	s.pipeline, s.worker = p, worker.New(worker.Options{Store: p, Cluster: s.cluster, Log: d.app.log, Metrics: d.services.metrics})
	close(s.opened)
	d.app.log.Info("the store is open")
	services := d.services
	services.pipeline = p
	group, running := errgroup.WithContext(ctx)
	if s.consumer != nil {
		group.Go(func() error { return s.consumer.Run(running, s.writer) })
	}
	for _, role := range s.roles {
		group.Go(func() error { return role(running, &services) })
	}
	<-running.Done()
	if err := group.Wait(); err != nil || d.receiver == nil {
		return err
	}
	// No other process may be left to work the last requests into the bill.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleGrace)
	defer cancel()
	if err := p.Settle(ctx); err != nil {
		d.app.log.Warn("usage is not up to date; the next start, or kubetoll recompute, sees to it", "error", err)
	}
	return nil
}
