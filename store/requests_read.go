package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/google/uuid"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	requestColumns = `received, id, id_text, user, caller, call, namespace, name, details,
		duration, request_bytes, response_bytes, code, stage, flaws, waited, logged, first_stage_bytes`
	// The table's own order, which needs no sort and makes every reading the same.
	requestOrder = " ORDER BY cluster, lane, received, id, id_text, user"
	receivedIn   = "received >= @from AND received < @to"
	// The same expression as the by_end index, and as Request.WatchEnd.
	endedIn = `stage > 1 AND received >= @from - 86400000000 AND received < @to
		AND received + least(duration, 86400000000) >= @from AND received + least(duration, 86400000000) < @to`
)

// blockRows keeps the blocks that a reading holds to a few megabytes.
const blockRows = 16384

// RequestReader streams one cluster's requests without duplicates, in time order. Its visitors
// are given one Request that is reused, and whose strings may be parts of large ones.
// It is not safe for concurrent use.
type RequestReader struct {
	store   *Store
	cluster string
	shared  *sharedValues
}

// Requests returns a reader. Its readings share their Callers and Calls.
func (s *Store) Requests(cluster string) *RequestReader {
	return &RequestReader{store: s, cluster: cluster, shared: newSharedValues()}
}

// Calls visits the requests received in the interval that are neither watches nor weak.
func (r *RequestReader) Calls(ctx context.Context, interval model.Interval, visit func(*model.Request)) error {
	visit, err := r.withStages(ctx, interval, visit)
	if err != nil {
		return err
	}
	return r.readCalls(ctx, "cluster = @cluster AND "+receivedIn, interval, visit)
}

// readCalls chooses among copies itself, since they arrive side by side, and that costs a third of what FINAL does.
func (r *RequestReader) readCalls(ctx context.Context, condition string, interval model.Interval, visit func(*model.Request)) error {
	var (
		best   model.Request
		bestOf string
	)
	visitBest := func() {
		// The visitor goes by the reader's cluster, which the next row has already set.
		current := r.cluster
		r.cluster = bestOf
		visit(&best)
		r.cluster = current
	}
	err := r.read(ctx, "request_facts WHERE lane = 0 AND "+condition, interval, func(next *model.Request) {
		if best.Caller != nil && (best.Received != next.Received || best.ID != next.ID || best.Caller.User != next.Caller.User || bestOf != r.cluster) {
			visitBest()
		} else if best.Caller != nil && !outranks(next, &best) {
			return
		}
		best, bestOf = *next, r.cluster
	})
	if err == nil && best.Caller != nil {
		visitBest()
	}
	return err
}

// outranks prefers, of equal copies, the one that knows more of the request's length.
func outranks(a, b *model.Request) bool {
	return cmp.Or(cmp.Compare(a.Rank(), b.Rank()), cmp.Compare(a.LoggedBytes+a.EarlierBytes, b.LoggedBytes+b.EarlierBytes)) > 0
}

func (r *RequestReader) withStages(ctx context.Context, interval model.Interval, visit func(*model.Request)) (func(*model.Request), error) {
	return r.store.withStages(ctx, []model.Stretch{{Cluster: r.cluster, Interval: interval}}, &r.cluster, visit)
}

// Watches visits the watches that were received or completed in the interval and are not weak.
func (r *RequestReader) Watches(ctx context.Context, interval model.Interval, visit func(*model.Request)) error {
	visit, err := r.withStages(ctx, interval, visit)
	if err != nil {
		return err
	}
	return r.read(ctx, "request_facts FINAL WHERE cluster = @cluster AND lane = 1 AND ("+receivedIn+" OR "+endedIn+")", interval, visit)
}

// Weak visits the weak copies that were received or completed in the interval and that nothing
// hides. It applies the rule of the request_rows view to the hours around them alone.
func (r *RequestReader) Weak(ctx context.Context, interval model.Interval, visit func(*model.Request)) error {
	visit, err := r.withStages(ctx, interval, visit)
	if err != nil {
		return err
	}
	const wanted = "cluster = @cluster AND lane = 2 AND (" + receivedIn + " OR " + endedIn + ")"
	return r.read(ctx, `(
		SELECT *, max((lane < 2, rank, -received)) OVER (
			PARTITION BY id, id_text, user ORDER BY intDiv(received, 1000000)
			RANGE BETWEEN 3600 PRECEDING AND 3600 FOLLOWING) AS best
		FROM request_facts FINAL
		WHERE cluster = @cluster AND id GLOBAL IN (SELECT id FROM request_facts WHERE `+wanted+`)
		  AND received >= (SELECT min(received) FROM request_facts WHERE `+wanted+`) - 3601000000
		  AND received < @to + 3601000000
		) WHERE best = (0, rank, -received) AND `+wanted, interval, visit)
}

func (f fleet) Requests(ctx context.Context, stretches []model.Stretch, visit func(cluster string, request *model.Request)) error {
	reader := f.store.Requests("")
	reader.shared.cluster = &reader.cluster
	inside := func(condition string) string {
		return anyStretch(stretches, func(interval model.Interval) string {
			return strings.NewReplacer("@from", fmt.Sprint(int64(interval.From)), "@to", fmt.Sprint(int64(interval.To))).Replace(condition)
		})
	}
	each, err := f.store.withStages(ctx, stretches, &reader.cluster, func(request *model.Request) { visit(reader.cluster, request) })
	if err == nil {
		err = reader.readCalls(ctx, inside(receivedIn), model.Interval{}, each)
	}
	if err != nil {
		return err
	}
	return reader.read(ctx, "request_facts FINAL WHERE lane = 1 AND "+inside(receivedIn+" OR "+endedIn), model.Interval{}, each)
}

func (r *RequestReader) read(ctx context.Context, source string, interval model.Interval, visit func(*model.Request)) error {
	columns := requestColumns
	if r.shared.cluster != nil {
		columns += ", cluster"
	}
	query := "SELECT " + columns + " FROM " + source + requestOrder
	args := []any{
		clickhouse.Named("cluster", r.cluster), clickhouse.Named("from", int64(interval.From)), clickhouse.Named("to", int64(interval.To)),
	}
	ctx = withSettings(ctx, clickhouse.Settings{"max_block_size": blockRows})
	blocks, err := r.store.conn.QueryFormat(ctx, "Native", query, args...)
	if err == nil {
		err = errors.Join(visitBlocks(blocks, r.shared, visit), blocks.Close())
	} else if errors.Is(err, clickhouse.ErrFormatNativeUnsupported) {
		err = r.scan(ctx, visit, query, args)
	}
	if err != nil {
		return fmt.Errorf("read requests: %w", err)
	}
	return nil
}

// scan reads row by row, which is all that the driver offers on the native protocol.
func (r *RequestReader) scan(ctx context.Context, visit func(*model.Request), query string, args []any) error {
	var (
		request            model.Request
		id                 uuid.UUID
		received, duration int64
		user, caller, call []byte
		details            string
		stage, flaws       uint8
		logged             int32
	)
	into := []any{
		&received, &id, &request.ID.Text, &user, &caller, &call, &request.Namespace, &request.Name, &details,
		&duration, &request.RequestBytes, &request.ResponseBytes, &request.Code, &stage, &flaws, &request.WaitedMicros,
		&logged, &request.EarlierBytes,
	}
	if r.shared.cluster != nil {
		into = append(into, r.shared.cluster)
	}
	return r.store.eachRow(ctx, into, func() error {
		request.ID.UUID = id
		request.Received, request.Ended = model.Micros(received), model.Micros(received+duration)
		request.Caller, request.Call = r.shared.caller(user, caller), r.shared.call(call)
		request.Stage, request.Flaws = model.Stage(stage), model.Flaws(flaws)
		unpackDetails(details, &request)
		unpackLogged(logged, &request)
		visit(&request)
		return nil
	}, query, args...)
}
