package store

import (
	"context"
	"fmt"

	"github.com/kubetoll/kubetoll/internal/model"
)

const accessDeniedCode = 497

// Status returns ClickHouse's version, and the space on its fullest disk.
func (s *Store) Status(ctx context.Context) (status model.StoreStatus, err error) {
	if err = s.conn.QueryRow(ctx, "SELECT version()").Scan(&status.Version); err == nil {
		err = s.conn.QueryRow(ctx, `SELECT argMin(free_space, free_space / total_space), argMin(total_space, free_space / total_space)
			FROM system.disks WHERE total_space > 0 AND NOT is_remote`).Scan(&status.FreeBytes, &status.TotalBytes)
	}
	if err != nil && !hasErrorCode(err, accessDeniedCode) {
		return status, fmt.Errorf("read ClickHouse's status: %w", err)
	}
	return status, nil
}
