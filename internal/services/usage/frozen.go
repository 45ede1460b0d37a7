package usage

import (
	"context"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/store"
)

// frozenMonth is a closed month, as recomputation needs to know it.
type frozenMonth struct {
	model.Interval
	// Rules apply to the hours that start in the month.
	Rules model.Rules
	// Sealed is set once the hours wholly inside the month must not be recomputed.
	Sealed bool
}

// readFrozenMonths returns a cluster's closed months.
func readFrozenMonths(ctx context.Context, s *store.Store, cluster string) ([]frozenMonth, error) {
	closed, err := s.ClosedMonths(ctx)
	var frozen []frozenMonth
	for _, month := range closed {
		if month.Cluster == cluster {
			frozen = append(frozen, frozenMonth{Interval: month.Period, Rules: month.Rules, Sealed: month.Seal == model.Sealed})
		}
	}
	return frozen, err
}
