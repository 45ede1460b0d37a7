package logfile

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/kubetoll/kubetoll/ingest/audit"
	"github.com/kubetoll/kubetoll/internal/ground/filelock"
	"github.com/kubetoll/kubetoll/internal/ground/pause"
	"github.com/kubetoll/kubetoll/internal/ground/retry"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	deliveryBytes = 8 << 20
	maxRetryWait  = 30 * time.Second
	// sparePositions outlive their files, for a copy that has yet to appear.
	sparePositions = 16
)

// Destination takes what a follower reads: whole lines, and the facts in them. It returns nil only
// once they are durable. After an error they are delivered again.
type Destination func(ctx context.Context, lines []byte, facts model.Batch) error

// permanent is a failure that trying again would not mend.
type permanent struct{ error }

// retryAfter is a failure that says how long to wait.
type retryAfter struct {
	error
	wait time.Duration
}

// FollowOptions say where a followed log goes.
type FollowOptions struct {
	Cluster     string
	Destination Destination
	// PositionFile remembers what has been delivered. Its folder must exist.
	PositionFile string
	// Interval is the pause between looks at the logs. It defaults to a second.
	Interval time.Duration
	Log      *slog.Logger
}

// Follow delivers the lines of the logs at paths and of their rotated files until ctx ends, which is
// no error. Each line is delivered at least once, whenever Follow or the logs' writers are restarted.
func Follow(ctx context.Context, paths []string, options FollowOptions) (Summary, error) {
	lock, err := filelock.Try(options.PositionFile+".lock", filelock.Exclusive)
	if err != nil {
		return Summary{}, err
	} else if lock == nil {
		return Summary{}, fmt.Errorf("another process is following with the position file %s", options.PositionFile)
	}
	defer lock.Release()
	options.Interval = cmp.Or(options.Interval, time.Second)
	f := follower{FollowOptions: options, paths: paths, parser: NewParser(), finished: map[string]fs.FileInfo{}}
	if f.positions, err = loadPositions(options.PositionFile); err != nil {
		return Summary{}, err
	}
	defer func() {
		for _, t := range f.tails {
			_ = t.file.Close() // It was only read.
		}
	}()
	for _, path := range paths {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			f.Log.Warn("waiting for the log to appear", "path", path)
		}
	}
	for err == nil {
		if err = f.poll(ctx); err == nil && !pause.For(ctx, f.Interval) {
			break
		}
	}
	if ctx.Err() != nil {
		err = nil
	}
	return f.summary, err
}

type follower struct {
	FollowOptions
	paths     []string
	parser    *Parser
	positions *positions
	summary   Summary

	listed []listedFile
	tails  []*tail
	// finished holds the rotated files that were read and closed, as they were then.
	finished map[string]fs.FileInfo
	buffer   []byte
	batch    model.Batch
}

func (f *follower) poll(ctx context.Context) error {
	if err := f.openNew(); err != nil {
		return err
	}
	// Opening goes on during a long delivery, so the list may grow.
	for i := 0; i < len(f.tails); i++ {
		t := f.tails[i]
		info, err := t.file.Stat()
		if err != nil {
			return err
		}
		t.info = info
		live := slices.ContainsFunc(f.listed, func(file listedFile) bool { return file.live && os.SameFile(file.info, info) })
		last := !live && isQuiet(info)
		err = f.drain(ctx, t, last)
		if damaged, ok := errors.AsType[unreadable](err); ok && t.compressed {
			if last {
				f.Log.Warn("a rotated log is damaged", "path", t.path, "error", damaged.error)
			}
		} else if err != nil {
			return Problem{t.path, err}
		}
		if last || t.compressed && err == nil {
			f.finished[t.path] = info
			f.tails, i = slices.Delete(f.tails, i, i+1), i-1
			_ = t.file.Close() // It was only read.
		}
	}
	return nil
}

// openNew opens the files that are neither open nor finished.
func (f *follower) openNew() error {
	f.listed = f.listed[:0]
	for _, path := range f.paths {
		files, err := listRotation(path)
		if err != nil {
			return err
		}
		f.listed = append(f.listed, files...)
	}
	finished := map[string]fs.FileInfo{}
	for _, file := range f.listed {
		if old := f.finished[file.path]; old != nil && os.SameFile(old, file.info) && old.Size() == file.info.Size() && old.ModTime().Equal(file.info.ModTime()) {
			finished[file.path] = old
			continue
		}
		if open := slices.IndexFunc(f.tails, func(t *tail) bool { return os.SameFile(t.info, file.info) }); open >= 0 {
			f.tails[open].path = file.path
			continue
		}
		t, err := openTail(file.path)
		if errors.Is(err, fs.ErrNotExist) {
			continue // It has just been rotated, and the next look finds it.
		} else if err != nil {
			return err
		}
		f.tails = append(f.tails, t)
	}
	f.finished = finished
	return nil
}

// unreadable is an error of a log, as against one of its destination.
type unreadable struct{ error }

// drain delivers a file's new lines. If it will not grow, that includes an unfinished one.
func (f *follower) drain(ctx context.Context, t *tail, last bool) error {
	if !t.placed {
		if err := t.place(f.positions); err != nil {
			return unreadable{err}
		}
	}
	text, err := t.textFrom(t.at.anchorOffset())
	if err != nil {
		return unreadable{err}
	}
	defer text.Close()
	// The buffer starts with the anchor, so that the check and the new lines come from one read.
	buffer, anchor := f.buffer[:0], int(t.at.Offset-t.at.anchorOffset())
	for limit := deliveryBytes; ; {
		buffer = slices.Grow(buffer, limit-len(buffer))
		if f.buffer == nil {
			f.buffer = buffer
		}
		var readErr error
		for len(buffer) < limit && readErr == nil {
			var n int
			n, readErr = text.Read(buffer[len(buffer):limit])
			buffer = buffer[:len(buffer)+n]
		}
		if len(buffer) < anchor || !t.at.follows(buffer[:anchor]) {
			t.placed = false // It was truncated, and its old lines are now in a copy.
			return nil
		}
		ends := readErr != nil && (last || t.compressed && readErr == io.EOF) // A wrapped EOF is a failure.
		size, err := f.deliver(ctx, t, buffer, anchor, ends || len(buffer) > audit.MaxEventBytes)
		switch {
		case err != nil:
			return err
		case readErr == io.EOF: // A wrapped EOF is a failure.
			return nil
		case readErr != nil:
			return unreadable{readErr}
		case size == 0:
			limit = min(2*limit, audit.MaxEventBytes+2*anchorBytes)
		default:
			kept := min(anchor+size, anchorBytes)
			buffer, anchor = buffer[:copy(buffer, buffer[anchor+size-kept:])], kept
			limit = max(len(buffer), deliveryBytes)
		}
	}
}

// deliver hands over the whole events in buffer after its anchor, or all of it, and returns their size.
func (f *follower) deliver(ctx context.Context, t *tail, buffer []byte, anchor int, all bool) (size int, err error) {
	lines := buffer[anchor:]
	if end := bytes.LastIndexByte(lines, '\n') + 1; !all || end > 0 && len(buffer) > audit.MaxEventBytes {
		lines = lines[:end]
	}
	var summary Summary
	for unfinished := -1; unfinished != 0 && len(lines) > 0; {
		f.batch = model.Batch{Cluster: f.Cluster, Requests: f.batch.Requests[:0]}
		if summary, unfinished, err = f.parser.parseBlock(ctx, block{t.path, t.at.Lines + 1, lines}, all, &f.batch); err != nil {
			return 0, err
		}
		if unfinished > 0 {
			lines = firstLines(lines, unfinished-1-t.at.Lines)
		}
	}
	if len(lines) == 0 {
		return 0, nil
	}
	if len(f.batch.Requests)+len(f.batch.Rejects) > 0 {
		if err := f.persist(ctx, lines); err != nil {
			return 0, err
		}
	}
	f.summary.add(&summary)
	if len(f.batch.Rejects) > 0 {
		f.Log.Warn("unreadable events", "count", summary.Rejected, "first", f.batch.Rejects[0].Place, "reason", f.batch.Rejects[0].Reason)
	}
	for _, problem := range summary.Failed {
		f.Log.Warn("a log is damaged", "error", problem)
	}
	from := t.at
	t.at = position{from.Offset + int64(len(lines)), from.Lines + bytes.Count(lines, []byte("\n")), anchorOf(buffer[:anchor+len(lines)])}
	return len(lines), f.positions.advance(from, t.at, len(f.listed)+sparePositions)
}

func firstLines(text []byte, count int) []byte {
	size := 0
	for range count {
		size += bytes.IndexByte(text[size:], '\n') + 1
	}
	return text[:size]
}

// persist tries the destination until it takes the lines. Meanwhile it opens each new file, which
// keeps the file readable even if rotation deletes it.
func (f *follower) persist(ctx context.Context, lines []byte) error {
	for waits := (retry.Policy{First: f.Interval, Longest: maxRetryWait}).Waits(); ; {
		err := f.Destination(ctx, lines, f.batch)
		if _, final := errors.AsType[permanent](err); err == nil || final || ctx.Err() != nil {
			return err
		}
		wait := waits.NextBackOff().Round(time.Millisecond)
		if later, ok := errors.AsType[retryAfter](err); ok {
			wait = max(wait, min(later.wait, maxRetryWait))
		}
		f.Log.Warn("could not deliver, and will try again", "in", wait, "error", err)
		for waited := time.Duration(0); waited < wait; waited += f.Interval {
			pause.For(ctx, f.Interval)
			if err := cmp.Or(ctx.Err(), f.openNew()); err != nil {
				return err
			}
		}
	}
}
