package logfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/kubetoll/kubetoll/ingest/internal/kube"
	"github.com/kubetoll/kubetoll/internal/model"
)

const postTimeout = 2 * time.Minute

// Receiver is a kubetoll webhook as the Destination of a followed log. It serves one goroutine at a time.
type Receiver struct {
	client  *kube.Client
	encoder *zstd.Encoder
}

// NewReceiver reads the kubeconfig that `webhook-config` wrote.
func NewReceiver(kubeconfig string) (*Receiver, error) {
	client, err := kube.ForCluster(model.Cluster{Kubeconfig: kubeconfig})
	if err != nil {
		return nil, err
	}
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20))
	return &Receiver{client: client, encoder: encoder}, err
}

// URL is where the lines go.
func (r *Receiver) URL() string { return r.client.Server }

// Deliver posts the lines as they are, as an apiserver would, since the lengths of their bodies count.
func (r *Receiver) Deliver(ctx context.Context, lines []byte, _ model.Batch) error {
	postCtx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	header := http.Header{"Content-Type": {"application/x-ndjson"}, "Content-Encoding": {"zstd"}}
	answer, err := r.client.Post(postCtx, header, r.encoder.EncodeAll(lines, nil))
	status, answered := errors.AsType[*kube.StatusError](err)
	switch {
	case !answered:
		return err
	case status.Code == http.StatusBadRequest || status.Code == http.StatusRequestEntityTooLarge:
		return r.deliverHalves(ctx, lines, err)
	case status.Code >= http.StatusInternalServerError || status.Code == http.StatusTooManyRequests || status.Code == http.StatusRequestTimeout:
		seconds, _ := strconv.ParseUint(answer.Get("Retry-After"), 10, 16) // Without one the usual wait applies.
		return retryAfter{err, time.Duration(seconds) * time.Second}
	}
	return permanent{fmt.Errorf("%s answered %w", r.URL(), err)}
}

// deliverHalves narrows a refusal down to one line, so that it neither stops the log nor sinks its neighbours.
func (r *Receiver) deliverHalves(ctx context.Context, lines []byte, refusal error) error {
	middle := bytes.LastIndexByte(lines[:len(lines)/2], '\n') + 1
	if middle == 0 {
		middle = bytes.IndexByte(lines, '\n') + 1
	}
	if middle == 0 || middle == len(lines) {
		var batch model.Batch
		if _, err := NewParser().ParseBytes(ctx, "line", lines, &batch); err == nil && len(batch.Requests) > 0 {
			// It is the receiver, or a proxy before it, that is at fault. Passing the line would lose it.
			return permanent{fmt.Errorf("%s refuses a sound line of %d bytes: %w", r.URL(), len(lines), refusal)}
		}
		return nil // The follower has named it.
	}
	if err := r.Deliver(ctx, lines[:middle], model.Batch{}); err != nil {
		return err
	}
	return r.Deliver(ctx, lines[middle:], model.Batch{})
}
