package dumps

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/gobuffalo/flect"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	namespaceKind  = "Namespace"
	definitionKind = "CustomResourceDefinition"
)

// Dump is the objects of some files that were taken together. The zero Dump is empty.
type Dump struct{ objects []object }

// Inventory counts each object once, however many files hold it. It has no time.
func (d *Dump) Inventory() (inventory model.Inventory) {
	type place struct {
		kind      schema.GroupKind
		namespace string
	}
	sizes, labels, plurals := map[place]map[string]int{}, map[string]map[string]string{}, map[schema.GroupKind]string{}
	namespaces := map[schema.GroupKind]int{}
	showsManagedFields := map[schema.GroupKind]bool{}
	for _, o := range d.objects {
		kind := o.groupKind()
		showsManagedFields[kind] = showsManagedFields[kind] || bool(o.Metadata.ManagedFields)
	}
	for _, o := range d.objects {
		at := place{o.groupKind(), o.Metadata.Namespace}
		switch {
		case strings.HasSuffix(at.kind.Group, "metrics.k8s.io"), at.kind == schema.GroupKind{Kind: "ComponentStatus"}:
			continue // These are computed, and not stored.
		case at.kind == schema.GroupKind{Kind: namespaceKind}:
			labels[o.Metadata.Name] = o.labels
		case o.Kind == definitionKind && o.defines != nil:
			plurals[schema.GroupKind{Group: o.defines.Group, Kind: o.defines.Names.Kind}] = o.defines.Names.Plural
		}
		if sizes[at] == nil {
			sizes[at] = map[string]int{}
			namespaces[at.kind]++
		}
		sizes[at][o.Metadata.Name] = o.servedBytes(showsManagedFields[at.kind])
	}
	for at, byName := range sizes {
		count := model.ObjectCount{
			Group: at.kind.Group, Resource: cmp.Or(plurals[at.kind], pluralOf(at.kind.Kind)), Namespace: at.namespace, Objects: int64(len(byName)),
			// A dump does not say whether it was of one namespace, or of one object.
			Partial: namespaces[at.kind] == 1 && (at.namespace != "" || len(byName) == 1),
		}
		for _, size := range byName {
			count.MeanBytes += int64(size)
		}
		count.MeanBytes /= count.Objects
		inventory.Counts = append(inventory.Counts, count)
	}
	slices.SortFunc(inventory.Counts, model.CompareObjectCounts)
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		inventory.Namespaces = append(inventory.Namespaces, model.NamespaceLabels{Name: name, Labels: labels[name]})
	}
	return inventory
}

func (o *object) groupKind() schema.GroupKind {
	kind := schema.FromAPIVersionAndKind(o.APIVersion, o.Kind).GroupKind()
	if kind.Group == "events.k8s.io" { // Both APIs serve the same objects.
		kind.Group = ""
	}
	return kind
}

// servedBytes allows for the managedFields that kubectl hides unless asked. They repeat an object's structure.
func (o *object) servedBytes(showsManagedFields bool) int {
	const leastBytes, mostBytes = 200, 6000
	switch {
	case showsManagedFields, o.Metadata.UID == "": // With no UID it was never served.
		return o.bytes
	case o.APIVersion == "v1" && (o.Kind == "Secret" || o.Kind == "ConfigMap"), o.Kind == definitionKind:
		return o.bytes + leastBytes
	}
	return o.bytes + leastBytes + min(o.bytes*2/3, mostBytes)
}

// pluralOf guesses a resource's name as kubebuilder does when it writes a definition.
func pluralOf(kind string) string { return flect.Pluralize(strings.ToLower(kind)) }
