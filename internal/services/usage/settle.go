package usage

import (
	"context"
	"errors"

	"github.com/kubetoll/kubetoll/internal/model"
)

// backlogSummaryBytes suits a lane that goes through time once, and so needs only the last day's summaries.
const backlogSummaryBytes = 8 << 20

// Settle recomputes all stale usage of the given clusters, or of all. When it returns, reports
// include every fact written before the call. One cluster's failure leaves the others settled.
func (s *Service) Settle(ctx context.Context, clusters ...string) error {
	return s.settle(ctx, everySlot, clusters)
}

// Force is Settle for all clusters that also redoes what is not stale, unless its month is closed.
func (s *Service) Force(ctx context.Context) error { return s.settle(ctx, forcedSlots, nil) }

func (s *Service) settle(ctx context.Context, choice slotChoice, clusters []string) error {
	if err := s.store.CatchUp(ctx); err != nil {
		return err
	}
	histories, err := s.store.Fleet().Histories(ctx, clusters)
	if err != nil {
		return err
	}
	l, jobs, done, total := s.newLane(backlogSummaryBytes), make([]job, len(histories)), 0, 0
	names := make([]string, len(histories))
	for i, history := range histories {
		jobs[i], names[i], total = job{history, choice}, history.Cluster, total+history.Hours
	}
	defer s.Claim(ctx, names...)()
	l.afterHour = func() {
		if done++; done < total {
			s.progress.Hours(done, total)
		}
	}
	outcomes := l.recompute(ctx, jobs)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if total > 0 {
		s.progress.Hours(total, total)
	}
	var failures []error
	for _, job := range jobs {
		failures = append(failures, outcomes[job.Cluster].err)
	}
	return errors.Join(append(failures, s.store.CatchUp(ctx), s.reprice(ctx, clusters...))...)
}

// Tidy deletes the usage that newer runs have replaced, which takes only space. KeepFresh does so by itself.
func (s *Service) Tidy(ctx context.Context) error { return s.dropHidden(ctx, 0, nil) }

func (s *Service) dropHidden(ctx context.Context, since model.Micros, replaced []model.RunID) error {
	return s.store.Fleet().DropHiddenRuns(ctx, since, replaced, model.MicrosOf(s.now())-abandonedAfter)
}
