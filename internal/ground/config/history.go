package config

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// History lists the configurations that were stored, oldest first, each with what it changed.
func (f *InForce) History(ctx context.Context) ([]model.ConfigVersion, error) {
	versions, err := f.store.ConfigVersions(ctx)
	for i, before := 0, new(model.Config); i < len(versions); i++ {
		versions[i].Changes, before = changes(before, &versions[i].Config), &versions[i].Config
	}
	return versions, err
}

// Version returns the stored configuration of a number, or the newest for zero. Without any it is the empty one.
func (f *InForce) Version(ctx context.Context, number int) (model.ConfigVersion, error) {
	versions, err := f.store.ConfigVersions(ctx)
	switch {
	case err != nil, number == 0 && len(versions) == 0:
		return model.ConfigVersion{}, err
	case number == 0:
		return versions[len(versions)-1], nil
	case number < 0 || number > len(versions):
		return model.ConfigVersion{}, model.Mistakef("there is no version %d: `kubetoll config history` lists the %d stored", number, len(versions))
	}
	return versions[number-1], nil
}

// Store makes a file's settings the stored ones. It says whether they differ from those, and warns of what is lost.
func (f *InForce) Store(ctx context.Context, file *model.ConfigFile) (changed bool, lost []model.KeyError, err error) {
	stored, err := f.Version(ctx, 0)
	if err != nil {
		return false, nil, err
	}
	found := changes(&stored.Config, &file.Config)
	return len(found.Added)+len(found.Changed)+len(found.Removed) > 0, Losses(&stored, &file.Config), f.store.SaveConfigFile(ctx, file)
}

// Losses warns if settings lack a bill, rates or a whole section of the version that they replace, as a file does that was cut
// short or was meant to add to the stored one.
func Losses(replaced *model.ConfigVersion, next *model.Config) []model.KeyError {
	sections := keysAndValues(next, 1)
	var lost []string
	for _, key := range changes(&replaced.Config, next).Removed {
		section, _, _ := strings.Cut(key, ".")
		if strings.HasSuffix(key, ".bill") || strings.HasSuffix(key, ".rates") {
			lost = append(lost, key)
		} else if sections[section] == "" && !slices.Contains(lost, section) {
			lost = append(lost, section)
		}
	}
	if len(lost) == 0 {
		return nil
	}
	const most = 8
	if len(lost) > most {
		lost = append(lost[:most], fmt.Sprintf("and %d more", len(lost)-most))
	}
	problem := "the file replaces the whole stored configuration, and lacks its "
	if len(sections) == 0 {
		problem = "the file is empty, and replaces the whole stored configuration with its "
	}
	return []model.KeyError{{Problem: fmt.Sprintf("%s%s. `kubetoll config show --version %d` prints that one", problem, strings.Join(lost, ", "), replaced.Number)}}
}

// IfEmpty is the part of Losses that needs no store.
func IfEmpty(next *model.Config) []model.KeyError {
	if len(keysAndValues(next, 1)) > 0 {
		return nil
	}
	return []model.KeyError{{Problem: "the file is empty, and storing it would replace the whole stored configuration"}}
}

func changes(before, after *model.Config) (found model.ConfigChanges) {
	const depth = 3 // As in clusters.prod.bill.
	was, is := keysAndValues(before, depth), keysAndValues(after, depth)
	for _, key := range slices.Sorted(maps.Keys(is)) {
		if was[key] == "" {
			found.Added = append(found.Added, key)
		} else if was[key] != is[key] {
			found.Changed = append(found.Changed, key)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(was)) {
		if is[key] == "" {
			found.Removed = append(found.Removed, key)
		}
	}
	return found
}

// keysAndValues gives the JSON of each key down to a depth.
func keysAndValues(config *model.Config, depth int) map[string]string {
	values := map[string]string{}
	var add func(key string, value json.RawMessage, depth int)
	add = func(key string, value json.RawMessage, depth int) {
		var members map[string]json.RawMessage
		if key != "" && (depth == 0 || string(value) == "{}") || json.Unmarshal(value, &members) != nil {
			values[key] = string(value)
		}
		for name, member := range members {
			add(join(key, name), member, depth-1)
		}
	}
	whole, _ := json.Marshal(config) // It holds only text and finite numbers.
	add("", whole, depth)
	return values
}
