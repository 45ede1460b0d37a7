// Package demo fills a scratch store from the recording that is bundled with kubetoll.
package demo

import (
	"context"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/ingest/logfile"
	"github.com/kubetoll/kubetoll/ingest/metrics"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/recordings"
)

// Cluster names the recorded one.
const Cluster = "demo"

// Recording is four minutes of a real control plane.
type Recording struct {
	model.Batch
	span model.Interval
	mu   sync.Mutex
}

// Read needs no store, so it can run while the engine starts.
func Read(ctx context.Context) (*Recording, error) {
	files, err := recordings.Demo()
	if err != nil {
		return nil, err
	}
	r := &Recording{Batch: model.Batch{Cluster: Cluster}}
	var group errgroup.Group
	group.Go(func() error { return r.readLog(ctx, files) })
	group.Go(func() error { return r.readScrapes(files) })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	r.span = model.Interval{From: model.LatestTime, To: r.Scrapes[len(r.Scrapes)-1].At + 1}
	for _, request := range r.Requests {
		r.span = model.Interval{From: min(r.span.From, request.Received), To: max(r.span.To, request.Ended+1)}
	}
	return r, nil
}

func (r *Recording) readLog(ctx context.Context, files fs.FS) error {
	log, err := files.Open("audit.log.gz")
	if err != nil {
		return err
	}
	defer log.Close()
	_, err = logfile.Import(ctx, []logfile.Source{logfile.ReaderSource("audit.log.gz", log)}, logfile.ImportOptions{Cluster: Cluster, Sink: r})
	return err
}

// Write keeps the log's requests, whose texts lie in buffers that the reader uses again.
func (r *Recording) Write(_ context.Context, batches ...model.Batch) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, batch := range batches {
		for _, q := range batch.Requests {
			for _, text := range []*string{&q.ID.Text, &q.Namespace, &q.Name, &q.LabelSelector, &q.FieldSelector, &q.Owner} {
				*text = strings.Clone(*text)
			}
			r.Requests = append(r.Requests, q)
		}
	}
	return nil
}

func (r *Recording) readScrapes(files fs.FS) error {
	scrapes, err := fs.Sub(files, "metrics")
	if err != nil {
		return err
	}
	// The warnings are about gauges that the apiserver had not yet measured.
	return metrics.ReadFS(scrapes, func(scrape model.Scrape) error {
		r.Scrapes = append(r.Scrapes, scrape)
		return nil
	}, func(model.Reject) {})
}

// replay is the recording up to its nth scrape, moved to begin at another time.
func (r *Recording) replay(start model.Micros, scrapes int) model.Batch {
	shift, end := start-r.span.From, r.span.To
	if scrapes < len(r.Scrapes) {
		end = r.Scrapes[scrapes-1].At
	}
	played := model.Batch{Cluster: Cluster, Scrapes: slices.Clone(r.Scrapes[:min(scrapes, len(r.Scrapes))])}
	for i := range played.Scrapes {
		played.Scrapes[i].At += shift
		played.Scrapes[i].ProcessStart += shift
	}
	for _, request := range r.Requests {
		if request.Received < end {
			request.Received, request.Ended = request.Received+shift, min(request.Ended, end)+shift
			played.Requests = append(played.Requests, request)
		}
	}
	return played
}
