package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/kubetoll/kubetoll/internal/model"
)

// maxUsageQueryBytes leaves room for a list of every namespace and of each change of its owner.
const maxUsageQueryBytes = 64 << 20

// Activity tells when a cluster had requests in a period, and how their sizes are known.
func (r *UsageReader) Activity(ctx context.Context, cluster string, period model.Interval) (model.Activity, error) {
	var (
		activity        model.Activity
		evidence        model.ByteEvidence
		quarter         uint32
		requests, reads bool
	)
	into := []any{&quarter, &requests, &reads, &evidence.Measured, &evidence.Calibrated, &evidence.Modelled}
	err := r.store.eachRow(ctx, into, func() error {
		if requests {
			activity.Quarters = append(activity.Quarters, model.Micros(quarter)*model.Second)
		}
		activity.HasReads = activity.HasReads || reads
		activity.Evidence.Add(evidence)
		return nil
	}, `SELECT second, toBool(max(request_millionths) > 0), max(has_reads),
			sum(measured_bytes) AS measured, sum(calibrated_bytes) AS calibrated, sum(bytes) - measured - calibrated
		FROM `+r.payerRows(cluster, period, byQuarter, nil, nil)+` GROUP BY second ORDER BY second`)
	if err != nil {
		return activity, fmt.Errorf("read when cluster %s was active: %w", cluster, err)
	}
	return activity, nil
}

// SumUsage calls visit for each sum, in no order. It reuses the sum and its Values.
// Only a query with a usage dimension reads the large table or its roll-ups.
func (r *UsageReader) SumUsage(ctx context.Context, query model.UsageQuery, visit func(*model.UsageSum)) error {
	var (
		sum  = model.UsageSum{Values: make([]string, len(query.By))}
		from uint64
		keys = []string{segmentOf(query)}
		into = []any{&from}
	)
	if query.ByNamespace {
		keys, into = append(keys, "namespace"), append(into, &sum.Namespace)
	}
	if query.BySubject {
		keys, into = append(keys, "subject", "groups"), append(into, &sum.Subject, &sum.Groups)
	}
	for i, dimension := range query.By {
		keys, into = append(keys, quoteIdentifier(string(dimension))), append(into, &sum.Values[i])
	}
	into = append(into, &sum.Requests, &sum.Bytes, &sum.Writes, &sum.ByteHours, &sum.Schedulings, &sum.Reconciles)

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
	conditions := "true"
	for _, dimension := range slices.Sorted(maps.Keys(query.Filter)) {
		if len(query.Filter[dimension]) == 0 {
			return nil
		}
		conditions += fmt.Sprintf(" AND %s IN %s", quoteIdentifier(string(dimension)), stringArray(query.Filter[dimension]))
	}
	statement := "SELECT " + strings.Join(keys, ", ") + ", " + sumsOfSums + " FROM " + rows + " WHERE " + conditions + " GROUP BY ALL"
	ctx = withSettings(ctx, clickhouse.Settings{
		"max_query_size": maxUsageQueryBytes, "empty_result_for_aggregation_by_empty_set": 1,
	})
	err := r.store.eachRow(ctx, into, func() error {
		sum.From = model.Micros(from) * model.Second
		visit(&sum)
		return nil
	}, statement)
	if err != nil {
		return fmt.Errorf("sum the usage of cluster %s: %w", query.Cluster, err)
	}
	return nil
}

func namespacesWithCuts(query model.UsageQuery) []string {
	return slices.Sorted(maps.Keys(query.NamespaceCuts))
}

// segmentOf is an expression for the last cut at or before a row's quarter-hour. A namespace
// with cuts of its own has its number in the high bits, so that one binary search serves them all.
func segmentOf(query model.UsageQuery) string {
	cuts := append([]model.Micros{query.Period.From}, query.Cuts...)
	if len(cuts) == 1 && len(query.NamespaceCuts) == 0 {
		return fmt.Sprintf("toUInt64(%d)", query.Period.From/model.Second)
	}
	common := fmt.Sprintf("roundDown(toUInt64(second), %s)", numberArray(appendSeconds(nil, 0, cuts)))
	if len(query.NamespaceCuts) == 0 {
		return common
	}
	namespaces := namespacesWithCuts(query)
	numbers, own := make([]uint64, len(namespaces)), []uint64{0}
	for i, namespace := range namespaces {
		numbers[i] = uint64(i+1) << 32
		own = appendSeconds(append(own, numbers[i]), numbers[i], query.NamespaceCuts[namespace])
	}
	return fmt.Sprintf("greatest(%s, toUInt64(toUInt32(roundDown(transform(namespace, %s, %s, toUInt64(0)) + toUInt64(second), %s))))",
		common, stringArray(namespaces), numberArray(numbers), numberArray(own))
}

func appendSeconds(numbers []uint64, offset uint64, instants []model.Micros) []uint64 {
	for _, instant := range instants {
		numbers = append(numbers, offset+uint64(instant/model.Second))
	}
	return numbers
}
