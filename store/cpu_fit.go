package store

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/kubetoll/kubetoll/internal/model"
)

// runOverlaps takes a period's start and end.
const runOverlaps = "(toInt64(start) + if(grain = 'minute', 60, 3600)) * 1000000 > ? AND toInt64(start) * 1000000 < ?"

func packFit(fit *model.CPUFit) string {
	if fit == nil || fit.Measured == 0 && len(fit.Warnings) == 0 {
		return ""
	}
	text, _ := json.Marshal(fit) // It holds only text and finite numbers.
	return string(text)
}

// cpuFit sums the fits of the runs that overlap a period.
func (s *Store) cpuFit(ctx context.Context, cluster string, period model.Interval) (sum model.CPUFit, err error) {
	var text string
	err = s.eachClusterRow(ctx, cluster, []any{new(string), &text}, func() error {
		var fit model.CPUFit
		err := json.Unmarshal([]byte(text), &fit)
		sum.Add(fit)
		return err
	}, `SELECT cluster, cpu_fit FROM current_runs WHERE `+ofCluster+` AND cpu_fit != '' AND `+runOverlaps+` ORDER BY start`,
		int64(period.From), int64(period.To))
	if err != nil {
		return sum, fmt.Errorf("read how well the CPU of cluster %s was fitted: %w", cluster, err)
	}
	return sum, nil
}
