package pull

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/ingest/logfile"
	"github.com/kubetoll/kubetoll/internal/ground/bucket"
	"github.com/kubetoll/kubetoll/internal/ground/cloud"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	// A prefix of up to so many objects is listed whole at each poll, and a larger one once a day.
	smallPrefix = 5000
	// Between those, a listing leaves out the keys that are dated this long before the last poll.
	bucketOverlap = 2 * model.Day
	// So many objects, or bytes, are stored before their checkpoints.
	roundObjects, roundBytes = 1000, 1 << 30
	// A poll gives up after so many objects have failed.
	maxObjectFailures = 100

	// The checkpoints of the listing itself.
	polledKey, wholeKey, objectsKey = "polled", "listed whole", "objects"
)

// bucketReader keeps a checkpoint for each object, and asks the store for a page's at a time, so its memory does not grow with the bucket.
type bucketReader struct {
	*job
	bucket bucket.Bucket
	// exports are the billing exports among the objects of this poll.
	exports []bucket.Object
}

func (b *bucketReader) close() {}

func (b *bucketReader) read(ctx context.Context, now model.Micros) (pass, error) {
	shelf := "listing of " + b.shelf
	last, err := b.checkpoints(ctx, shelf)
	if err != nil {
		return pass{}, err
	}
	l := listing{bucket: b.bucket, prefix: b.source.Bucket.Parts().Prefix}
	whole := last[objectsKey].Position <= smallPrefix || now > model.Micros(last[wholeKey].Position)+model.Day
	if !whole {
		l.horizon = (model.Micros(last[polledKey].Position) - bucketOverlap).Time()
	}
	b.exports = nil
	if err := b.readListed(ctx, &l); err != nil {
		return pass{}, err
	}
	if !whole {
		// A month is billed from all of its files.
		b.exports = nil
	}
	if err := b.importExports(ctx, now); err != nil {
		return pass{}, err
	}

	// Google's sink may take three hours to write an hour's first object.
	done, reached := pass{lateness: model.Hour}, []model.Checkpoint{{Key: polledKey, Position: int64(now)}}
	if b.source.Bucket.Parts().Scheme == "gs" {
		done.lateness = 3 * model.Hour
	}
	if whole {
		reached = append(reached, model.Checkpoint{Key: wholeKey, Position: int64(now)}, model.Checkpoint{Key: objectsKey, Position: l.listed})
	}
	if whole && l.listed == 0 {
		done.warning = "there is no object under this prefix"
	}
	// A listing that cannot be cut short must not take all the time.
	done.rest = func(usual time.Duration) time.Duration { return min(max(usual, 4*l.took), 10*usual) }
	return done, b.Store.SaveCheckpoints(ctx, shelf, reached)
}

// readListed goes on past an object that cannot be fetched, which the next poll tries again.
func (b *bucketReader) readListed(ctx context.Context, l *listing) error {
	var (
		round    []*download
		bytes    int64
		failures []error
	)
	store := func() error {
		failed, err := b.store(ctx, round)
		if round, bytes, failures = nil, 0, append(failures, failed...); err == nil && len(failures) >= maxObjectFailures {
			return firstFailures(failures)
		}
		return err
	}
	for objects, err := range l.pages(ctx) {
		var unread []*download
		if err == nil {
			unread, err = b.unread(ctx, objects)
		}
		if err != nil {
			return errors.Join(err, store())
		}
		for _, d := range unread {
			if round, bytes = append(round, d), bytes+d.Size-d.offset; len(round) < roundObjects && bytes < roundBytes {
				continue
			}
			if err := store(); err != nil {
				return err
			}
		}
	}
	return cmp.Or(store(), firstFailures(failures))
}

// unread picks the objects that are new, were replaced or have grown.
func (b *bucketReader) unread(ctx context.Context, objects []bucket.Object) (unread []*download, err error) {
	objects = slices.DeleteFunc(objects, func(o bucket.Object) bool { return o.Size == 0 || o.Modified.Before(b.since.Time()) })
	if len(objects) == 0 {
		return nil, nil
	}
	byKey := func(a, b bucket.Object) int { return cmp.Compare(a.Key, b.Key) }
	checkpoints, err := b.Store.Checkpoints(ctx, b.shelf, slices.MinFunc(objects, byKey).Key, slices.MaxFunc(objects, byKey).Key)
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		read := checkpoints[object.Key]
		switch isExport, err := b.isExport(ctx, object, read); {
		case err != nil:
			return nil, err
		case isExport:
		case read.Version == object.Version && read.Position == object.Size:
		case read.Version == object.Version && read.Position < object.Size && object.Grows:
			unread = append(unread, &download{Object: object, offset: read.Position})
		default:
			unread = append(unread, &download{Object: object})
		}
	}
	return unread, nil
}

// store reads objects as import reads files. The failures are of those that could not be fetched, and the error is the store's.
func (b *bucketReader) store(ctx context.Context, round []*download) (failures []error, err error) {
	if len(round) == 0 {
		return nil, nil
	}
	sources := make([]logfile.Source, len(round))
	for i, d := range round {
		if d.name = b.source.Bucket.Of(d.Key); d.offset > 0 {
			d.name += fmt.Sprintf(" from byte %d", d.offset)
		}
		sources[i] = logfile.ReaderSource(d.name, d)
	}
	stop := startDownloads(ctx, b.bucket, round)
	summary, err := logfile.Import(ctx, sources, logfile.ImportOptions{Sink: roundSink{b.router, round}, Progress: b.progress})
	if stop(); err != nil {
		return nil, err
	}
	var (
		reached   []model.Checkpoint
		unfetched int64
	)
	for _, d := range round {
		if d.failure == nil {
			reached = append(reached, model.Checkpoint{Key: d.Key, Position: d.Size - d.heldBack, Version: d.Version})
		} else if unfetched++; !cloud.IsNotFound(d.failure) { // One that has been deleted has nothing more to give.
			failures = append(failures, fmt.Errorf("%s: %w", d.Key, d.failure))
		}
	}
	if err := b.router.Write(ctx, model.Batch{Rejects: b.damaged(&summary, round, unfetched)}); err != nil {
		return nil, err
	}
	return failures, b.Store.SaveCheckpoints(ctx, b.shelf, reached)
}

// roundSink drops the rejects of a download that was cut off. Its last line is not at fault, and all of it will be read again.
type roundSink struct {
	next  model.Sink
	round []*download
}

func (s roundSink) Write(ctx context.Context, batches ...model.Batch) error {
	for _, d := range s.round {
		for i := 0; d.cutOff.Load() && i < len(batches); i++ {
			var kept model.Batch
			for origin, run := range batches[i].ByOrigin() {
				kept.Mark(origin)
				kept.Requests = append(kept.Requests, run.Requests...)
				kept.Rejects = append(kept.Rejects, slices.DeleteFunc(run.Rejects, func(r model.Reject) bool { return strings.HasPrefix(r.Place, d.name+":") })...)
			}
			batches[i] = kept
		}
	}
	return s.next.Write(ctx, batches...)
}

// damaged makes rejects of the objects that were fetched and cannot be read. Reading them again would not help.
func (b *bucketReader) damaged(summary *logfile.Summary, round []*download, unfetched int64) (rejects []model.Reject) {
	if summary.SkippedCount > 0 {
		b.Log.Info("passed over objects that are no audit logs", "objects", summary.SkippedCount, "first", summary.Skipped[0].Error())
	}
	for _, problem := range summary.Failed {
		if errors.As(problem, new(fetchFailure)) {
			unfetched--
			continue
		}
		b.Log.Warn("an object cannot be read to its end", "object", problem.Name, "reason", problem.Err)
		rejects = append(rejects, rejectOf(problem.Name, problem))
	}
	if more := summary.FailedCount - int64(len(summary.Failed)) - max(unfetched, 0); more > 0 {
		rejects = append(rejects, model.Reject{
			Place:  b.source.Bucket.Of(round[0].Key) + " to " + round[len(round)-1].Key,
			Reason: fmt.Sprintf("%d more of these objects are damaged", more),
		})
	}
	return rejects
}
