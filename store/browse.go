package store

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/internal/model"
)

// RequestExtent returns the time from a cluster's first request in a period to just after its last, or zero.
func (s *Store) RequestExtent(ctx context.Context, cluster string, period model.Interval) (extent model.Interval, err error) {
	var first, last int64
	var hours uint64
	err = s.conn.QueryRow(ctx, `SELECT min(hour), max(hour), count() FROM (SELECT toInt64(start) * 1000000 AS hour FROM changes
		WHERE grain = 'hour' AND cluster = @cluster AND bitAnd(kinds, @kinds) != 0 AND hour > @from - 3600000000 AND hour < @to)`,
		append(periodArguments(cluster, period), clickhouse.Named("kinds", uint64(model.RequestFacts)))...).Scan(&first, &last, &hours)
	// Each part that is looked into costs milliseconds, so the search starts at the hours that have had requests.
	// It widens where those have been sealed, or lie just outside the period.
	for reach := model.Hour; err == nil && hours > 0 && (extent.From == 0 || extent.To == 0); reach *= 16 {
		early := model.Interval{From: period.From, To: min(period.To, model.Micros(first)+reach)}
		late := model.Interval{From: max(period.From, model.Micros(last)+model.Hour-reach), To: period.To}
		var ends errgroup.Group
		ends.Go(func() error { return s.findEnd(ctx, cluster, early, "ASC", "min", &extent.From) })
		ends.Go(func() error { return s.findEnd(ctx, cluster, late, "DESC", "max", &extent.To) })
		if err = ends.Wait(); early == period && late == period {
			break
		}
	}
	if err != nil {
		return model.Interval{}, fmt.Errorf("find the newest request of %s: %w", cluster, err)
	}
	if extent.From == 0 || extent.To == 0 {
		return model.Interval{}, nil
	}
	return model.Interval{From: extent.From, To: extent.To + 1}, nil
}

// findEnd sets an end that is still zero, if the period has a request.
func (s *Store) findEnd(ctx context.Context, cluster string, period model.Interval, order, aggregate string, end *model.Micros) error {
	if *end != 0 {
		return nil
	}
	// Within one lane the table is in time order.
	var lanes []string
	for lane := range 3 {
		lanes = append(lanes, fmt.Sprintf("(SELECT received FROM request_facts WHERE cluster = @cluster AND lane = %d AND %s ORDER BY received %s LIMIT 1)",
			lane, receivedIn, order))
	}
	return s.conn.QueryRow(ctx, "SELECT "+aggregate+"(received) FROM ("+strings.Join(lanes, " UNION ALL ")+")", periodArguments(cluster, period)...).Scan((*int64)(end))
}

// requestRows is the request_rows view, or for a cluster without weak copies its first half. Planning the
// other half takes longer than reading an hour.
func (s *Store) requestRows(ctx context.Context, cluster string) (string, error) {
	return s.requestRowsWhere(ctx, "cluster = "+stringLiteral(cluster))
}

// requestRowsWhere is requestRows for the hours of `changes` that meet a condition.
func (s *Store) requestRowsWhere(ctx context.Context, hours string) (string, error) {
	var kinds uint64
	if err := s.conn.QueryRow(ctx, "SELECT groupBitOr(kinds) FROM changes WHERE grain = 'hour' AND "+hours).Scan(&kinds); err != nil {
		return "", fmt.Errorf("look for weak copies: %w", err)
	}
	if model.FactKinds(kinds).Has(model.WeakFacts) {
		return "request_rows", nil
	}
	return "(SELECT * FROM request_facts FINAL WHERE lane < 2)", nil
}

// RequestsByMinute counts a cluster's requests in each minute that has any.
func (s *Store) RequestsByMinute(ctx context.Context, cluster string, period model.Interval) (minutes []model.Moment, err error) {
	rows, err := s.requestRows(ctx, cluster)
	if err != nil {
		return nil, err
	}
	var minute, requests int64
	err = s.eachRow(ctx, []any{&minute, &requests}, func() error {
		minutes = append(minutes, model.Moment{At: model.Micros(minute) * model.Minute, Requests: requests})
		return nil
	}, "SELECT intDiv(received, 60000000) AS minute, toInt64(count()) FROM "+rows+" WHERE cluster = @cluster AND "+receivedIn+
		" GROUP BY minute ORDER BY minute", periodArguments(cluster, period)...)
	if err != nil {
		return nil, fmt.Errorf("count the requests of %s: %w", cluster, err)
	}
	return minutes, nil
}

// StartOfNewest returns the quarter-hour from which a period holds the given number of a cluster's requests,
// by their usage, or zero if it holds fewer.
func (s *Store) StartOfNewest(ctx context.Context, cluster string, period model.Interval, requests int64) (model.Micros, error) {
	var start int64
	err := s.conn.QueryRow(ctx, `SELECT toInt64(max(quarter)) FROM (
			SELECT quarter, sum(sum(request_millionths)) OVER (ORDER BY quarter DESC) AS since FROM current_payer_usage
			WHERE cluster = ? AND quarter >= toDateTime(?, 'UTC') AND quarter <= toDateTime(?, 'UTC') GROUP BY quarter
		) WHERE since >= ?`,
		cluster, int64(period.From/model.Second), int64((period.To-1)/model.Second), requests*model.OneRequest).Scan(&start)
	if err != nil {
		return 0, fmt.Errorf("count the newest requests of %s: %w", cluster, err)
	}
	return model.Micros(start) * model.Second, nil
}

// RequestMatch narrows a reading of requests. An empty list allows anything.
type RequestMatch struct {
	Verb              string
	Users, Namespaces []string
	// Within are the only parts of the period to read.
	Within []model.Interval
}

// NewestRequests visits the matching requests of a period, newest first, until visit returns false.
func (s *Store) NewestRequests(ctx context.Context, cluster string, period model.Interval, match RequestMatch, visit func(model.Request) bool) error {
	rows, err := s.requestRows(ctx, cluster)
	if err != nil {
		return err
	}
	query := "SELECT " + requestColumns + " FROM " + rows + " WHERE cluster = @cluster AND " + receivedIn + " AND startsWith(call, concat(@verb, '\\0'))"
	args := append(periodArguments(cluster, period), clickhouse.Named("verb", match.Verb))
	if len(match.Within) > 0 {
		query += " AND " + receivedInAny(match.Within)
	}
	if len(match.Users) > 0 {
		query, args = query+" AND user IN @users", append(args, clickhouse.Named("users", match.Users))
	}
	if len(match.Namespaces) > 0 {
		query, args = query+" AND namespace IN @namespaces", append(args, clickhouse.Named("namespaces", match.Namespaces))
	}
	var (
		r                           model.Request
		id                          uuid.UUID
		received, duration          int64
		user, caller, call, details string
		stage, flaws                uint8
		logged                      int32
		enough                      = errors.New("enough requests")
	)
	into := []any{
		&received, &id, &r.ID.Text, &user, &caller, &call, &r.Namespace, &r.Name, &details,
		&duration, &r.RequestBytes, &r.ResponseBytes, &r.Code, &stage, &flaws, &r.WaitedMicros, &logged, &r.EarlierBytes,
	}
	err = s.eachRow(ctx, into, func() error {
		r.ID.UUID, r.Received, r.Ended = id, model.Micros(received), model.Micros(received+duration)
		r.Caller, r.Call, r.Stage, r.Flaws = unpackCaller(user, caller), unpackCall(call), model.Stage(stage), model.Flaws(flaws)
		unpackDetails(details, &r)
		unpackLogged(logged, &r)
		if !visit(r) {
			return enough
		}
		return nil
	}, query+" ORDER BY received DESC, id", args...)
	if err != nil && !errors.Is(err, enough) {
		return fmt.Errorf("read the requests of %s: %w", cluster, err)
	}
	return nil
}
