package report

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/kubetoll/kubetoll/internal/model"
)

// UsageQuery asks for one cluster's hourly usage of a UTC day.
type UsageQuery struct {
	Cluster string
	Date    model.Date
	Filter  model.Filter
}

func hourlyDimensions() []model.Dimension {
	return append([]model.Dimension{model.DimHour, model.DimTeam, model.DimCostCenter, model.DimNamespace}, model.UsageDimensions()...)
}

// UsageDays lists the UTC days with usage that overlap a period, of one cluster or of all. A bound that is zero is open.
func (s *Service) UsageDays(ctx context.Context, cluster string, period model.Interval) ([]model.UsageVersion, error) {
	snapshot, err := s.Snapshot(ctx, true)
	if err != nil {
		return nil, err
	}
	return snapshot.usageDays(ctx, cluster, period)
}

// HourlyUsage fails with a model.Absent if the day has none.
func (s *Service) HourlyUsage(ctx context.Context, query UsageQuery) (model.HourlyUsage, error) {
	snapshot, err := s.Snapshot(ctx, true)
	if err != nil {
		return model.HourlyUsage{}, err
	}
	days, err := snapshot.usageDays(ctx, query.Cluster, query.Date.Interval(time.UTC))
	if err != nil {
		return model.HourlyUsage{}, err
	} else if len(days) == 0 {
		return model.HourlyUsage{}, model.Absentf("cluster %q has no usage on %s", query.Cluster, query.Date)
	}
	return snapshot.HourlyUsage(ctx, days[0], query.Filter)
}

// HourlyUsage reads a day that was listed before, so that the rows are no older than their version.
func (s *Snapshot) HourlyUsage(ctx context.Context, day model.UsageVersion, filter model.Filter) (model.HourlyUsage, error) {
	usage := model.HourlyUsage{UsageVersion: day, By: hourlyDimensions()}
	rows, err := s.quantities(ctx, model.ReportQuery{Period: day.Date.Interval(time.UTC), By: usage.By, Filter: filter.With(model.DimCluster, day.Cluster)})
	usage.Rows = slices.DeleteFunc(rows, func(row model.ReportRow) bool { return row.Quantities == model.Quantities{} })
	slices.SortFunc(usage.Rows, func(a, b model.ReportRow) int { return slices.Compare(a.Values, b.Values) })
	return usage, err
}

func (s *Snapshot) usageDays(ctx context.Context, only string, period model.Interval) (days []model.UsageVersion, err error) {
	config, err := json.Marshal([]any{hourlyDimensions(), model.Drivers(), s.config.Timezone, s.config.Owners, s.config.Teams, s.config.Platform})
	if err != nil {
		return nil, err
	}
	period.To = cmp.Or(period.To, model.LatestTime)
	usage, err := s.store.Fleet().ReadUsage(ctx, only, period)
	if err != nil {
		return nil, err
	}
	open := xxhash.Sum64(config)
	for _, cluster := range slices.Sorted(maps.Keys(usage.Days())) {
		for _, day := range usage.Days()[cluster] {
			if day.Start+model.Day <= period.From || day.Start >= period.To {
				continue
			}
			days = append(days, model.UsageVersion{Cluster: cluster, Date: model.DateOf(day.Start, time.UTC), Version: s.versionOf(cluster, day, open)})
		}
	}
	return days, nil
}

// versionOf digests the day's runs and what decides its owners: a closed month's statement, or else the configuration and labels.
func (s *Snapshot) versionOf(cluster string, day model.UsageDay, config uint64) string {
	digest, end := xxhash.New(), day.Start+model.Day
	fmt.Fprintln(digest, day.Digest)
	for _, at := range []model.Micros{day.Start, end - 1} {
		if closed := s.closed[model.ClusterMonth{Cluster: cluster, Month: model.MonthOf(at, s.zone)}]; closed != nil {
			fmt.Fprintln(digest, closed.ClosedAt, closed.AmendedAt, hourlyDimensions(), model.Drivers())
		} else {
			fmt.Fprintln(digest, config, len(s.labels[cluster]))
		}
	}
	return fmt.Sprintf("%016x", digest.Sum64())
}
