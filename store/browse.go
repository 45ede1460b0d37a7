package store

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/google/uuid"

	"github.com/kubetoll/kubetoll/internal/model"
)

// RequestExtent returns the time from a cluster's first request in a period to just after its last, or zero.
func (s *Store) RequestExtent(ctx context.Context, cluster string, period model.Interval) (model.Interval, error) {
	// Within one lane the table is in time order, so each end costs a single granule a part.
	var ends []string
	for lane := range 3 {
		for _, order := range []string{"ASC", "DESC"} {
			ends = append(ends, fmt.Sprintf("(SELECT received FROM request_facts WHERE cluster = @cluster AND lane = %d AND %s ORDER BY received %s LIMIT 1)",
				lane, receivedIn, order))
		}
	}
	var first, last int64
	err := s.conn.QueryRow(ctx, "SELECT min(received), max(received + 1) FROM ("+strings.Join(ends, " UNION ALL ")+")",
		periodArguments(cluster, period)...).Scan(&first, &last)
	if err != nil {
		return model.Interval{}, fmt.Errorf("find the newest request of %s: %w", cluster, err)
	}
	return model.Interval{From: model.Micros(first), To: model.Micros(last)}, nil
}

// RequestsByMinute counts a cluster's requests in each minute that has any.
func (s *Store) RequestsByMinute(ctx context.Context, cluster string, period model.Interval) (minutes []model.Moment, err error) {
	var minute, requests int64
	err = s.eachRow(ctx, []any{&minute, &requests}, func() error {
		minutes = append(minutes, model.Moment{At: model.Micros(minute) * model.Minute, Requests: requests})
		return nil
	}, "SELECT intDiv(received, 60000000) AS minute, toInt64(count()) FROM request_rows WHERE cluster = @cluster AND "+receivedIn+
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
}

// NewestRequests visits the matching requests of a period, newest first, until visit returns false.
func (s *Store) NewestRequests(ctx context.Context, cluster string, period model.Interval, match RequestMatch, visit func(model.Request) bool) error {
	query := "SELECT " + requestColumns + " FROM request_rows WHERE cluster = @cluster AND " + receivedIn + " AND startsWith(call, concat(@verb, '\\0'))"
	args := append(periodArguments(cluster, period), clickhouse.Named("verb", match.Verb))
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
		enough                      = errors.New("enough requests")
	)
	into := []any{
		&received, &id, &r.ID.Text, &user, &caller, &call, &r.Namespace, &r.Name, &details,
		&duration, &r.RequestBytes, &r.ResponseBytes, &r.Code, &stage, &flaws,
	}
	err := s.eachRow(ctx, into, func() error {
		r.ID.UUID, r.Received, r.Ended = id, model.Micros(received), model.Micros(received+duration)
		r.Caller, r.Call, r.Stage, r.Flaws = unpackCaller(user, caller), unpackCall(call), model.Stage(stage), model.Flaws(flaws)
		unpackDetails(details, &r)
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
