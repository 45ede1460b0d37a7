package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2"
	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/internal/model"
)

// maxUsageQueryBytes leaves room for a list of every namespace and of each change of its owner.
const maxUsageQueryBytes = 64 << 20

// Activity tells when a cluster had requests in a period, how their sizes and CPU are known, and what its components used.
func (r *UsageReader) Activity(ctx context.Context, cluster string, period model.Interval) (model.Activity, error) {
	var (
		activity           model.Activity
		evidence           model.ByteEvidence
		cpu                model.CPUEvidence
		day                activeDay
		days               []activeDay
		logged, withoutCPU int64
		reads              bool
		scraped            model.Interval
		measuring          errgroup.Group
	)
	ctx = r.sharing.within(ctx)
	measuring.Go(func() (err error) {
		scraped, err = r.store.ScrapedSpan(ctx, cluster, "", period)
		if scraped.To != 0 {
			activity.Components, err = r.store.componentCPU(ctx, cluster, period)
		}
		return err
	})
	into := []any{new(string), &day.from, &day.quarters[0], &day.quarters[1], &logged, &withoutCPU, &reads, &evidence.Measured, &evidence.Calibrated, &evidence.Modelled, &cpu.Calibrated, &cpu.Modelled}
	err := r.store.eachClusterTemplateRow(ctx, cluster, into, func() error {
		days = append(days, day)
		activity.Requests, activity.RequestsWithoutCPU = activity.Requests+logged, activity.RequestsWithoutCPU+withoutCPU
		activity.HasReads = activity.HasReads || reads
		activity.Evidence.Add(evidence)
		activity.CPUEvidence.Add(cpu)
		return nil
	}, "activity", r.payerRows(cluster, period, byQuarter, nil, nil), clickhouse.Named("unlogged", model.Unlogged))
	if err = errors.Join(err, measuring.Wait()); err != nil {
		return activity, fmt.Errorf("read when cluster %s was active: %w", cluster, err)
	}
	activity.Quarters = quartersOf(days)
	// A counter that stalled throughout calibrates nothing, and has a warning to give.
	if activity.CPUEvidence.Calibrated > 0 || scraped.To != 0 {
		activity.CPUFit, err = r.store.cpuFit(ctx, cluster, period)
	}
	return activity, err
}

// activeDay has a bit for each quarter-hour from its start that has requests.
type activeDay struct {
	from     uint32
	quarters [2]uint64
}

func quartersOf(days []activeDay) []model.Micros {
	count := 0
	for _, day := range days {
		count += bits.OnesCount64(day.quarters[0]) + bits.OnesCount64(day.quarters[1])
	}
	slices.SortFunc(days, func(a, b activeDay) int { return cmp.Compare(a.from, b.from) })
	quarters := slices.Grow([]model.Micros(nil), count)
	for _, day := range days {
		for word, set := range day.quarters {
			for ; set != 0; set &= set - 1 {
				quarters = append(quarters, model.Micros(day.from)*model.Second+model.Micros(64*word+bits.TrailingZeros64(set))*model.Quarter)
			}
		}
	}
	// A day that is not summed begins at midnight in UTC, and so may overlap a local one.
	slices.Sort(quarters)
	return quarters
}

// SumUsage calls visit for each sum, in no order. It reuses the sum and its Values.
// Only a query with a usage dimension reads the large table or its roll-ups.
func (r *UsageReader) SumUsage(ctx context.Context, query model.UsageQuery, visit func(*model.UsageSum)) error {
	var (
		sum  = model.UsageSum{Values: make([]string, len(query.By))}
		from uint64
		keys []string
		into = []any{new(string), &from}
	)
	if query.ByNamespace {
		keys, into = append(keys, "namespace"), append(into, &sum.Namespace)
	}
	if query.BySubject {
		keys, into = append(keys, "subject", "groups"), append(into, &sum.Subject, &sum.Groups)
	}
	for i, dimension := range query.By {
		keys, into = append(keys, string(dimension)), append(into, &sum.Values[i])
	}
	for d := range model.DriverCount {
		into = append(into, &sum.Amounts()[d])
	}

	rows := r.payerRows(query.Cluster, query.Period, byPayer, query.Cuts, namespacesWithCuts(query))
	if !query.ByNamespace && len(query.Filter) == 0 {
		rows = r.payerRows(query.Cluster, query.Period, byQuarter, nil, nil)
	}
	for _, dimension := range model.UsageDimensions() {
		if _, filtered := query.Filter[dimension]; filtered || slices.Contains(query.By, dimension) {
			rows = r.usageRows(query)
			break
		}
	}
	for _, values := range query.Filter {
		if len(values) == 0 {
			return nil
		}
	}
	arguments := struct {
		Rows     rowSource
		Segments segments
		Keys     []string
		Filter   model.Filter
	}{rows, segmentsOf(query), keys, query.Filter}
	ctx = withSettings(ctx, clickhouse.Settings{
		"max_query_size": maxUsageQueryBytes, "empty_result_for_aggregation_by_empty_set": 1,
	})
	err := r.store.eachClusterTemplateRow(r.sharing.within(ctx), query.Cluster, into, func() error {
		sum.From = model.Micros(from) * model.Second
		visit(&sum)
		return nil
	}, "sum_usage", arguments)
	if err != nil {
		return fmt.Errorf("sum the usage of cluster %s: %w", query.Cluster, err)
	}
	return nil
}

func namespacesWithCuts(query model.UsageQuery) []string {
	return slices.Sorted(maps.Keys(query.NamespaceCuts))
}

// segments is the argument of the template "segment".
type segments struct {
	// Cuts are in seconds, and hold for everyone.
	Cuts []uint64
	// Each of Namespaces has one of Numbers, which is added to its OwnCuts.
	Namespaces       []string
	Numbers, OwnCuts []uint64
}

func segmentsOf(query model.UsageQuery) segments {
	s := segments{
		Cuts:       appendSeconds(nil, 0, append([]model.Micros{query.Period.From}, query.Cuts...)),
		Namespaces: namespacesWithCuts(query), OwnCuts: []uint64{0},
	}
	for i, namespace := range s.Namespaces {
		number := uint64(i+1) << 32
		s.Numbers = append(s.Numbers, number)
		s.OwnCuts = appendSeconds(append(s.OwnCuts, number), number, query.NamespaceCuts[namespace])
	}
	return s
}

func appendSeconds(numbers []uint64, offset uint64, instants []model.Micros) []uint64 {
	for _, instant := range instants {
		numbers = append(numbers, offset+uint64(instant/model.Second))
	}
	return numbers
}
