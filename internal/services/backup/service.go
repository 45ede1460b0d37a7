package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/kubetoll/kubetoll/internal/ground/config"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/usage"
	"github.com/kubetoll/kubetoll/store"
)

// Service backs up a store, and restores one.
type Service struct {
	store   *store.Store
	inForce *config.InForce
	usage   *usage.Service
	now     func() time.Time
}

// New returns a Service.
func New(s *store.Store, inForce *config.InForce, usage *usage.Service, now func() time.Time) *Service {
	return &Service{store: s, inForce: inForce, usage: usage, now: now}
}

// RowProgress is told how many of about total rows are done.
type RowProgress func(done, total int)

func (report RowProgress) counting(total int64, visit func(model.Chunk) error) func(model.Chunk) error {
	var done int64
	return func(chunk model.Chunk) error {
		err := visit(chunk)
		done += chunk.Rows
		report(int(min(done, total)), int(total))
		return err
	}
}

// Backup streams the whole store to w, while others may write to it. release names the program in the file.
func (s *Service) Backup(ctx context.Context, w io.Writer, release string, progress RowProgress) (Manifest, error) {
	version, err := store.SchemaVersion()
	if err := errors.Join(err, s.store.CheckRestored(ctx)); err != nil {
		return Manifest{}, err
	}
	counts, err := s.store.RowCounts(ctx)
	if err != nil {
		return Manifest{}, err
	}
	var total int64
	for _, rows := range counts {
		total += rows
	}
	if total == 0 {
		// A mistyped folder must not replace yesterday's backup with an empty one.
		return Manifest{}, errors.New("the store is empty, so there is nothing to back up: check --data or --clickhouse")
	}
	file, err := newWriter(w, Manifest{SchemaVersion: version, Release: release, Created: s.now().UTC()})
	if err != nil {
		return Manifest{}, err
	}
	if err := s.store.Dump(ctx, progress.counting(total, file.Add)); err != nil {
		return Manifest{}, err
	}
	progress(int(total), int(total))
	return file.Manifest, file.Finish()
}

// Check reads a whole backup, and needs no store for that.
func Check(ctx context.Context, path string, progress RowProgress) (*File, error) {
	version, err := store.SchemaVersion()
	if err != nil {
		return nil, err
	}
	file, err := open(path, version)
	if err != nil {
		return nil, err
	}
	if err := file.Read(ctx, progress.counting(file.Rows(), func(model.Chunk) error { return nil })); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Restore loads a backup into an empty store, and recomputes the usage that was changing while it was made.
func (s *Service) Restore(ctx context.Context, file *File, progress RowProgress) error {
	if err := s.store.BeginRestore(ctx, file.Digest, file.Chunks()); err != nil {
		return err
	}
	err := file.Read(ctx, progress.counting(file.Rows(), func(chunk model.Chunk) error { return s.store.Load(ctx, chunk) }))
	if err == nil {
		err = s.store.FinishRestore(ctx, file.SchemaVersion)
	}
	if err != nil {
		return fmt.Errorf("%w\nThe store is incomplete. Run the same restore again to finish it", err)
	}
	if err := s.inForce.Reload(ctx); err != nil {
		return err
	}
	if err := s.usage.Settle(ctx); err != nil {
		return err
	}
	return s.usage.RollUp(ctx)
}
