package store

import (
	"context"
	"errors"
	"fmt"
)

// CheckRestored refuses a store that an interrupted restore left incomplete.
func (s *Store) CheckRestored(ctx context.Context) error {
	unfinished, err := s.unfinishedRestore(ctx)
	if unfinished != "" {
		return errors.New("a restore into this store has not finished: run `kubetoll restore` again with the same file")
	}
	return err
}

func (s *Store) unfinishedRestore(ctx context.Context) (digest string, err error) {
	if err := s.conn.QueryRow(ctx, "SELECT max(digest) FROM unfinished_restores").Scan(&digest); err != nil {
		return "", fmt.Errorf("look for an unfinished restore: %w", err)
	}
	return digest, nil
}
