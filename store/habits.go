package store

import (
	"context"
	"fmt"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Each expression names its packed column once, so that ClickHouse works on the column's dictionary.
// None counts in braces, which the driver would take for a query parameter.
const (
	packedField    = `[^\\x00]*\\x00`
	threeFields    = packedField + packedField + packedField
	impersonatedOf = `splitByChar('\0', caller)[4]`
	collectionOf   = `extract(call, '^` + packedField + `(` + threeFields + `)')`
	traitsOf       = `toUInt16OrZero(extract(call, '(\\d+)$'))`
	limitOf        = `toUInt32OrZero(extract(call, '(\\d+)\\x00\\d+$'))`
)

const (
	// The control plane sends most of a large cluster's requests, and is never judged.
	habitScope = ` WHERE cluster = @cluster AND received >= @from AND received < @to
		AND NOT (startsWith(user, 'system:node:') OR startsWith(user, 'system:kube-') OR user = 'system:apiserver')`
	habitSource = ` FROM request_rows` + habitScope
	// Counting with duplicates is far cheaper, and rules out all but a few callers.
	usersWithDuplicates = `SELECT user FROM request_facts` + habitScope
	// Every habit query starts with these, then the namespace, name, details, code and count.
	habitColumns = `SELECT user, min(caller), min(call), min(received), max(received),
		toInt64(uniq(intDiv(received, 60000000))), toInt64(uniq(caller)), `
	perCaller = " GROUP BY user, " + impersonatedOf
	// A service account pays wherever it calls, and anyone else pays where the call goes.
	payingNamespace = "if(startsWith(user, 'system:serviceaccount:'), '', toString(namespace))"
)

// Denials and throttling are about the caller rather than the object, so they are grouped without its name.
const objectHabitsSQL = habitColumns + `namespace,
		if(code IN (401, 403, 429), '', name) AS object, '', if(code < 400, toUInt16(0), code) AS failure, toInt64(count())` +
	habitSource + ` AND user IN (` + usersWithDuplicates + ` GROUP BY user HAVING count() >= @repeats)
		AND (code IN (401, 403, 404, 409, 429)
		OR code < 300 AND name != '' AND match(call, '^(get|update|patch)\\x00'))` +
	perCaller + `, call, namespace, object, failure HAVING count() >= @repeats`

const collectionHabitsSQL = `WITH startsWith(call, 'watch') AS is_watch, ` + traitsOf + ` AS traits,
		NOT is_watch AND bitAnd(traits, @continued) = 0 AS is_list ` +
	habitColumns + `namespace, name, details, toUInt16(0), toInt64(countIf(is_list)) AS lists,
		toInt64(countIf(NOT is_watch AND NOT is_list)),
		toInt64(countIf(is_list AND (` + limitOf + ` = 0 OR bitAnd(traits, @any_version) != 0))),
		toInt64(countIf(is_watch)) AS watches,
		toInt64(countIf(is_watch AND stage > 1 AND duration < @short_watch)) AS short_watches,
		arraySort(groupArrayIf(toUInt32(intDiv(received, 1000000)), is_list))` +
	habitSource + ` AND code < 300 AND match(call, '^(list|watch)\\x00')` +
	perCaller + `, ` + collectionOf + `, namespace, name, details
	HAVING lists >= @lists AND lists > 2 * watches OR short_watches >= @restarts`

const deprecatedHabitsSQL = habitColumns + payingNamespace + ` AS paying, '', '', toUInt16(0), toInt64(count())` +
	habitSource + ` AND bitAnd(` + traitsOf + `, @deprecated) != 0` + perCaller + `, ` + collectionOf + `, paying`

const claimHabitsSQL = habitColumns + payingNamespace + ` AS paying, '', '', toUInt16(0), toInt64(count())` +
	habitSource + ` AND extract(caller, '^[^/ \\x00]*') IN @clients` + perCaller + `, paying`

const loadHabitsSQL = habitColumns + `'', '', '', toUInt16(0), toInt64(count()),
		arrayMap(n -> toInt64(n), countResample(0, @steps, 1)(intDiv(received - @from, @step))) AS steps` +
	habitSource + ` AND user IN (` + usersWithDuplicates + ` AND received >= @from + @history * @step
		GROUP BY user, intDiv(received - @from, @step) HAVING count() >= @surge)` + perCaller + `
	HAVING arrayMax(arraySlice(steps, @history + 1)) >= greatest(@surge, 2 * arrayMax(arraySlice(steps, 1, @history)))
		AND arrayMax(arraySlice(steps, 1, @history)) > 0`

type habitReader struct {
	*Store
	// rows takes the place of request_rows in the queries.
	cluster, rows string
}

// Habits groups a cluster's requests, and returns the groups that pass the filter. It leaves Class and Payer empty.
func (s *Store) Habits(ctx context.Context, cluster string, filter model.HabitFilter) (model.Habits, error) {
	rows, err := s.requestRows(ctx, cluster)
	if err != nil {
		return model.Habits{}, err
	}
	var habits model.Habits
	r := habitReader{s, cluster, rows}
	group, ctx := errgroup.WithContext(ctx)
	plain := func(into *[]model.Habit, query string, args ...any) {
		group.Go(func() error {
			return r.eachHabit(ctx, filter.Window, nil, func(h model.Habit) { *into = append(*into, h) }, query, args...)
		})
	}
	plain(&habits.Objects, objectHabitsSQL, clickhouse.Named("repeats", filter.Repeats))
	plain(&habits.Deprecated, deprecatedHabitsSQL, clickhouse.Named("deprecated", uint16(model.Deprecated)))
	plain(&habits.Claims, claimHabitsSQL, clickhouse.Named("clients", filter.Clients))
	group.Go(func() (err error) {
		habits.Collections, err = r.collectionHabits(ctx, filter)
		return err
	})
	group.Go(func() (err error) {
		habits.Loads, err = r.loadHabits(ctx, filter)
		return err
	})
	if err := group.Wait(); err != nil {
		return model.Habits{}, fmt.Errorf("group the requests of %s: %w", cluster, err)
	}
	return habits, nil
}

func (r habitReader) collectionHabits(ctx context.Context, filter model.HabitFilter) (habits []model.CollectionHabit, err error) {
	var (
		c       model.CollectionHabit
		seconds []uint32
	)
	err = r.eachHabit(ctx, filter.Window, []any{&c.LaterPages, &c.Unpaged, &c.Watches, &c.ShortWatches, &seconds}, func(h model.Habit) {
		c.Habit, c.Moments = h, nil
		for i, second := range seconds {
			if i == 0 || second != seconds[i-1] {
				c.Moments = append(c.Moments, model.Moment{At: model.Micros(second) * model.Second})
			}
			c.Moments[len(c.Moments)-1].Requests++
		}
		habits = append(habits, c)
	}, collectionHabitsSQL,
		clickhouse.Named("continued", uint16(model.Continued)), clickhouse.Named("any_version", uint16(model.AnyVersion)),
		clickhouse.Named("short_watch", int64(filter.ShortWatch)),
		clickhouse.Named("lists", filter.Lists), clickhouse.Named("restarts", filter.Restarts))
	return habits, err
}

func (r habitReader) loadHabits(ctx context.Context, filter model.HabitFilter) (habits []model.LoadHabit, err error) {
	if filter.RecentSteps == 0 {
		return nil, nil
	}
	var steps []int64
	count := filter.HistorySteps + filter.RecentSteps
	period := model.Interval{From: filter.StepsEnd - model.Micros(count)*filter.Step, To: filter.StepsEnd}
	err = r.eachHabit(ctx, period, []any{&steps}, func(h model.Habit) {
		habits = append(habits, model.LoadHabit{Habit: h, History: steps[:filter.HistorySteps], Recent: steps[filter.HistorySteps:]})
		steps = nil
	}, loadHabitsSQL, clickhouse.Named("steps", count), clickhouse.Named("step", int64(filter.Step)),
		clickhouse.Named("history", filter.HistorySteps), clickhouse.Named("surge", filter.Surge))
	return habits, err
}

// eachHabit runs a habit query, and scans the columns after the common ones into more.
func (r habitReader) eachHabit(ctx context.Context, period model.Interval, more []any, visit func(model.Habit), query string, args ...any) error {
	var (
		h                           model.Habit
		user, caller, call, details string
		first, last                 int64
	)
	into := append([]any{&user, &caller, &call, &first, &last, &h.Minutes, &h.Replicas, &h.Namespace, &h.Name, &details, &h.Code, &h.Requests}, more...)
	return r.eachRow(ctx, into, func() error {
		var selectors model.Request
		unpackDetails(details, &selectors)
		h.LabelSelector, h.FieldSelector = selectors.LabelSelector, selectors.FieldSelector
		h.Caller, h.Call = unpackCaller(user, caller), unpackCall(call)
		h.First, h.Last = model.Micros(first), model.Micros(last)
		visit(h)
		return nil
	}, strings.Replace(query, "request_rows", r.rows, 1), append(args, periodArguments(r.cluster, period)...)...)
}

func periodArguments(cluster string, period model.Interval) []any {
	return []any{clickhouse.Named("cluster", cluster), clickhouse.Named("from", int64(period.From)), clickhouse.Named("to", int64(period.To))}
}
