// Package webhook takes audit events over HTTPS: from an apiserver, a log shipper or Amazon Data Firehose.
package webhook

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/time/rate"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Route is the pattern at which a Handler must be mounted.
const Route = "POST /audit/{cluster}"

// An apiserver gives up on a post after 30 s, so any one wait must be shorter.
const longestWait = 20 * time.Second

// Options configure a Handler.
type Options struct {
	Sink model.Sink
	// ClusterOf returns the cluster that a token may write to, or "" if there is none.
	ClusterOf func(token string) (string, error)
	// RequireCertificate refuses senders without a verified client certificate, whatever their token.
	RequireCertificate bool
	// Refused, if set, is told of each post that is not answered with 200. It must not wait.
	Refused func(model.RefusedPosts)
	Log     *slog.Logger
	// Metrics may be nil.
	Metrics prometheus.Registerer
}

// Handler answers 200 once the sink has a post's events.
type Handler struct {
	options Options
	reader  *bodyReader
	// A sender that is set up wrongly must not fill the log.
	refusalLog, rejectLog *rate.Limiter
	// originLogs holds a *rate.Sometimes for each cluster that has credentials.
	originLogs sync.Map

	accepted, rejected, responses *prometheus.CounterVec
	lastAccepted                  *prometheus.GaugeVec
	duration                      prometheus.Histogram
}

// NewHandler returns a Handler.
func NewHandler(options Options) *Handler {
	metrics := promauto.With(options.Metrics)
	counter := func(name, help, label string) *prometheus.CounterVec {
		return metrics.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	}
	return &Handler{
		options: options, reader: newBodyReader(),
		refusalLog: rate.NewLimiter(1, 20), rejectLog: rate.NewLimiter(1, 20),
		accepted:  counter("kubetoll_requests_accepted_total", "Requests that the webhook passed on, copies included.", "cluster"),
		rejected:  counter("kubetoll_events_rejected_total", "Events that the webhook could not read.", "cluster"),
		responses: counter("kubetoll_webhook_responses_total", "Answers of the webhook.", "code"),
		lastAccepted: metrics.NewGaugeVec(prometheus.GaugeOpts{
			Name: "kubetoll_last_accepted_timestamp_seconds", Help: "When the webhook last passed on a request.",
		}, []string{"cluster"}),
		duration: metrics.NewHistogram(prometheus.HistogramOpts{Name: "kubetoll_webhook_duration_seconds", Help: "Time to answer a post."}),
	}
}

// refusal is an error that the sender is told.
type refusal struct {
	status  int
	message string
	// cause is for the log alone.
	cause error
}

func (r *refusal) Error() string { return r.message }

func refuse(status int, format string, args ...any) error {
	return &refusal{status: status, message: fmt.Sprintf(format, args...)}
}

func unavailable(message string, cause error) error {
	return &refusal{status: http.StatusServiceUnavailable, message: message, cause: cause}
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	began := time.Now()
	p := &post{handler: h, request: r, cluster: r.PathValue("cluster"), body: newPacedBody(w, r)}
	err := h.authorize(r, p.cluster)
	authorized := err == nil
	if authorized {
		err = h.reader.read(p)
	}
	answer := answer{status: http.StatusOK, Requests: p.requests, Rejected: p.rejects}
	if err != nil {
		refused, ok := errors.AsType[*refusal](err)
		if !ok && r.Context().Err() != nil {
			refused = &refusal{status: http.StatusRequestTimeout, message: "the sender has left"}
		} else if !ok {
			refused = &refusal{status: http.StatusBadRequest, message: err.Error()}
		}
		if refused.status == http.StatusRequestEntityTooLarge && isFirehose(r) {
			// Firehose drops a batch for good on 413. On any other status it tries again, and then keeps it in S3.
			refused.status = http.StatusBadRequest
		}
		answer.status, answer.Error = refused.status, refused.message
		h.noteRefusal(p, refused)
		p.body.discard(authorized)
	}
	answer.send(w, r)
	h.responses.WithLabelValues(strconv.Itoa(answer.status)).Inc()
	h.duration.Observe(time.Since(began).Seconds())
}

func (h *Handler) noteRefusal(p *post, refused *refusal) {
	var cluster string
	if model.CheckClusterName(p.cluster) == nil {
		cluster = p.cluster
	}
	if h.options.Refused != nil {
		h.options.Refused(model.RefusedPosts{
			Cluster: cluster, Status: refused.status, Posts: 1, At: model.MicrosOf(time.Now()), Reason: refused.message, Sender: p.request.RemoteAddr,
		})
	}
	if !h.refusalLog.Allow() {
		return
	}
	fields := []any{"status", refused.status, "reason", refused.message, "sender", p.request.RemoteAddr}
	if cluster != "" {
		fields = append(fields, "cluster", cluster)
	}
	if refused.cause != nil {
		fields = append(fields, "error", refused.cause)
	}
	h.options.Log.Warn("refused a post", fields...)
}

// post is one request to the webhook.
type post struct {
	handler *Handler
	request *http.Request
	cluster string
	body    *pacedBody
	// requests and rejects count what the sink has taken.
	requests, rejects int
}

// name is how rejects refer to the post.
func (p *post) name() string {
	return "batch from " + p.request.RemoteAddr + " at " + time.Now().UTC().Format("2006-01-02T15:04:05.000Z")
}

// countUnnamed adds the rejects past those that the parser names one by one.
func (p *post) countUnnamed(rejects int64) {
	if rejects > 0 {
		p.rejects += int(rejects)
		p.handler.rejected.WithLabelValues(p.cluster).Add(float64(rejects))
	}
}

// flush writes a batch to the sink and empties it.
func (p *post) flush(batch *model.Batch) error {
	if len(batch.Requests)+len(batch.Rejects) == 0 {
		return nil
	}
	h := p.handler
	ctx, cancel := context.WithTimeout(p.request.Context(), longestWait)
	defer cancel()
	if err := h.options.Sink.Write(ctx, *batch); err != nil {
		return unavailable("the events cannot be stored just now", err)
	}
	answered := batch.Answered()
	p.requests, p.rejects = p.requests+answered, p.rejects+len(batch.Rejects)
	h.accepted.WithLabelValues(p.cluster).Add(float64(answered))
	h.rejected.WithLabelValues(p.cluster).Add(float64(len(batch.Rejects)))
	if len(batch.Requests) > 0 {
		h.lastAccepted.WithLabelValues(p.cluster).SetToCurrentTime()
	}
	p.warnOfOtherOrigin(batch)
	for _, reject := range batch.Rejects {
		if h.rejectLog.Allow() {
			h.options.Log.Warn("rejected an event", "cluster", p.cluster, "place", reject.Place, "reason", reject.Reason)
		}
	}
	batch.Requests, batch.Rejects = batch.Requests[:0], batch.Rejects[:0]
	return nil
}

// warnOfOtherOrigin speaks of entries that name another cluster. The token decides where they go all the same.
func (p *post) warnOfOtherOrigin(batch *model.Batch) {
	for origin := range batch.ByOrigin() {
		if origin != nil && !strings.EqualFold(origin.Name, p.cluster) {
			hourly, _ := p.handler.originLogs.LoadOrStore(p.cluster, &rate.Sometimes{Interval: time.Hour})
			hourly.(*rate.Sometimes).Do(func() {
				p.handler.options.Log.Warn("entries name another cluster than their token's, and are charged to the token's",
					"cluster", p.cluster, "named", origin.String())
			})
			return
		}
	}
}
