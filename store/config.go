package store

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Config returns the stored configuration, or the zero one if none was stored.
func (s *Store) Config(ctx context.Context) (model.Config, error) {
	var config model.Config
	text, err := s.configText(ctx)
	if err == nil && text != "" {
		err = json.Unmarshal([]byte(text), &config)
	}
	if err != nil {
		return config, fmt.Errorf("read the stored configuration: %w", err)
	}
	return config, nil
}

// SaveConfig makes config the one that workers and views use.
func (s *Store) SaveConfig(ctx context.Context, config model.Config) error {
	text, err := json.Marshal(config)
	if err != nil {
		return err
	}
	stored, err := s.configText(ctx)
	if err != nil || stored == string(text) {
		return err
	}
	return s.insert(ctx, "configs", column{"config", []string{string(text)}})
}

func (s *Store) configText(ctx context.Context) (text string, err error) {
	err = s.conn.QueryRow(ctx, "SELECT argMax(config, stored) FROM configs").Scan(&text)
	return text, err
}
