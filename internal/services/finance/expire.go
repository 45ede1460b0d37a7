package finance

import (
	"context"
	"errors"
	"fmt"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/store"
)

// Expire drops the facts that have outlived `retention_days`, if that is set, whether their month is closed or not.
// Their usage stays, and is final. It finishes what an interrupted call began, and any number of processes may run it.
func (s *Service) Expire(ctx context.Context) error {
	days := s.config().RetentionDays
	if days == nil {
		return nil
	}
	ctx = store.Latest(ctx)
	if err := s.store.CatchUp(ctx); err != nil {
		return err
	}
	settled, err := s.usage.Settled(ctx, model.MicrosOf(s.now())-model.Micros(*days)*model.Day)
	failures := s.together(ctx, len(settled), nil, func(ctx context.Context, i int) error {
		if err := s.store.Seal(ctx, model.ClosedMonth{Cluster: settled[i].Cluster, Period: settled[i].Interval}, model.Expired); err != nil {
			return fmt.Errorf("expire the facts of cluster %s: %w", settled[i].Cluster, err)
		}
		return nil
	})
	return errors.Join(append(failures, err, s.dropFinalFacts(ctx))...)
}
