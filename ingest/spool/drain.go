package spool

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/kubetoll/kubetoll/ingest/record"
	"github.com/kubetoll/kubetoll/internal/model"
)

const progressEvery = 30 * time.Second

// Drain hands what the spool holds to next, each interval, until ctx ends. It waits out failures,
// and removes a segment only once next has it.
func (s *Spool) Drain(ctx context.Context, next record.Writer, interval time.Duration) {
	patient := record.WriterFunc(func(ctx context.Context, records []record.Record) error {
		return record.Deliver(ctx, next, records)
	})
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	var noted time.Time
	for {
		progress, err := s.drainOnce(ctx, patient)
		if err == nil && time.Since(noted) >= progressEvery {
			// One try: a note must not hold up the records behind it.
			noteCtx, cancel := context.WithTimeout(ctx, progressEvery/3)
			_ = next.WriteRecords(noteCtx, s.encoder.EncodeProgress(progress))
			cancel()
			noted = time.Now()
		}
		if err != nil && ctx.Err() == nil {
			s.options.Log.Error("cannot drain the spool", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// Flush makes one last attempt to drain, after Drain has returned and writes have stopped.
func (s *Spool) Flush(ctx context.Context, next record.Writer) error {
	progress, err := s.drainOnce(ctx, next)
	if err != nil {
		return err
	}
	if progress.Waiting == 0 {
		progress.Drained = model.LatestTime
	}
	_ = next.WriteRecords(ctx, s.encoder.EncodeProgress(progress)) // without it, close only asks once too often
	return nil
}

func (s *Spool) drainOnce(ctx context.Context, next record.Writer) (model.Progress, error) {
	began := time.Now()
	backlog, err := s.recount(true)
	if err != nil {
		return model.Progress{}, err
	}
	for paths := backlog.paths; len(paths) > 0; {
		if paths, err = s.drainSome(ctx, next, paths); err != nil {
			return model.Progress{}, err
		}
		if backlog, err = s.recount(false); err != nil {
			return model.Progress{}, err
		}
	}
	progress := model.Progress{Queue: s.name, At: model.MicrosOf(time.Now()), Drained: model.MicrosOf(began)}
	if len(backlog.paths) > 0 && backlog.Oldest.Before(began) {
		progress.Drained, progress.Waiting = model.MicrosOf(backlog.Oldest), backlog.Bytes
	}
	return progress, nil
}

// recount takes in what was drained, and what other processes wrote.
func (s *Spool) recount(seal bool) (Backlog, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if seal {
		s.seal()
	}
	backlog, err := Inspect(s.options.Dir)
	if err == nil {
		s.usedBytes = backlog.Bytes
	}
	return backlog, err
}

// claim is a locked segment that has been read.
type claim struct {
	segment
	file *os.File
	size int
}

// drainSome makes one write of the first few segments, and returns the paths that it did not reach.
func (s *Spool) drainSome(ctx context.Context, next record.Writer, paths []string) ([]string, error) {
	const maxOpenFiles = 256
	var (
		claims  []claim
		records []record.Record
		size    int
	)
	for ; len(paths) > 0 && size < segmentBytes && len(claims) < maxOpenFiles; paths = paths[1:] {
		c, ok := s.claim(paths[0])
		if !ok {
			continue
		}
		defer c.file.Close()
		claims, records, size = append(claims, c), append(records, c.records...), size+c.size
		if c.damaged > 0 {
			records = append(records, s.encoder.Encode(model.Batch{Rejects: []model.Reject{{
				Place:  c.file.Name() + damagedSuffix,
				Reason: fmt.Sprintf("%d bytes of the spool were damaged on disk", c.damaged),
			}}})...)
		}
	}
	if len(records) > 0 {
		if err := next.WriteRecords(ctx, records); err != nil {
			return nil, err
		}
	}
	var err error
	for _, c := range claims {
		err = errors.Join(err, s.retire(c))
	}
	return paths, err
}

// claim skips a segment that is in use. One that it cannot read is reported once and left in place.
func (s *Spool) claim(path string) (c claim, ok bool) {
	file, err := openLocked(path, os.O_RDONLY)
	if errors.Is(err, errTaken) || errors.Is(err, fs.ErrNotExist) {
		return c, false
	}
	if err == nil {
		var content []byte
		if content, err = os.ReadFile(path); err == nil {
			c.file, c.size = file, len(content)
			c.segment, err = parseSegment(content)
		}
		if err == nil {
			return c, true
		}
		_ = file.Close()
	}
	if !s.unreadable[path] {
		s.unreadable[path] = true
		s.options.Log.Error("cannot read a segment of the spool; leaving it in place", "segment", path, "error", err)
	}
	return c, false
}

func (s *Spool) retire(c claim) error {
	path := c.file.Name()
	if c.damaged > 0 {
		s.options.Log.Error("a segment of the spool is damaged; its whole records were drained", "kept", path+damagedSuffix, "bytes", c.damaged)
		return os.Rename(path, path+damagedSuffix)
	}
	if c.torn > 0 {
		s.options.Log.Warn("dropped the torn end of a segment, as a crash during a write leaves it", "segment", path, "bytes", c.torn)
	}
	return os.Remove(path)
}
