package daemon

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/ingest/record"
	"github.com/kubetoll/kubetoll/ingest/spool"
	"github.com/kubetoll/kubetoll/ingest/webhook"
	"github.com/kubetoll/kubetoll/internal/faces/status"
	"github.com/kubetoll/kubetoll/internal/ground/credentials"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/intake"
)

const (
	// A write that takes longer goes the other way, while the apiserver is still waiting.
	kafkaPatience = 3 * time.Second
	spoolPatience = 10 * time.Second
	flushGrace    = 5 * time.Second

	maxWebhookConnections = 8192
)

// ReceiverOptions describe the half of a daemon that acknowledges posts.
type ReceiverOptions struct {
	// Listen is the webhook's address, and OTLP that of the traces, which may be empty.
	Listen, OTLP string
	SpoolDir     string
	// SpoolBytes of zero switches the spool off.
	SpoolBytes int64
	// Certificate is the operator's own, if given.
	Certificate        credentials.KeyPair
	ClientCA           string
	RequireCertificate bool
}

type receiver struct {
	*process
	// traceListener is nil without OTLP.
	listener, traceListener net.Listener
	tls                     *tls.Config
	// sink takes requests and spans.
	sink model.Sink
	// spool is nil if it is switched off.
	spool *spool.Spool
	// next is Kafka, or else the store.
	next     *status.Watched
	pingNext func(context.Context) error
}

// newReceiver hands on to Kafka or, without a topic, to the worker.
func newReceiver(p *process, w *worker) (r *receiver, err error) {
	r = &receiver{process: p}
	if err = r.loadCredentials(); err != nil {
		return nil, err
	}
	if r.listener, err = listen("--listen", p.Receiver.Listen); err != nil {
		return nil, err
	}
	if p.Receiver.OTLP != "" {
		if r.traceListener, err = listen("--otlp", p.Receiver.OTLP); err != nil {
			return nil, err
		}
	}
	return r, r.openSink(w)
}

func (r *receiver) loadCredentials() error {
	secure, err := serverTLS(r.Receiver.Certificate, r.Credentials, r.Receiver.ClientCA, r.Log)
	if err != nil {
		return err
	}
	r.tls = secure.Config()
	tokens, err := r.tokens.List()
	if err != nil {
		return err
	}
	if len(tokens) == 0 && r.Receiver.ClientCA == "" {
		r.Log.Warn("no cluster has a token yet: run kubetoll webhook-config", "credentials", r.Credentials)
	}
	return r.status.Metrics.Register(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "kubetoll_certificate_expiry_timestamp_seconds", Help: "When the webhook's certificate ends.",
	}, func() float64 { return float64(secure.Expiry().Unix()) }))
}

// openSink puts Kafka before the spool, since it has replicas, and the spool before the store, which wants large writes.
func (r *receiver) openSink(w *worker) (err error) {
	var writer record.Writer
	if r.Topic != nil {
		r.next, r.pingNext = r.status.Watch("kafka", r.Topic), r.Topic.Ping
		writer = r.next
	} else {
		r.next, r.pingNext = w.writer, w.ready
		writer = record.Coalesce(r.next)
	}
	if r.Receiver.SpoolBytes > 0 {
		r.spool, err = spool.Open(spool.Options{Dir: r.Receiver.SpoolDir, MaxBytes: r.Receiver.SpoolBytes, Log: r.Log, Metrics: r.status.Metrics})
		if err != nil {
			return err
		}
		if spooled := r.status.Watch("spool", r.spool); r.Topic != nil {
			writer = record.Fallback(writer, spooled, kafkaPatience)
		} else {
			writer = record.Fallback(spooled, writer, spoolPatience)
		}
	}
	r.sink = record.NewSink(writer)
	return nil
}

// ready reports whether a post could be acknowledged.
func (r *receiver) ready(ctx context.Context) error {
	var spoolErr error
	if r.spool != nil {
		if spoolErr = r.spool.Ready(); spoolErr == nil {
			return nil
		}
	}
	if err := cmp.Or(r.pingNext(ctx), r.next.Failure()); err != nil {
		return errors.Join(spoolErr, err)
	}
	return nil
}

func (r *receiver) run(ctx context.Context) error {
	var refusals intake.Refusals
	mux := http.NewServeMux()
	mux.Handle(webhook.Route, webhook.NewHandler(webhook.Options{
		Sink: r.sink, ClusterOf: r.tokens.ClusterOf, RequireCertificate: r.Receiver.RequireCertificate,
		Refused: refusals.Add, Log: r.Log, Metrics: r.status.Metrics,
	}))
	r.status.MountProbes(mux)
	if r.StatusListen == "" {
		r.status.MountMetrics(mux)
	}
	server := webhook.NewServer(mux, credentials.PreferHTTP1(r.tls), r.Log)
	r.Log.Info("receiving audit events", "url", "https://"+r.listener.Addr().String()+"/audit/{cluster}")
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return servePosts(ctx, server, r.listener, maxWebhookConnections) })
	group.Go(func() error {
		refusals.HandOn(ctx, r.sink)
		return nil
	})
	if r.traceListener != nil {
		group.Go(func() error { return r.receiveTraces(ctx) })
	}
	return group.Wait()
}

func (r *receiver) drain(ctx context.Context) error {
	if r.spool == nil {
		return nil
	}
	defer r.spool.Close()
	r.spool.Drain(ctx, r.next, r.FlushInterval)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushGrace)
	defer cancel()
	if err := r.spool.Flush(ctx, r.next); err != nil {
		r.Log.Warn("the spool is not empty; the next start drains it", "error", err)
	}
	return nil
}
