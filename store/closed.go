package store

import (
	"context"
	"fmt"

	"github.com/kubetoll/kubetoll/internal/model"
)

// ClosedMonths returns every cluster's closed months, by cluster and month. It is cheap, since it reads no statement's text.
func (s *Store) ClosedMonths(ctx context.Context) ([]model.ClosedMonth, error) {
	var (
		cluster, month   string
		from, to, closed int64
		shared, proxies  []string
		seal             uint8
		months           []model.ClosedMonth
	)
	err := inOrder(ctx, func(ctx context.Context) error {
		months = nil
		return s.eachRow(ctx, []any{&cluster, &month, &from, &to, &closed, &shared, &proxies, &seal}, func() error {
			months = append(months, model.ClosedMonth{
				Cluster: cluster, Month: model.Month(month), Period: model.Interval{From: model.Micros(from), To: model.Micros(to)},
				ClosedAt: model.Micros(closed), Rules: model.Rules{Shared: shared, Proxies: proxies}, Seal: model.SealStep(seal),
			})
			return nil
		}, `SELECT cluster, month, max(period_from), max(period_to), max(closed), argMax(shared, version), argMax(proxies, version), max(step)
			FROM (
				SELECT cluster, month, period_from, period_to, closed, shared, proxies, toInt64(1) AS version, 0 AS step FROM closed_statements
				UNION ALL SELECT cluster, month, 0, 0, 0, shared, proxies, recorded, 0 FROM amendments
				UNION ALL SELECT cluster, month, 0, 0, 0, [], [], 0, step FROM seals)
			GROUP BY cluster, month HAVING max(closed) > 0 ORDER BY cluster, month`)
	})
	if err != nil {
		return nil, fmt.Errorf("read closed months: %w", err)
	}
	return months, nil
}

// Seal records that the sealing of a month has reached a step.
func (s *Store) Seal(ctx context.Context, cluster string, month model.Month, step model.SealStep) error {
	return s.insertInOrder(ctx, "seals", cell("cluster", cluster), cell("month", string(month)), cell("step", uint8(step)))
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
