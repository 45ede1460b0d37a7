package store

import (
	"context"
	"fmt"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/kubetoll/kubetoll/internal/model"
)

func (f fleet) LastVitals(ctx context.Context, period model.Interval, windows []model.Micros) (map[string][]model.Scrape, error) {
	var (
		cluster   string
		last      int64
		clusters  []string
		ends      []uint64
		stretches []model.Stretch
	)
	err := f.store.eachRow(ctx, []any{&cluster, &last}, func() error {
		// Whole hours let the clusters that are being scraped share one condition.
		hour := model.Micros(last).Floor(model.Hour)
		clusters, ends = append(clusters, cluster), append(ends, uint64(last))
		stretches = append(stretches, model.Stretch{Cluster: cluster, Interval: model.Interval{From: hour - 2*model.Hour, To: min(hour+model.Hour, period.To)}})
		return nil
	}, "SELECT cluster, max(at) FROM scrapes WHERE at >= ? AND at < ? GROUP BY cluster", int64(period.From), int64(period.To))
	if err != nil {
		return nil, fmt.Errorf("find the last scrapes: %w", err)
	}
	if len(clusters) == 0 {
		return nil, nil
	}
	wanted := []string{"max(at)"}
	for _, length := range windows {
		wanted = append(wanted, fmt.Sprintf("maxIf(at, at <= last - %d), minIf(at, at > last - %[1]d)", length))
	}
	near := anyStretch(stretches, func(i model.Interval) string { return fmt.Sprintf("at >= %d AND at < %d", i.From, i.To) })
	query := vitalsQuery()
	query.condition = near + ` AND (cluster, component, instance, at) IN (
		WITH transform(toString(cluster), ` + stringArray(clusters) + ", " + numberArray(ends) + `, toUInt64(0)) AS last
		SELECT cluster, component, instance, arrayJoin([` + strings.Join(wanted, ", ") + `]) FROM scrapes WHERE ` + near + `
		GROUP BY cluster, component, instance, process_start)`
	return f.store.scrapesByCluster(withSettings(ctx, clickhouse.Settings{"max_query_size": maxUsageQueryBytes}), query, "", model.Interval{To: period.To})
}
