package finance

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/kubetoll/kubetoll/internal/ground/atomicfile"
	"github.com/kubetoll/kubetoll/internal/ground/filelock"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/export"
)

const exportLock = ".kubetoll.lock"

// exportClosed writes each closed statement into the export folder once in each format.
func (s *Service) exportClosed(ctx context.Context) error {
	finance := s.config().Finance
	if finance.ExportDir == "" {
		return nil
	}
	formats := finance.ExportFormats
	if len(formats) == 0 {
		formats = model.ExportFormats()
	}
	if due, err := s.dueDeliveries(ctx, formats); err != nil || len(due) == 0 {
		return err
	}
	if err := os.MkdirAll(finance.ExportDir, 0o777); err != nil {
		return err
	}
	// Workers that share the folder take turns, and look again in theirs, so that none writes what it saw before another wrote.
	return filelock.Hold(ctx, filepath.Join(finance.ExportDir, exportLock), func() error {
		due, err := s.dueDeliveries(ctx, formats)
		failures := []error{err}
		for _, file := range due {
			failures = append(failures, s.deliver(ctx, finance.ExportDir, file))
		}
		return errors.Join(failures...)
	})
}

func (s *Service) dueDeliveries(ctx context.Context, formats []model.ExportFormat) (due []delivery, err error) {
	statements, err := s.Statements(ctx)
	if err != nil {
		return nil, err
	}
	for _, format := range formats {
		delivered, err := s.store.Exported(ctx, format)
		if err != nil {
			return nil, err
		}
		due = append(due, undelivered(statements, format, delivered)...)
	}
	return due, nil
}

// delivery is the statements that go into one file.
type delivery struct {
	name   string
	format model.ExportFormat
	model.Chargeback
}

// undelivered gives each month one file for all its new statements. A cluster that is closed after that
// gets a file of its own, so no file repeats what an earlier one held. statements are by month.
func undelivered(statements []model.Statement, format model.ExportFormat, delivered []string) []delivery {
	begun, isDelivered := map[model.Month]bool{}, make(map[string]bool, len(delivered))
	for _, digest := range delivered {
		isDelivered[digest] = true
	}
	for i := range statements {
		if isDelivered[statements[i].Digest] {
			begun[statements[i].Month] = true
		}
	}
	var files []delivery
	for _, statement := range statements {
		if isDelivered[statement.Digest] {
			continue
		}
		last := len(files) - 1
		sameMonth := last >= 0 && files[last].Month == statement.Month
		if sameMonth && !begun[statement.Month] && files[last].Currency().Code() == statement.Config.Currency.Code() {
			files[last].Statements = append(files[last].Statements, statement)
			continue
		}
		name := string(statement.Month)
		if sameMonth || begun[statement.Month] {
			name = statement.ID()
		}
		files = append(files, delivery{"kubetoll-" + name + export.Extension(format), format, model.Chargeback{Month: statement.Month, Statements: []model.Statement{statement}}})
	}
	return files
}

func (s *Service) deliver(ctx context.Context, dir string, file delivery) error {
	failures := s.together(ctx, len(file.Statements), nil, func(ctx context.Context, i int) error { return s.store.LoadLines(ctx, &file.Statements[i]) })
	if err := cmp.Or(failures...); err != nil {
		return err
	}
	path := filepath.Join(dir, file.name)
	if err := atomicfile.Write(path, 0o666, func(w io.Writer) error { return export.Write(w, file.format, &file.Chargeback) }); err != nil {
		return err
	}
	s.log.Info("exported a month", "file", path)
	return s.store.NoteExported(ctx, file.format, file.Statements)
}
