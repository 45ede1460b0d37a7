// Package daemon starts and stops the roles of long-running processes.
package daemon

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/kubetoll/kubetoll/ingest/kafka"
	"github.com/kubetoll/kubetoll/internal/faces/status"
	"github.com/kubetoll/kubetoll/internal/ground/credentials"
)

// Options describe a process that receives, works, or does both. Its errors name the flags that set them.
type Options struct {
	Log *slog.Logger
	// Credentials is the folder of the certificate and the token hashes.
	Credentials string
	// Topic is nil without Kafka.
	Topic         *kafka.Topic
	StatusListen  string
	FlushInterval time.Duration
	// One of the two may be nil. A Receiver alone needs a Topic.
	Receiver *ReceiverOptions
	Worker   *WorkerOptions
}

// process is what the roles of one daemon share.
type process struct {
	Options
	status *status.Status
	tokens *credentials.Tokens
	// fail ends the process with an error.
	fail  context.CancelCauseFunc
	stops []func()
}

// stage runs until its context ends. An error stops the process.
type stage func(context.Context) error

// Run starts the roles, and stops them when signalled ends or one of them fails.
func Run(signalled context.Context, options Options) error {
	failed, fail := context.WithCancelCause(context.WithoutCancel(signalled))
	defer fail(nil)
	p := &process{Options: options, status: status.New(options.Log), tokens: credentials.OpenTokens(options.Credentials), fail: fail}
	stages, err := p.prepare()
	if err != nil {
		return err
	}
	for _, next := range stages {
		p.start(failed, next)
	}
	select {
	case <-signalled.Done():
		p.Log.Info("stopping")
	case <-failed.Done():
	}
	// The front stops first, so that each stage can hand on what it holds.
	for _, stop := range slices.Backward(p.stops) {
		stop()
	}
	return context.Cause(failed)
}

// prepare reads every file and takes every address, so that nothing starts unless all can. It lists the stages from the back.
func (p *process) prepare() (stages []stage, err error) {
	if p.StatusListen != "" {
		serveStatus, err := p.prepareStatus()
		if err != nil {
			return nil, err
		}
		stages = append(stages, serveStatus)
	}
	var w *worker
	if p.Worker != nil {
		if w, err = newWorker(p); err != nil {
			return nil, err
		}
		p.status.SetReady(w.ready)
		stages = append(stages, w.run)
	}
	if p.Receiver != nil {
		r, err := newReceiver(p, w)
		if err != nil {
			return nil, err
		}
		p.status.SetReady(r.ready)
		stages = append(stages, r.drain, r.run)
	}
	return stages, nil
}

// start runs a stage until its turn to stop comes, whatever becomes of ctx.
func (p *process) start(ctx context.Context, run stage) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() {
		if err := run(ctx); err != nil && (ctx.Err() == nil || !errors.Is(err, context.Canceled)) {
			p.fail(err)
		}
	})
	p.stops = append(p.stops, func() {
		cancel()
		running.Wait()
	})
}

func (p *process) prepareStatus() (stage, error) {
	listener, err := listen("--status-listen", p.StatusListen)
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	p.status.MountProbes(mux)
	p.status.MountMetrics(mux)
	server := &http.Server{Handler: mux, ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute}
	return func(ctx context.Context) error {
		p.Log.Info("serving status", "url", "http://"+listener.Addr().String())
		return serveUntil(ctx, server, 0, func() error { return server.Serve(listener) })
	}, nil
}
