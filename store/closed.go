package store

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/kubetoll/kubetoll/internal/model"
)

// ClosedMonths returns every cluster's closed months, by cluster and month. It is cheap, since it reads no statement's text.
func (s *Store) ClosedMonths(ctx context.Context) ([]model.ClosedMonth, error) {
	var (
		cluster, month            string
		from, to, closed, amended int64
		shared, proxies           []string
		callers                   string
		seal                      uint8
		months                    []model.ClosedMonth
	)
	err := inOrder(ctx, func(ctx context.Context) error {
		months = nil
		return s.eachRow(ctx, []any{&cluster, &month, &from, &to, &closed, &amended, &shared, &proxies, &callers, &seal}, func() error {
			rules := model.Rules{Shared: shared, Proxies: proxies}
			if err := json.Unmarshal([]byte(cmp.Or(callers, "null")), &rules.Callers); err != nil {
				return err
			}
			months = append(months, model.ClosedMonth{
				Cluster: cluster, Month: model.Month(month), Period: model.Interval{From: model.Micros(from), To: model.Micros(to)},
				ClosedAt: model.Micros(closed), AmendedAt: model.Micros(amended),
				Rules: rules, Seal: model.SealStep(seal),
			})
			return nil
		}, `SELECT cluster, month, max(period_from), max(period_to), max(closed), maxIf(version, version > 1), argMax(shared, version), argMax(proxies, version),
				argMax(callers, version), max(step)
			FROM (
				SELECT cluster, month, period_from, period_to, closed, shared, proxies, callers, toInt64(1) AS version, 0 AS step FROM closed_statements
				UNION ALL SELECT cluster, month, 0, 0, 0, shared, proxies, callers, recorded, 0 FROM amendments
				UNION ALL SELECT cluster, month, 0, 0, 0, [], [], '', 0, step FROM seals)
			GROUP BY cluster, month HAVING max(closed) > 0 ORDER BY cluster, month`)
	})
	if err != nil {
		return nil, fmt.Errorf("read closed months: %w", err)
	}
	return months, nil
}

// UsageMark returns a number that changes whenever a cluster's usage in a period does, or the history of a namespace label up to its end.
func (s *Store) UsageMark(ctx context.Context, cluster string, period model.Interval, label string) (mark uint64, err error) {
	found := false
	// A namespace's first label also holds for all earlier time.
	err = s.eachClusterRow(ctx, cluster, []any{new(string), &mark}, func() error { found = true; return nil },
		`SELECT cluster, cityHash64(groupBitXor(part)) FROM (
			SELECT cluster, cityHash64(run) AS part FROM current_runs
			WHERE `+ofCluster+` AND `+startsIn(model.Interval{From: period.From - model.Day, To: period.To})+`
				AND toInt64(start) + if(grain = 'day', 86400, 3600) > @from
			UNION DISTINCT
			SELECT cluster, cityHash64(namespace, at, arrayFirst(team -> team != '', arrayMap(key -> labels[key], splitByChar(',', @label)))) FROM namespace_labels
			WHERE @label != '' AND `+ofCluster+` AND (toInt64(at) < @to
				OR (cluster, namespace, at) IN (SELECT cluster, namespace, min(at) FROM namespace_labels WHERE `+ofCluster+` GROUP BY cluster, namespace)))
		GROUP BY cluster`,
		clickhouse.Named("label", label), clickhouse.Named("from", int64(period.From/model.Second)), clickhouse.Named("to", int64(period.To/model.Second)))
	if err == nil && !found {
		err = s.conn.QueryRow(ctx, "SELECT cityHash64(toUInt64(0))").Scan(&mark)
	}
	if err != nil {
		return 0, fmt.Errorf("read the state of usage: %w", err)
	}
	return mark, nil
}

func (f fleet) ClosedCoverage(ctx context.Context, period model.Interval) (map[model.ClusterMonth]model.Coverage, error) {
	var (
		key      model.ClusterMonth
		text     string
		coverage = map[model.ClusterMonth]model.Coverage{}
	)
	err := f.store.eachRow(ctx, []any{&key.Cluster, (*string)(&key.Month), &text}, func() error {
		var own model.Coverage
		err := json.Unmarshal([]byte(text), &own)
		coverage[key] = own
		return err
	}, "SELECT cluster, month, JSONExtractRaw(header, 'coverage') FROM statement_drafts PREWHERE period_to > ? AND period_from < ? AND "+decided,
		int64(period.From), int64(period.To))
	if err != nil {
		return nil, fmt.Errorf("read the coverage of closed months: %w", err)
	}
	return coverage, nil
}

// Presence is when a cluster has made requests.
type Presence struct {
	// First starts the first hour that holds any.
	First model.Micros
	// InPeriod is set if an hour that touches the period does.
	InPeriod bool
}

// Presences returns the presence of each cluster that has requests, or once had.
func (s *Store) Presences(ctx context.Context, period model.Interval) (map[string]Presence, error) {
	var (
		cluster   string
		first     time.Time
		inPeriod  bool
		presences = map[string]Presence{}
	)
	err := s.eachRow(ctx, []any{&cluster, &first, &inPeriod}, func() error {
		presences[cluster] = Presence{First: model.MicrosOf(first), InPeriod: inPeriod}
		return nil
	}, `SELECT cluster, min(start), toBool(max(toInt64(start) + 3600 > ? AND toInt64(start) < ?)) FROM changes
		WHERE grain = 'hour' AND bitAnd(kinds, ?) != 0 GROUP BY cluster`,
		int64(period.From/model.Second), int64(period.To/model.Second), uint64(model.RequestFacts|model.WatchEndFacts))
	if err != nil {
		return nil, fmt.Errorf("find the clusters with requests: %w", err)
	}
	return presences, nil
}

// Exported returns the digests of the statements that NoteExported was given for a format.
func (s *Store) Exported(ctx context.Context, format model.ExportFormat) (digests []string, err error) {
	err = inOrder(ctx, func(ctx context.Context) error {
		return s.conn.QueryRow(ctx, "SELECT groupUniqArray(digest) FROM exports WHERE format = ?", string(format)).Scan(&digests)
	})
	if err != nil {
		return nil, fmt.Errorf("read past exports: %w", err)
	}
	return digests, nil
}

// NoteExported records that statements have been delivered in a format.
func (s *Store) NoteExported(ctx context.Context, format model.ExportFormat, statements []model.Statement) error {
	return s.insertInOrder(ctx, "exports",
		columnOf("digest", statements, func(s *model.Statement) string { return s.Digest }),
		columnOf("format", statements, func(*model.Statement) string { return string(format) }))
}
