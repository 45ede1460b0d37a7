package finance

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kubetoll/kubetoll/internal/ground/pause"
	"github.com/kubetoll/kubetoll/internal/model"
)

const monthEndEvery = 15 * time.Minute

// KeepBooks closes, exports and seals months as they fall due, and expires facts, until ctx ends. Any number of processes may
// run it. After each pass, overdue is told how many months of clusters were due and refused.
func (s *Service) KeepBooks(ctx context.Context, overdue func(int)) {
	m := monthEnd{Service: s}
	for {
		if err := m.pass(ctx); err != nil && ctx.Err() == nil {
			s.log.Warn("could not finish the month end; trying again later", "error", err)
		}
		overdue(len(m.refused))
		if !pause.For(ctx, monthEndEvery) {
			return
		}
	}
}

type monthEnd struct {
	*Service
	// refused holds the last pass's reasons, so that each is logged once.
	refused map[model.ClusterMonth]string
}

func (m *monthEnd) pass(ctx context.Context) error {
	closeErr, exportErr := m.closeDue(ctx), m.exportClosed(ctx)
	sealed, sealErr := m.SealDue(ctx)
	for _, month := range sealed {
		m.log.Info("sealed a month and dropped its requests", "cluster", month.Cluster, "month", month.Month)
	}
	return errors.Join(closeErr, exportErr, sealErr, m.Expire(ctx))
}

// closeDue closes each cluster by itself, oldest month first, and never forces.
func (m *monthEnd) closeDue(ctx context.Context) error {
	due, err := m.dueMonths(ctx)
	if err != nil {
		return err
	}
	refused := map[model.ClusterMonth]string{}
	var failures []error
	for _, key := range due {
		result, err := m.Close(ctx, CloseRequest{Month: key.Month, Cluster: key.Cluster})
		refusal, isRefusal := errors.AsType[*Refusal](err)
		switch {
		case isRefusal:
			if refused[key] = refusal.Error(); refused[key] != m.refused[key] {
				m.log.Warn("a month is due, but was not closed", "cluster", key.Cluster, "month", key.Month, "reasons", refusal.Reasons)
			}
		case err == nil && len(result.Before) == 0:
			for _, note := range result.Notes {
				m.log.Warn(note)
			}
			m.log.Info("closed a month", "cluster", key.Cluster, "month", key.Month, "total", result.Currency().Format(result.Total()))
		case !errors.Is(err, model.ErrNothingBilled):
			failures = append(failures, err)
		}
	}
	m.refused = refused
	return errors.Join(failures...)
}

// dueMonths lists the open months, from each cluster's first request on, that ended long enough ago.
func (m *monthEnd) dueMonths(ctx context.Context) (due []model.ClusterMonth, err error) {
	config := m.config()
	if config.Finance.CloseAfterDays == nil {
		return nil, nil
	}
	zone, err := config.Location()
	if err != nil {
		return nil, err
	}
	presences, err := m.store.Presences(ctx, model.Interval{})
	if err != nil {
		return nil, err
	}
	closed, err := m.store.ClosedMonths(ctx)
	if err != nil {
		return nil, err
	}
	// Even with no days of grace, the last hour's events are still on their way.
	running := model.MonthOf(model.MicrosOf(m.now())-model.Micros(*config.Finance.CloseAfterDays)*model.Day-model.HourGrace, zone)
	for cluster, presence := range presences {
		for month := model.MonthOf(presence.First, zone); month < running; month = month.Add(1) {
			if !slices.ContainsFunc(closed, func(c model.ClosedMonth) bool { return c.Cluster == cluster && c.Month == month }) {
				due = append(due, model.ClusterMonth{Cluster: cluster, Month: month})
			}
		}
	}
	slices.SortFunc(due, model.ClusterMonth.Compare)
	return due, nil
}
