package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/kubetoll/kubetoll/internal/ground/backup"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/store"
)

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
func (p *Pipeline) Backup(ctx context.Context, w io.Writer, release string, progress RowProgress) (backup.Manifest, error) {
	version, err := store.SchemaVersion()
	if err := errors.Join(err, p.store.CheckRestored(ctx)); err != nil {
		return backup.Manifest{}, err
	}
	counts, err := p.store.RowCounts(ctx)
	if err != nil {
		return backup.Manifest{}, err
	}
	var total int64
	for _, rows := range counts {
		total += rows
	}
	if total == 0 {
		// A mistyped folder must not replace yesterday's backup with an empty one.
		return backup.Manifest{}, errors.New("the store is empty, so there is nothing to back up: check --data or --clickhouse")
	}
	file, err := backup.NewWriter(w, backup.Manifest{SchemaVersion: version, Release: release, Created: p.now().UTC()})
	if err != nil {
		return backup.Manifest{}, err
	}
	if err := p.store.Dump(ctx, progress.counting(total, file.Add)); err != nil {
		return backup.Manifest{}, err
	}
	progress(int(total), int(total))
	return file.Manifest, file.Finish()
}

// OpenBackup checks a whole backup, and needs no store for that.
func OpenBackup(ctx context.Context, path string, progress RowProgress) (*backup.File, error) {
	version, err := store.SchemaVersion()
	if err != nil {
		return nil, err
	}
	file, err := backup.Open(path, version)
	if err != nil {
		return nil, err
	}
	if err := file.Read(ctx, progress.counting(file.Rows(), func(model.Chunk) error { return nil })); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Restore loads a backup into an empty store, and recomputes the usage that was changing while it was made.
func (p *Pipeline) Restore(ctx context.Context, file *backup.File, progress RowProgress) error {
	if err := p.store.BeginRestore(ctx, file.Digest, file.Chunks()); err != nil {
		return err
	}
	err := file.Read(ctx, progress.counting(file.Rows(), func(chunk model.Chunk) error { return p.store.Load(ctx, chunk) }))
	if err == nil {
		err = p.store.FinishRestore(ctx, file.SchemaVersion)
	}
	if err != nil {
		return fmt.Errorf("%w\nThe store is incomplete. Run the same restore again to finish it", err)
	}
	if err := p.ReloadConfig(ctx); err != nil {
		return err
	}
	if err := p.Settle(ctx); err != nil {
		return err
	}
	return p.RollUp(ctx)
}
