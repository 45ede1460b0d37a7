package daemon

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kubetoll/kubetoll/ingest/webhook"
	"github.com/kubetoll/kubetoll/internal/faces/gate"
	"github.com/kubetoll/kubetoll/internal/faces/status"
	"github.com/kubetoll/kubetoll/internal/ground/credentials"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/diagnose"
)

const maxGateConnections = 1024

// GateOptions describe the admission gate.
type GateOptions struct {
	Log *slog.Logger
	// Namespace is the gate's own.
	Listen, Namespace string
	// Interval is how often it looks at the stored scrapes.
	Interval time.Duration
	// Certificate is the operator's own, if given. Otherwise it comes from the Credentials folder.
	Certificate credentials.KeyPair
	Credentials string
}

// Gate is an admission gate whose certificate has been read, and whose address taken.
type Gate struct {
	options  GateOptions
	listener net.Listener
	tls      *tls.Config
}

// OpenGate fails on what is wrong with the options, before a store is needed.
func OpenGate(options GateOptions) (*Gate, error) {
	secure, err := serverTLS(options.Certificate, options.Credentials, "", options.Log)
	if err != nil {
		return nil, err
	}
	listener, err := listen("--listen", options.Listen)
	return &Gate{options: options, listener: listener, tls: secure.Config()}, err
}

// Serve reviews a cluster's new workloads until ctx ends.
func (g *Gate) Serve(ctx context.Context, diagnosis *diagnose.Service, config func() *model.Config, cluster string) error {
	log := g.options.Log
	probes := status.New(log)
	// An open gate is a working gate, so it is ready even without the store.
	probes.SetReady(func(context.Context) error { return nil })
	reviews := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "kubetoll_gate_reviews_total", Help: "Admission reviews, by decision.",
	}, []string{"decision"})
	position := prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "kubetoll_gate_state", Help: "1 for the state that the gate is in: open, closed or stale.",
	}, []string{"state"})
	if err := errors.Join(probes.Metrics.Register(reviews), probes.Metrics.Register(position)); err != nil {
		return err
	}
	var state atomic.Pointer[model.GateState]
	state.Store(&model.GateState{})
	mux := http.NewServeMux()
	probes.MountProbes(mux)
	probes.MountMetrics(mux)
	mux.Handle("POST "+gate.Path, gate.NewHandler(gate.Options{
		State: func() model.GateState { return *state.Load() }, Settings: func() model.GateSettings { return config().Gate },
		Namespace: g.options.Namespace, Observe: func(decision gate.Decision) { reviews.WithLabelValues(string(decision)).Inc() },
	}))
	log.Info("serving the gate", "url", "https://"+g.listener.Addr().String()+gate.Path, "cluster", cluster, "mode", config().Gate.WithDefaults().Mode)

	var following sync.WaitGroup
	defer following.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	following.Go(func() {
		logged := ""
		diagnosis.FollowGate(ctx, cluster, g.options.Interval, func(next model.GateState) {
			state.Store(&next)
			if name := gateStateName(next); name != logged && ctx.Err() == nil {
				position.Reset()
				position.WithLabelValues(name).Set(1)
				log.Info("the gate is "+name, "reasons", strings.Join(next.Reasons, "; "))
				logged = name
			}
		})
	})
	return servePosts(ctx, webhook.NewServer(mux, g.tls, log), g.listener, maxGateConnections)
}

func gateStateName(state model.GateState) string {
	switch {
	case state.Stale:
		return "stale"
	case state.Closed:
		return "closed"
	}
	return "open"
}
