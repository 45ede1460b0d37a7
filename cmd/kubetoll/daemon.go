package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/ingest/kafka"
	"github.com/kubetoll/kubetoll/internal/faces/status"
	"github.com/kubetoll/kubetoll/internal/ground/credentials"
)

// daemon is a long-running process: a receiver, a storer, or both.
type daemon struct {
	app      *app
	receiver *receiver
	storer   *storer

	kafka         kafkaFlags
	credentials   credentialsFlag
	partitions    int
	statusListen  string
	flushInterval time.Duration

	services services
	status   *status.Status
	// topic is nil without Kafka.
	topic *kafka.Topic
	// fail ends the process with an error.
	fail  context.CancelCauseFunc
	stops []func()
}

func newDaemon(a *app, command *cobra.Command) *daemon {
	d := &daemon{app: a}
	flags := command.Flags()
	d.kafka.register(flags)
	d.credentials.register(flags)
	flags.IntVar(&d.partitions, "partitions", 12, "partitions of the topic, if it has to be created")
	flags.StringVar(&d.statusListen, "status-listen", "", "`address` for /healthz, /readyz and /metrics over plain HTTP")
	flags.DurationVar(&d.flushInterval, "flush-interval", time.Second, "how long to gather requests for one write to the store")
	command.Args = cobra.NoArgs
	command.RunE = func(command *cobra.Command, _ []string) error { return d.run(command.Context()) }
	return d
}

func (d *daemon) run(signalled context.Context) error {
	switch {
	case len(d.kafka.brokers) == 0 && (d.receiver == nil || d.storer == nil):
		return usageErrorf("give --kafka, or run serve, which needs none")
	case d.partitions < 1:
		return usageErrorf("--partitions must be at least 1")
	case d.flushInterval < time.Millisecond || d.flushInterval > time.Minute:
		return usageErrorf("--flush-interval must lie between 1ms and 1m")
	}
	failed, fail := context.WithCancelCause(context.WithoutCancel(signalled))
	defer fail(nil)
	d.fail = fail
	if err := d.startAll(failed); err != nil {
		fail(err)
	}
	select {
	case <-signalled.Done():
		d.app.log.Info("stopping")
	case <-failed.Done():
	}
	// The front stops first, so that each stage can hand on what it holds.
	for _, stop := range slices.Backward(d.stops) {
		stop()
	}
	return context.Cause(failed)
}

func (d *daemon) startAll(ctx context.Context) error {
	dir, err := d.credentials.resolve(d.app)
	if err != nil {
		return err
	}
	d.status = status.New(d.app.log)
	d.services = services{metrics: d.status.Metrics, tokens: credentials.OpenTokens(dir)}
	if d.receiver == nil && d.storer.cluster != "" {
		d.partitions = 0 // the topic is another program's
	}
	if d.topic, err = d.kafka.open(d.partitions); err != nil {
		return err
	} else if d.topic != nil {
		d.stops = append(d.stops, d.topic.Close)
	}
	if d.storer != nil {
		if err := d.storer.prepare(d); err != nil {
			return err
		}
		d.status.SetReady(d.storer.ready)
	}
	if d.receiver != nil {
		if err := d.receiver.prepare(d, dir); err != nil {
			return err
		}
		d.status.SetReady(d.receiver.ready)
	}
	if err := d.startStatus(ctx); err != nil {
		return err
	}
	if d.storer != nil {
		d.start(ctx, d.storer.run)
	}
	if d.receiver != nil {
		d.start(ctx, d.receiver.drain)
		d.start(ctx, d.receiver.run)
	}
	return nil
}

// start runs a stage until its turn to stop comes, whatever becomes of ctx.
func (d *daemon) start(ctx context.Context, stage func(context.Context) error) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() {
		if err := stage(ctx); err != nil && (ctx.Err() == nil || !errors.Is(err, context.Canceled)) {
			d.fail(err)
		}
	})
	d.stops = append(d.stops, func() {
		cancel()
		running.Wait()
	})
}

func (d *daemon) startStatus(ctx context.Context) error {
	if d.statusListen == "" {
		return nil
	}
	listener, err := net.Listen("tcp", d.statusListen)
	if err != nil {
		return fmt.Errorf("--status-listen: %w", err)
	}
	mux := http.NewServeMux()
	d.status.MountProbes(mux)
	d.status.MountMetrics(mux)
	server := &http.Server{Handler: mux, ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute}
	d.app.log.Info("serving status", "url", "http://"+listener.Addr().String())
	d.start(ctx, func(ctx context.Context) error {
		return serveUntil(ctx, server, 0, func() error { return server.Serve(listener) })
	})
	return nil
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
