package store

import (
	"context"
	"fmt"

	"github.com/kubetoll/kubetoll/internal/model"
)

const accessDeniedCode = 497

// Status returns ClickHouse's version, the space on its fullest disk, and how fast the last week has filled it.
func (s *Store) Status(ctx context.Context) (status model.StoreStatus, err error) {
	if err = s.conn.QueryRow(ctx, "SELECT version()").Scan(&status.Version); err == nil {
		err = s.conn.QueryRow(ctx, `SELECT argMin(free_space, free_space / total_space), argMin(total_space, free_space / total_space)
			FROM system.disks WHERE total_space > 0 AND NOT is_remote`).Scan(&status.FreeBytes, &status.TotalBytes)
	}
	if err == nil {
		err = s.conn.QueryRow(ctx, `WITH toDate(now(), 'UTC') - 7 AS since,
				(SELECT greatest(now() - minOrNull(start), 3600) / 86400 FROM changes WHERE grain = 'hour' AND start BETWEEN toDateTime(since, 'UTC') AND now()) AS days,
				toDateOrNull(extract(partition, '[0-9]{4}-[0-9]{2}-[0-9]{2}')) BETWEEN since AND since + 7 AS recent,
				table NOT IN ('usage', 'payer_usage') AS facts
			SELECT toFloat64(sumIf(bytes_on_disk, facts AND recent IS NOT NULL)),
				toFloat64(ifNull(sumIf(bytes_on_disk, facts AND ifNull(recent, 0)) / days, 0)),
				toFloat64(ifNull(sumIf(bytes_on_disk, NOT facts AND ifNull(recent, 0)) / days, 0))
			FROM system.parts WHERE active AND database = currentDatabase()`).Scan(&status.FactBytes, &status.FactGrowth, &status.UsageGrowth)
	}
	if err != nil && !hasErrorCode(err, accessDeniedCode) {
		return status, fmt.Errorf("read ClickHouse's status: %w", err)
	}
	return status, nil
}

// CheckRoom is Ping for a writer. It also fails if no disk has the room that ClickHouse reserves for an insert.
func (s *Store) CheckRoom(ctx context.Context) error {
	const leastBytes = 2 << 20
	var free uint64
	switch err := s.conn.QueryRow(ctx, "SELECT max(unreserved_space) FROM system.disks").Scan(&free); {
	case hasErrorCode(err, accessDeniedCode):
		return nil
	case err == nil && free < leastBytes:
		return fmt.Errorf("ClickHouse's disk is full: %d bytes are free", free)
	default:
		return err
	}
}
