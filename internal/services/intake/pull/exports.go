package pull

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/kubetoll/kubetoll/internal/ground/bucket"
	"github.com/kubetoll/kubetoll/internal/ground/cloud"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/invoice"
)

const (
	// exportPosition marks the checkpoint of an object that is a billing export's, and no log.
	exportPosition = -1
	// A delivery whose newest file is younger than this may still lack some.
	deliveryTime = 10 * time.Minute
	// Files that have not changed are read again at most so often, for new settings or clusters.
	rereadAfter = model.Hour
)

// Bills takes the billing exports that a bucket holds.
type Bills interface {
	// Basis changes whenever the same files might give other bills.
	Basis(ctx context.Context) (uint64, error)
	Take(ctx context.Context, files []invoice.File, progress func(bytes int)) (model.BillImport, error)
}

// refusal is why a month's files gave no bills. It saves reading them again at each poll.
type refusal struct {
	version string
	err     error
}

// isExport looks into a table that is new or was replaced, and notes the exports among them for importExports.
func (b *bucketReader) isExport(ctx context.Context, object bucket.Object, read model.Checkpoint) (is bool, err error) {
	if b.Bills == nil || !invoice.MayBeExport(object.Key) {
		return false, nil
	}
	if is = read.Position == exportPosition; read.Key == "" || read.Version != object.Version {
		var unheard error
		// Damaged content goes the way of a log, whose reading names the cause.
		if is, _ = invoice.IsExport(b.fileOf(ctx, object, &unheard)); unheard != nil && !cloud.IsNotFound(unheard) {
			return false, fmt.Errorf("%s: %w", object.Key, unheard)
		} else if is {
			err = b.Store.SaveCheckpoints(ctx, b.shelf, []model.Checkpoint{{Key: object.Key, Position: exportPosition, Version: object.Version}})
		} else if read.Position == exportPosition {
			// It still is a part of its month, which must not be billed without it.
			is = true
		}
	}
	if is {
		b.exports = append(b.exports, object)
	}
	return is, err
}

// importExports reads each month whose files have changed, all of them together.
func (b *bucketReader) importExports(ctx context.Context, now model.Micros) error {
	if len(b.exports) == 0 {
		return nil
	}
	shelf := "bills of " + b.shelf
	last, err := b.checkpoints(ctx, shelf)
	if err != nil {
		return err
	}
	basis, err := b.Bills.Basis(ctx)
	if err != nil {
		return err
	}
	months := map[string][]bucket.Object{}
	for _, object := range b.exports {
		key := "month " + invoice.PeriodOf(object.Key)
		months[key] = append(months[key], object)
	}
	var failures []error
	for _, key := range slices.Sorted(maps.Keys(months)) {
		digest, arriving := xxhash.New(), false
		for _, object := range months[key] {
			fmt.Fprintf(digest, "%q %q", object.Key, object.Version)
			arriving = arriving || now.Time().Sub(object.Modified) < deliveryTime
		}
		files := strconv.FormatUint(digest.Sum64(), 36) + " "
		next := model.Checkpoint{Key: key, Position: int64(now), Version: files + strconv.FormatUint(basis, 36)}
		recent := strings.HasPrefix(last[key].Version, files) && now < model.Micros(last[key].Position)+rereadAfter
		if last[key].Version != next.Version && (b.thorough || !arriving && !recent) {
			failures = append(failures, b.importMonth(ctx, shelf, next, months[key]))
		}
	}
	return errors.Join(failures...)
}

func (b *bucketReader) importMonth(ctx context.Context, shelf string, reached model.Checkpoint, objects []bucket.Object) error {
	if refused := b.refusals[reached.Key]; refused.version == reached.Version {
		return refused.err
	}
	var (
		files   []invoice.File
		unheard error
	)
	for _, object := range objects {
		files = append(files, b.fileOf(ctx, object, &unheard))
	}
	result, err := b.Bills.Take(ctx, invoice.Newest(files), b.progress)
	if err != nil {
		if unheard == nil && errors.Is(err, invoice.ErrRefused) {
			b.refusals[reached.Key] = refusal{reached.Version, err}
		}
		return err
	}
	for _, change := range result.Changes {
		if change.Outcome != model.BillUnchanged {
			b.Log.Info("read a bill", "cluster", change.Bill.Cluster, "month", change.Bill.Month, "total", change.Bill.Total(), "outcome", change.Outcome)
		}
	}
	if len(result.LeftOut) > 0 {
		first := result.LeftOut[0]
		b.Log.Info("some rows look like a control plane's, and are in no bill", "kinds", len(result.LeftOut), "first", first.What, "reason", first.Reason)
	}
	return b.Store.SaveCheckpoints(ctx, shelf, []model.Checkpoint{reached})
}

// fileOf keeps in failure what went wrong with the provider or the network, and not with the content.
func (b *bucketReader) fileOf(ctx context.Context, object bucket.Object, failure *error) invoice.File {
	return invoice.File{Name: b.source.Bucket.Of(object.Key), Size: object.Size, Modified: object.Modified, Open: func() (invoice.Content, error) {
		ctx, hangUp := context.WithCancel(ctx)
		return &remoteFile{ctx: ctx, hangUp: hangUp, from: b.bucket, object: object, failure: failure}, nil
	}}
}

// remoteFile reads an object as a file.
type remoteFile struct {
	ctx     context.Context
	hangUp  func()
	from    bucket.Bucket
	object  bucket.Object
	failure *error
	whole   io.Reader
}

func (f *remoteFile) at(ctx context.Context, offset int64) io.Reader {
	d := &download{Object: f.object, offset: offset}
	content := d.stream(ctx, f.from)
	return readerFunc(func(into []byte) (int, error) {
		n, err := content.Read(into)
		if d.failure != nil {
			*f.failure = d.failure
		}
		return n, err
	})
}

func (f *remoteFile) Read(into []byte) (int, error) {
	if f.whole == nil {
		f.whole = f.at(f.ctx, 0)
	}
	return f.whole.Read(into)
}

func (f *remoteFile) ReadAt(into []byte, offset int64) (int, error) {
	if offset >= f.object.Size {
		return 0, io.EOF
	}
	ctx, hangUp := context.WithCancel(f.ctx)
	defer hangUp()
	n, err := io.ReadFull(f.at(ctx, offset), into)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
}

func (f *remoteFile) Close() error { f.hangUp(); return nil }
