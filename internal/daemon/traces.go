package daemon

import (
	"context"
	"errors"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kubetoll/kubetoll/ingest/traces"
	"github.com/kubetoll/kubetoll/ingest/webhook"
)

const maxTraceConnections = 1024

func (r *receiver) receiveTraces(ctx context.Context) error {
	exports := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "kubetoll_trace_exports_total", Help: "OTLP exports, by the HTTP status that stands for their outcome.",
	}, []string{"cluster", "code"})
	spans := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "kubetoll_spans_total", Help: "Spans kept for the size of their response.",
	}, []string{"cluster"})
	if err := errors.Join(r.status.Metrics.Register(exports), r.status.Metrics.Register(spans)); err != nil {
		return err
	}
	server := webhook.NewServer(traces.NewReceiver(traces.ReceiverOptions{
		Sink: r.sink, ClusterOf: r.tokens.ClusterOf, RequireCertificate: r.Receiver.RequireCertificate, Log: r.Log,
		Observe: func(cluster string, status, kept int) {
			exports.WithLabelValues(cluster, strconv.Itoa(status)).Inc()
			if kept > 0 {
				spans.WithLabelValues(cluster).Add(float64(kept))
			}
		},
	}), r.tls.Clone(), r.Log)
	r.Log.Info("receiving traces", "url", "https://"+r.traceListener.Addr().String())
	return servePosts(ctx, server, r.traceListener, maxTraceConnections)
}
