package finance

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/kubetoll/kubetoll/internal/ground/atomicfile"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/export"
)

// exportClosed writes each closed statement into the export folder once in each format.
func (s *Service) exportClosed(ctx context.Context) error {
	finance := s.config().Finance
	if finance.ExportDir == "" {
		return nil
	}
	statements, err := s.Statements(ctx)
	if err != nil {
		return err
	}
	formats := finance.ExportFormats
	if len(formats) == 0 {
		formats = model.ExportFormats()
	}
	var failures []error
	for _, format := range formats {
		delivered, err := s.store.Exported(ctx, format)
		if err != nil {
			return err
		}
		for _, file := range undelivered(statements, delivered) {
			failures = append(failures, s.deliver(ctx, finance.ExportDir, format, file))
		}
	}
	return errors.Join(failures...)
}

// delivery is the statements that go into one file.
type delivery struct {
	name string
	model.Chargeback
}

// undelivered gives each month one file for all its new statements. A cluster that is closed after that
// gets a file of its own, so no file repeats what an earlier one held. statements are by month.
func undelivered(statements []model.Statement, delivered []string) []delivery {
	begun := map[model.Month]bool{}
	for i := range statements {
		if slices.Contains(delivered, statements[i].Digest) {
			begun[statements[i].Month] = true
		}
	}
	var files []delivery
	for _, statement := range statements {
		if slices.Contains(delivered, statement.Digest) {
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
		files = append(files, delivery{"kubetoll-" + name, model.Chargeback{Month: statement.Month, Statements: []model.Statement{statement}}})
	}
	return files
}

func (s *Service) deliver(ctx context.Context, dir string, format model.ExportFormat, file delivery) error {
	for i := range file.Statements {
		if err := s.store.LoadLines(ctx, &file.Statements[i]); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	path := filepath.Join(dir, file.name+export.Extension(format))
	if err := atomicfile.Write(path, 0o666, func(w io.Writer) error { return export.Write(w, format, &file.Chargeback) }); err != nil {
		return err
	}
	s.log.Info("exported a month", "file", path)
	return s.store.NoteExported(ctx, format, file.Statements)
}
