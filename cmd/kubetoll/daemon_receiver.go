package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/pflag"
	"golang.org/x/net/netutil"
	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/ingest/record"
	"github.com/kubetoll/kubetoll/ingest/spool"
	"github.com/kubetoll/kubetoll/ingest/webhook"
	"github.com/kubetoll/kubetoll/internal/ground/credentials"
)

const (
	// A write that takes longer goes the other way, while the apiserver is still waiting.
	kafkaPatience = 3 * time.Second
	spoolPatience = 10 * time.Second
	// With the consumer's last write, a stop stays within the 30 s that Kubernetes allows.
	postsGrace = 7 * time.Second
	flushGrace = 5 * time.Second

	maxConnections = 8192
)

// receiver is the half of a daemon that acknowledges posts.
type receiver struct {
	listen, spoolSize  string
	spoolDir           spoolFlag
	certificate        certificateFlags
	clientCA           string
	requireCertificate bool
	roles              []role

	daemon   *daemon
	listener net.Listener
	// spool is nil if it is switched off.
	spool *spool.Spool
	// next is Kafka, or else the store.
	next     record.Writer
	pingNext func(context.Context) error
}

func newReceiver(a *app, flags *pflag.FlagSet) *receiver {
	r := &receiver{roles: receiverRoles(a, flags)}
	flags.StringVar(&r.listen, "listen", ":8443", "`address` of the HTTPS webhook")
	r.spoolDir.register(flags)
	flags.StringVar(&r.spoolSize, "spool-size", "1GiB", "the spool's greatest `size`; 0 switches it off")
	r.certificate.register(flags)
	flags.StringVar(&r.clientCA, "client-ca", "", "`file` of the authorities whose certificates stand in for the token of the cluster that they name")
	flags.BoolVar(&r.requireCertificate, "require-client-cert", false, "refuse posts without a certificate from --client-ca, even with a token")
	return r
}

func (r *receiver) prepare(d *daemon, credentialsDir string) (err error) {
	r.daemon = d
	if r.requireCertificate && r.clientCA == "" {
		return usageErrorf("--require-client-cert needs --client-ca")
	}
	if err = errors.Join(r.openSink(), r.loadCredentials(credentialsDir)); err != nil {
		return err
	}
	if r.listener, err = net.Listen("tcp", r.listen); err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	return nil
}

func (r *receiver) loadCredentials(dir string) error {
	d := r.daemon
	pair, own, err := r.certificate.own()
	if err == nil && !own {
		pair, err = credentials.EnsureCertificate(dir)
	}
	if err != nil {
		return err
	}
	serverTLS, err := credentials.NewServerTLS(pair, r.clientCA, d.app.log)
	if err != nil {
		return err
	}
	d.services.tls = serverTLS.Config()
	tokens, err := d.services.tokens.List()
	if err != nil {
		return err
	}
	if len(tokens) == 0 && r.clientCA == "" {
		d.app.log.Warn("no cluster has a token yet: run kubetoll webhook-config", "credentials", dir)
	}
	return d.services.metrics.Register(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "kubetoll_certificate_expiry_timestamp_seconds", Help: "When the webhook's certificate ends.",
	}, func() float64 { return float64(serverTLS.Expiry().Unix()) }))
}

// openSink puts Kafka before the spool, since it has replicas, and the spool before the store, which wants large writes.
func (r *receiver) openSink() error {
	d := r.daemon
	size, err := humanize.ParseBytes(r.spoolSize)
	if err != nil || int64(size) < 0 {
		return usageErrorf("--spool-size %q: give a size such as 512MiB or 10GB", r.spoolSize)
	}
	var writer record.Writer
	if d.topic != nil {
		r.next, r.pingNext = d.status.Watch("kafka", d.topic), d.topic.Ping
		writer = r.next
	} else {
		r.next, r.pingNext = d.storer.writer, d.storer.ready
		writer = record.Coalesce(r.next)
	}
	if size > 0 {
		dir, err := r.spoolDir.resolve(d.app)
		if err != nil {
			return err
		}
		if r.spool, err = spool.Open(spool.Options{Dir: dir, MaxBytes: int64(size), Log: d.app.log, Metrics: d.services.metrics}); err != nil {
			return err
		}
		if spooled := d.status.Watch("spool", r.spool); d.topic != nil {
			writer = record.Fallback(writer, spooled, kafkaPatience)
		} else {
			writer = record.Fallback(spooled, writer, spoolPatience)
		}
	}
	d.services.sink = record.NewSink(writer)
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
	if err := r.pingNext(ctx); err != nil {
		return errors.Join(spoolErr, err)
	}
	return nil
}

func (r *receiver) run(ctx context.Context) error {
	d := r.daemon
	mux := http.NewServeMux()
	mux.Handle(webhook.Route, webhook.NewHandler(webhook.Options{
		Sink: d.services.sink, ClusterOf: d.services.tokens.ClusterOf, RequireCertificate: r.requireCertificate,
		Log: d.app.log, Metrics: d.services.metrics,
	}))
	d.status.MountProbes(mux)
	if d.statusListen == "" {
		d.status.MountMetrics(mux)
	}
	server := webhook.NewServer(mux, credentials.PreferHTTP1(d.services.tls), d.app.log)
	d.app.log.Info("receiving audit events", "url", "https://"+r.listener.Addr().String()+"/audit/{cluster}")
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return serveUntil(ctx, server, postsGrace, func() error {
			return server.ServeTLS(netutil.LimitListener(r.listener, maxConnections), "", "")
		})
	})
	for _, role := range r.roles {
		group.Go(func() error { return role(ctx, &d.services) })
	}
	return group.Wait()
}

func (r *receiver) drain(ctx context.Context) error {
	if r.spool == nil {
		return nil
	}
	defer r.spool.Close()
	r.spool.Drain(ctx, r.next, r.daemon.flushInterval)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushGrace)
	defer cancel()
	if err := r.spool.Flush(ctx, r.next); err != nil {
		r.daemon.app.log.Warn("the spool is not empty; the next start drains it", "error", err)
	}
	return nil
}
