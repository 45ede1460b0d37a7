package config

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// checkSources refuses a source, or a managed cluster, that is named twice.
func (d *decoder) checkSources(config *model.Config) {
	for i, source := range config.Sources {
		if first := slices.IndexFunc(config.Sources, func(s model.Source) bool { return s.Name() == source.Name() }); first < i {
			d.fail(fmt.Sprintf("sources[%d]", i), "it repeats sources[%d]", first)
		}
	}
	named := map[model.Origin]string{}
	for _, name := range slices.Sorted(maps.Keys(config.Clusters)) {
		id, key := config.Clusters[name].ResourceID, join("clusters", name)+".resource_id"
		if id == "" {
			continue
		}
		origin, err := model.ParseOrigin(id)
		switch {
		case err != nil:
			d.failIf(key, err)
		case model.CheckClusterName(name) != nil:
			d.fail(key, "it belongs under one cluster's name")
		case named[origin] != "":
			d.fail(key, "it is that of %s too", named[origin])
		}
		named[origin] = name
	}
}
