package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/kubetoll/kubetoll/internal/model"
)

// SaveConfigFile is SaveConfig, and also keeps where each key was written.
func (s *Store) SaveConfigFile(ctx context.Context, file *model.ConfigFile) error {
	config, configErr := json.Marshal(file.Config)
	origin, originErr := json.Marshal(file.Origin)
	var storedConfig, storedOrigin string
	err := errors.Join(configErr, originErr,
		s.conn.QueryRow(ctx, "SELECT argMax(config, stored), argMax(origin, stored) FROM configs").Scan(&storedConfig, &storedOrigin))
	if err != nil || storedConfig == string(config) && storedOrigin == string(origin) {
		return err
	}
	return s.insert(ctx, "configs", cell("config", string(config)), cell("origin", string(origin)))
}

// ConfigVersions lists the stored configurations, oldest first. A file whose keys have only moved is no new version.
func (s *Store) ConfigVersions(ctx context.Context) (versions []model.ConfigVersion, err error) {
	var (
		stored                 int64
		config, origin, before string
	)
	err = s.eachRow(ctx, []any{&stored, &config, &origin}, func() error {
		if config != before {
			versions, before = append(versions, model.ConfigVersion{Number: len(versions) + 1, Stored: model.Micros(stored)}), config
		}
		var file model.ConfigFile
		err := errors.Join(json.Unmarshal([]byte(config), &file.Config), json.Unmarshal([]byte(cmp.Or(origin, "{}")), &file.Origin))
		versions[len(versions)-1].ConfigFile = file
		return err
	}, "SELECT toUnixTimestamp64Micro(stored), config, origin FROM configs WHERE config != '' ORDER BY stored")
	if err != nil {
		return nil, fmt.Errorf("read the stored configurations: %w", err)
	}
	return versions, nil
}
