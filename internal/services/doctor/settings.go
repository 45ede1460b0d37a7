package doctor

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/ground/config"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Warnings judges the settings in force against the data and against those stored. They are the file's, or the stored ones if it is nil.
func (s Store) Warnings(ctx context.Context, file *model.ConfigFile) (model.ConfigWarnings, error) {
	versions, err := s.Config.History(ctx)
	if err != nil {
		return model.ConfigWarnings{}, err
	}
	if len(versions) == 0 && file == nil {
		return model.ConfigWarnings{}, nil
	}
	if file == nil {
		file = &versions[len(versions)-1].ConfigFile
	}
	// What a stored file dropped was said when it was stored. An empty one is a mistake for as long as it is in force.
	if last := len(versions) - 1; last >= 0 && reflect.ValueOf(versions[last].Config).IsZero() {
		versions = versions[:last]
	}
	var lost []model.KeyError
	if last := len(versions) - 1; last >= 0 {
		lost = config.Losses(&versions[last], &file.Config)
	}
	unmatched, err := s.Diagnose.Unmatched(ctx)
	return model.ConfigWarnings{Origin: file.Origin, Problems: slices.Concat(lost, config.Warnings(&file.Config), unmatched)}, err
}

func checkSettings(ctx context.Context, s Store, file *model.ConfigFile) []model.Check {
	warnings, err := s.Warnings(ctx, file)
	switch {
	case err != nil:
		return []model.Check{failedCheck("settings", err, "Check the store.")}
	case len(warnings.Problems) == 0:
		return nil
	}
	return []model.Check{warnedCheck("settings", strings.Join(warnings.Lines(), "\n"), "Correct or remove them, and store the file with kubetoll recompute --config.")}
}
