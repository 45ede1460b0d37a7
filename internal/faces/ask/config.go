package ask

import (
	"context"
	"encoding/json"
	"io"
	"reflect"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/faces/view"
	"github.com/kubetoll/kubetoll/internal/ground/config"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Config asks for a stored configuration.
type Config struct {
	// Version is zero for the newest.
	Version int
}

func (q *Config) Declare(f *Flags) {
	f.IntVar(&q.Version, "version", 0, "the stored one of this `number` (default: the newest)")
}

func (q *Config) Check() error { return nil }

func (q *Config) Answer(ctx context.Context, source access.Source, _ *model.Config) (model.Config, error) {
	if source.Setup == nil {
		return model.Config{}, access.ErrAdminOnly
	}
	version, err := source.Setup.Config(ctx, q.Version)
	return version.Config, err
}

func (q *Config) Formats() []Format[model.Config] {
	return []Format[model.Config]{
		{"yaml", YAMLType, func(w io.Writer, c *model.Config) error { return config.Write(w, c, "yaml") }},
		asJSON(func(w io.Writer, c *model.Config) error {
			// Its keys are those of `config schema`.
			if shape, probing := w.(*view.Shape); probing {
				shape.Type = reflect.TypeFor[map[string]json.RawMessage]()
				return nil
			}
			return config.Write(w, c, "json")
		}),
	}
}

// ConfigHistory asks which keys each stored configuration changed.
type ConfigHistory struct{ flagless }

func (q *ConfigHistory) Answer(ctx context.Context, source access.Source, _ *model.Config) ([]model.ConfigVersion, error) {
	if source.Setup == nil {
		return nil, access.ErrAdminOnly
	}
	return source.Setup.ConfigHistory(ctx)
}

func (q *ConfigHistory) Formats() []Format[[]model.ConfigVersion] {
	return onlyJSON(view.ConfigHistoryJSON)
}
