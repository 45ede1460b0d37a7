package store

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/kubetoll/kubetoll/internal/model"
)

func packScans(scans *[]model.Scan) string {
	if scans == nil || len(*scans) == 0 {
		return ""
	}
	text, _ := json.Marshal(*scans) // It holds only text and integers.
	return string(text)
}

// Scans sums those of the runs that overlap a period.
func (s *Store) Scans(ctx context.Context, cluster string, period model.Interval) (scans []model.Scan, err error) {
	var text string
	err = s.eachRow(ctx, []any{&text}, func() error {
		var ofRun []model.Scan
		err := json.Unmarshal([]byte(text), &ofRun)
		scans = append(scans, ofRun...)
		return err
	}, "SELECT scans FROM current_runs WHERE cluster = ? AND scans != '' AND "+runOverlaps, cluster, int64(period.From), int64(period.To))
	if err != nil {
		return nil, fmt.Errorf("read what the lists of cluster %s scanned: %w", cluster, err)
	}
	return model.SumScans(scans), nil
}
