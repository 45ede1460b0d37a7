package store

import (
	"context"
	"fmt"

	"github.com/ClickHouse/clickhouse-go/v2"
	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/internal/model"
)

// habitSource is the argument of the templates that group requests.
type habitSource struct {
	// Rows takes the place of request_rows.
	Rows  string
	Users []string
	// Aliases and Originals are the keys and values of HabitFilter.Aliases.
	Aliases, Originals []uint64
}

type habitReader struct {
	*Store
	cluster string
	source  habitSource
}

// Habits groups a cluster's requests, and returns the groups that pass the filter. It leaves Class and Payer empty.
func (s *Store) Habits(ctx context.Context, cluster string, filter model.HabitFilter) (model.Habits, error) {
	rows, err := s.requestRows(ctx, cluster)
	if err != nil {
		return model.Habits{}, err
	}
	var habits model.Habits
	// Each query reads every part of the table that holds a request of its users.
	source := habitSource{Rows: rows}
	for alias, original := range filter.Aliases {
		source.Aliases, source.Originals = append(source.Aliases, alias), append(source.Originals, original)
	}
	r, listers := habitReader{s, cluster, source}, habitReader{s, cluster, source}
	for _, user := range filter.Users {
		if listers.source.Users = append(listers.source.Users, user.Logged...); user.Busy {
			r.source.Users = append(r.source.Users, user.Logged...)
		}
	}
	ctx = withSettings(ctx, clickhouse.Settings{"max_query_size": maxUsageQueryBytes})
	group, ctx := errgroup.WithContext(ctx)
	plain := func(into *[]model.Habit, query string, args ...any) {
		group.Go(func() error {
			return r.eachHabit(ctx, filter.Window, nil, func(h model.Habit) { *into = append(*into, h) }, query, args...)
		})
	}
	plain(&habits.Deprecated, "deprecated_habits", clickhouse.Named("deprecated", uint16(model.Deprecated)))
	if filter.Users == nil || len(listers.source.Users) > 0 {
		group.Go(func() (err error) {
			habits.Collections, err = listers.collectionHabits(ctx, filter)
			return err
		})
	}
	if filter.Users == nil || len(r.source.Users) > 0 {
		plain(&habits.Objects, "object_habits", clickhouse.Named("repeats", filter.Repeats))
		plain(&habits.Claims, "claim_habits", clickhouse.Named("clients", filter.Clients))
		group.Go(func() (err error) {
			habits.Loads, err = r.loadHabits(ctx, filter)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return model.Habits{}, fmt.Errorf("group the requests of %s: %w", cluster, err)
	}
	return habits, nil
}

// Callers counts the requests of each caller that findings judge. If there are users, it looks only at those.
func (s *Store) Callers(ctx context.Context, cluster string, period model.Interval, users []model.EarlierUser) (callers []model.CallerCount, err error) {
	var (
		source         habitSource
		user, identity string
		next           model.CallerCount
	)
	for _, user := range users {
		source.Users = append(source.Users, user.Logged...)
	}
	ctx = withSettings(ctx, clickhouse.Settings{"max_query_size": maxUsageQueryBytes})
	err = s.eachTemplateRow(ctx, []any{&user, &identity, &next.Key, &next.Requests}, func() error {
		next.Caller = unpackCaller(user, identity)
		callers = append(callers, next)
		return nil
	}, "callers", source, periodArguments(cluster, period)...)
	if err != nil {
		return nil, fmt.Errorf("list the callers of %s: %w", cluster, err)
	}
	return callers, nil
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
	}, "collection_habits",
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
	}, "load_habits", clickhouse.Named("steps", count), clickhouse.Named("step", int64(filter.Step)),
		clickhouse.Named("history", filter.HistorySteps), clickhouse.Named("surge", filter.Surge))
	return habits, err
}

// eachHabit runs a query of habits.sql, and scans the columns after the common ones into more.
func (r habitReader) eachHabit(ctx context.Context, period model.Interval, more []any, visit func(model.Habit), query string, args ...any) error {
	var (
		h                           model.Habit
		user, caller, call, details string
		first, last                 int64
	)
	into := append([]any{&user, &caller, &call, &first, &last, &h.Minutes, &h.Replicas, &h.Namespace, &h.Name, &details, &h.Code, &h.Requests}, more...)
	return r.eachTemplateRow(ctx, into, func() error {
		var selectors model.Request
		unpackDetails(details, &selectors)
		h.LabelSelector, h.FieldSelector = selectors.LabelSelector, selectors.FieldSelector
		h.Caller, h.Call = unpackCaller(user, caller), unpackCall(call)
		h.First, h.Last = model.Micros(first), model.Micros(last)
		visit(h)
		return nil
	}, query, r.source, append(args, periodArguments(r.cluster, period)...)...)
}

// EarlierUsers returns the users whose usage shows something in a window that its part from newestFrom on would not,
// dearest first.
func (s *Store) EarlierUsers(ctx context.Context, cluster string, window model.Interval, newestFrom model.Micros, limit int) (users []model.EarlierUser, err error) {
	const leastRequests, busyRequests, mostSessions = 3, 30, 20_000
	// Usage is kept by the quarter-hour. One that newestFrom cuts may hold a job that ended just before.
	window.From, newestFrom = window.From.Floor(model.Quarter), (newestFrom + model.Quarter - 1).Floor(model.Quarter)
	var user model.EarlierUser
	err = s.eachClusterTemplateRow(ctx, cluster, []any{new(string), &user.Name, &user.Logged, &user.Busy}, func() error {
		users, user.Logged = append(users, user), nil
		return nil
	}, "earlier_users", publishedRows{"usage", []model.Interval{window}}, clickhouse.Named("limit", limit), clickhouse.Named("most_users", mostSessions),
		clickhouse.Named("newest", int64(newestFrom/model.Second)), clickhouse.Named("least_millionths", int64(leastRequests*model.OneRequest)),
		clickhouse.Named("busy_millionths", int64(busyRequests*model.OneRequest)),
		clickhouse.Named("quarters", int64((window.To-window.From)/model.Quarter)),
		clickhouse.Named("newest_part", float64(window.To-newestFrom)/float64(window.To-window.From)))
	if err != nil {
		return nil, fmt.Errorf("compare the callers of %s with their newest requests: %w", cluster, err)
	}
	return users, nil
}

// MinutesWithRequests returns the start of each, in order. It is far cheaper than RequestsByMinute, which leaves out copies.
func (s *Store) MinutesWithRequests(ctx context.Context, cluster string, period model.Interval) (minutes []model.Micros, err error) {
	var minute int64
	err = s.eachRow(ctx, []any{&minute}, func() error {
		minutes = append(minutes, model.Micros(minute)*model.Minute)
		return nil
	}, "SELECT intDiv(received, 60000000) AS minute FROM request_facts WHERE cluster = @cluster AND "+receivedIn+
		" GROUP BY minute ORDER BY minute", periodArguments(cluster, period)...)
	if err != nil {
		return nil, fmt.Errorf("find when %s had requests: %w", cluster, err)
	}
	return minutes, nil
}

func periodArguments(cluster string, period model.Interval) []any {
	return []any{clickhouse.Named("cluster", cluster), clickhouse.Named("from", int64(period.From)), clickhouse.Named("to", int64(period.To))}
}
