package pipeline

import (
	"context"

	"github.com/kubetoll/kubetoll/internal/model"
)

// frozenMonth is a closed month, as recomputation needs to know it.
type frozenMonth struct {
	model.Interval
	// Rules apply to the hours that start in the month.
	Rules model.Rules
	// Sealed is set once the hours wholly inside the month must not be recomputed.
	Sealed bool
}

// frozenMonths returns a cluster's closed months.
func (p *Pipeline) frozenMonths(ctx context.Context, cluster string) ([]frozenMonth, error) {
	closed, err := p.store.ClosedMonths(ctx)
	var frozen []frozenMonth
	for _, month := range closed {
		if month.Cluster == cluster {
			frozen = append(frozen, frozenMonth{Interval: month.Period, Rules: month.Rules, Sealed: month.Seal == model.Sealed})
		}
	}
	return frozen, err
}

// closedToFacts returns, by cluster, the intervals for which arriving facts are discarded.
func (p *Pipeline) closedToFacts(ctx context.Context) (map[string][]model.Interval, error) {
	return p.store.BarredPeriods(ctx)
}
