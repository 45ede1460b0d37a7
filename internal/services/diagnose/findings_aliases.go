package diagnose

import (
	"context"

	"github.com/kubetoll/kubetoll/attribute"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/advise"
)

// aliases tells the store which of the logged callers are one, so that a habit outlasts a session.
// It is nil if the logged names already tell that.
func (s *Service) aliases(ctx context.Context, l look) (map[uint64]uint64, error) {
	if l.users != nil && len(l.users) == 0 {
		return nil, nil
	}
	// Load is judged against the hours before the window too.
	period := l.window
	if steps := advise.HabitFilter(l.window, l.earliest, 0); steps.RecentSteps > 0 {
		period.From = min(period.From, steps.StepsEnd-model.Micros(steps.HistorySteps+steps.RecentSteps)*steps.Step)
	}
	callers, err := s.store.Callers(ctx, l.cluster, period, l.users)
	type users struct{ authenticated, impersonated string }
	rules, first, aliases := s.config().Rules(), map[users]model.CallerCount{}, map[uint64]uint64{}
	needed := false
	for _, caller := range callers {
		class := attribute.Classify(rules, caller.Caller)
		stable := users{class.Authenticated, class.Impersonated}
		if _, seen := first[stable]; !seen {
			first[stable] = caller
		}
		known := first[stable]
		// Two roles may also be logged under one name.
		byPrincipal := caller.Principal != "" && class.Authenticated != caller.User
		if byPrincipal || caller.Key != known.Key {
			aliases[caller.Key] = known.Key
		}
		needed = needed || byPrincipal || caller.User != known.User || caller.Impersonated != known.Impersonated
	}
	if !needed {
		return nil, err
	}
	return aliases, err
}
