package finance

import (
	"context"
	"errors"
	"fmt"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/store"
)

// Expire drops the facts that have outlived `retention_days`, if that is set, whether their month is closed or not.
// Their usage stays, and is final. Any number of processes may run it.
func (s *Service) Expire(ctx context.Context) error {
	days := s.config().RetentionDays
	if days == nil {
		return nil
	}
	clusters, err := s.reports.Clusters(ctx)
	failures := []error{err}
	for _, cluster := range clusters {
		if err := s.expire(store.Latest(ctx), cluster, model.MicrosOf(s.now())-model.Micros(*days)*model.Day); err != nil {
			failures = append(failures, fmt.Errorf("expire the facts of cluster %s: %w", cluster, err))
		}
	}
	return errors.Join(failures...)
}

func (s *Service) expire(ctx context.Context, cluster string, before model.Micros) error {
	period, err := s.usage.Settled(ctx, cluster, before)
	if err != nil || period.From == period.To {
		return err
	}
	if err := s.store.Seal(ctx, model.ClosedMonth{Cluster: cluster, Period: period}, model.Expired); err != nil {
		return err
	}
	// Nothing is older, so no edge needs keeping there.
	return s.store.DropFacts(ctx, cluster, model.Interval{From: period.From - model.Day, To: period.To})
}
