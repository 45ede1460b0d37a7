package diagnose

import (
	"context"
	"time"

	"github.com/kubetoll/kubetoll/internal/ground/pause"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/advise"
)

// FollowGate tells set the gate's state at once and then each interval, until ctx ends. While the
// store cannot be read, the gate is open.
func (s *Service) FollowGate(ctx context.Context, cluster string, interval time.Duration, set func(model.GateState)) {
	var gate advise.Gate
	pause.Every(ctx, interval, func() {
		now := model.MicrosOf(s.now())
		readCtx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		vitals, err := s.vitals(readCtx, cluster, model.Interval{From: now, To: now + 1}, 0)
		if err != nil && ctx.Err() == nil {
			s.log.Warn("could not read the scrapes, so the gate is open", "cluster", cluster, "error", err)
		}
		set(gate.Observe(vitals, s.config(), now))
	})
}
