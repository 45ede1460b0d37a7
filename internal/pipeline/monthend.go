package pipeline

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/kubetoll/kubetoll/internal/ground/atomicfile"
	"github.com/kubetoll/kubetoll/internal/ground/pause"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/export"
)

const monthEndEvery = 15 * time.Minute

// KeepBooks closes, exports and seals months as they fall due, until ctx ends. Any number of processes may
// run it. After each pass, overdue is told how many months of clusters were due and refused.
func (p *Pipeline) KeepBooks(ctx context.Context, overdue func(int)) {
	k := bookkeeper{Pipeline: p}
	for {
		if err := k.pass(ctx); err != nil && ctx.Err() == nil {
			p.log.Warn("could not finish the month end; trying again later", "error", err)
		}
		overdue(len(k.refused))
		if !pause.For(ctx, monthEndEvery) {
			return
		}
	}
}

type bookkeeper struct {
	*Pipeline
	// refused holds the last pass's reasons, so that each is logged once.
	refused map[clusterMonth]string
}

func (k *bookkeeper) pass(ctx context.Context) error {
	closeErr, exportErr := k.closeDue(ctx), k.exportClosed(ctx)
	sealed, sealErr := k.SealDue(ctx)
	for _, month := range sealed {
		k.log.Info("sealed a month and dropped its requests", "cluster", month.Cluster, "month", month.Month)
	}
	return errors.Join(closeErr, exportErr, sealErr)
}

// closeDue closes each cluster by itself, oldest month first, and never forces.
func (k *bookkeeper) closeDue(ctx context.Context) error {
	due, err := k.dueMonths(ctx)
	if err != nil {
		return err
	}
	refused := map[clusterMonth]string{}
	var failures []error
	for _, key := range due {
		result, err := k.Close(ctx, CloseRequest{Month: key.month, Cluster: key.cluster})
		refusal, isRefusal := errors.AsType[*Refusal](err)
		switch {
		case isRefusal:
			if refused[key] = refusal.Error(); refused[key] != k.refused[key] {
				k.log.Warn("a month is due, but was not closed", "cluster", key.cluster, "month", key.month, "reasons", refusal.Reasons)
			}
		case err == nil && len(result.Before) == 0:
			k.log.Info("closed a month", "cluster", key.cluster, "month", key.month, "total", result.Currency().Format(result.Total()))
		case !errors.Is(err, model.ErrNothingBilled):
			failures = append(failures, err)
		}
	}
	k.refused = refused
	return errors.Join(failures...)
}

// dueMonths lists the open months, from each cluster's first request on, that ended long enough ago.
func (k *bookkeeper) dueMonths(ctx context.Context) (due []clusterMonth, err error) {
	config := k.Config()
	if config.Finance.CloseAfterDays == nil {
		return nil, nil
	}
	zone, err := config.Location()
	if err != nil {
		return nil, err
	}
	presences, err := k.store.Presences(ctx, model.Interval{})
	if err != nil {
		return nil, err
	}
	closed, err := k.store.ClosedMonths(ctx)
	if err != nil {
		return nil, err
	}
	// Even with no days of grace, the last hour's events are still on their way.
	running := model.MonthOf(model.MicrosOf(k.now())-model.Micros(*config.Finance.CloseAfterDays)*model.Day-hourGrace, zone)
	for cluster, presence := range presences {
		for month := model.MonthOf(presence.First, zone); month < running; month = month.Add(1) {
			if !slices.ContainsFunc(closed, func(c model.ClosedMonth) bool { return c.Cluster == cluster && c.Month == month }) {
				due = append(due, clusterMonth{cluster, month})
			}
		}
	}
	slices.SortFunc(due, clusterMonth.compare)
	return due, nil
}

// exportClosed writes each closed statement into the export folder once in each format.
func (k *bookkeeper) exportClosed(ctx context.Context) error {
	finance := k.Config().Finance
	if finance.ExportDir == "" {
		return nil
	}
	statements, err := k.Statements(ctx)
	if err != nil {
		return err
	}
	formats := finance.ExportFormats
	if len(formats) == 0 {
		formats = model.ExportFormats()
	}
	var failures []error
	for _, format := range formats {
		delivered, err := k.store.Exported(ctx, format)
		if err != nil {
			return err
		}
		for _, file := range undelivered(statements, delivered) {
			failures = append(failures, k.deliver(ctx, finance.ExportDir, format, file))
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

func (k *bookkeeper) deliver(ctx context.Context, dir string, format model.ExportFormat, file delivery) error {
	for i := range file.Statements {
		if err := k.store.LoadLines(ctx, &file.Statements[i]); err != nil {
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
	k.log.Info("exported a month", "file", path)
	return k.store.NoteExported(ctx, format, file.Statements)
}
