package usage

import (
	"context"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

// RollUp sums the usage of busy days that have ended. Reports give the same answers without, only more slowly.
func (s *Service) RollUp(ctx context.Context) error {
	return s.rollUp(ctx, func(done, total int, _ time.Duration) { s.progress.Days(done, total) })
}

func (s *Service) rollUp(ctx context.Context, afterDay func(done, total int, took time.Duration)) error {
	zone, err := s.inForce.Get().Location()
	if err != nil {
		return err
	}
	usage, err := s.store.ReadUsage(ctx, "")
	if err != nil {
		return err
	}
	now := model.MicrosOf(s.now())
	days := usage.DaysToRollUp(zone, now)
	for i, day := range days {
		began := time.Now()
		if err := usage.RollUp(ctx, day); err != nil {
			return err
		}
		afterDay(i+1, len(days), time.Since(began))
	}
	return s.store.DropReplacedRollups(ctx, now-abandonedAfter)
}
