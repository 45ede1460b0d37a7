package config

import (
	"io"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

// schema is the part of JSON Schema that editors need. It accepts all that Load does, which also checks the values.
type schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Type        []string           `json:"type"`
	Enum        []string           `json:"enum,omitempty"`
	Examples    []string           `json:"examples,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	// Others is false, or the schema of a map's values.
	Others any `json:"additionalProperties,omitempty"`
}

// WriteSchema prints the file's JSON Schema. It follows from the types, as the decoder does.
func WriteSchema(w io.Writer) error {
	root := schemaOf(reflect.TypeFor[model.Config]())
	root.Dialect, root.Title = "http://json-schema.org/draft-07/schema#", "kubetoll configuration"
	root.Properties["shared"].Items.Examples = presetEntries(SharedPresets(), everyOperator)
	root.Properties["proxies"].Items.Examples = presetEntries(ProxyPresets())
	root.describe("", descriptions())
	return writeJSON(w, root)
}

func presetEntries(presets Presets, names ...string) []string {
	names = append(names, slices.Sorted(maps.Keys(presets))...)
	for i := range names {
		names[i] = presetPrefix + names[i]
	}
	return names
}

func schemaOf(t reflect.Type) *schema {
	switch {
	case t.Kind() == reflect.Pointer:
		return schemaOf(t.Elem())
	case !isSection(t):
		return scalarSchema(t)
	case t.Kind() == reflect.Slice:
		return &schema{Type: []string{"array", "null"}, Items: schemaOf(t.Elem())}
	}
	section := &schema{Type: []string{"object", "null"}, Properties: map[string]*schema{}, Others: false}
	if t.Kind() == reflect.Struct {
		_, fields := keysOf(t)
		for name, field := range fields {
			if section.Properties[name] = schemaOf(field.Type); field.Tag.Get("config") == "list" {
				section.Properties[name] = &schema{Type: []string{"string", "array"}, Items: schemaOf(field.Type)}
			}
		}
		return section
	}
	for _, name := range choicesOf(t.Key()) {
		section.Properties[name] = schemaOf(t.Elem())
	}
	if len(section.Properties) == 0 {
		section.Others = schemaOf(t.Elem())
	}
	return section
}

// scalarSchema is wide, since values are read from their text: a cost centre needs no quotes, and a number may have them.
func scalarSchema(t reflect.Type) *schema {
	switch choices := choicesOf(t); {
	case choices != nil:
		return &schema{Type: []string{"string"}, Enum: choices}
	case t == reflect.TypeFor[time.Duration]():
		return &schema{Type: []string{"string", "integer"}, Examples: []string{"15s", "1h30m"}}
	case t.Kind() == reflect.Bool:
		return &schema{Type: []string{"boolean", "string"}}
	case t.Kind() == reflect.String:
		return &schema{Type: []string{"string", "number", "boolean"}}
	}
	return &schema{Type: []string{"number", "string"}}
}

// choicesOf lists the values of a type that has few.
func choicesOf(t reflect.Type) []string {
	switch reflect.Zero(t).Interface().(type) {
	case model.Driver:
		drivers := model.Drivers()
		return texts(drivers[:]...)
	case model.ExportFormat:
		return texts(model.ExportFormats()...)
	case model.Method:
		return texts(model.MeasuredMethod, model.FixedMethod)
	case model.PlatformPolicy:
		return texts(model.KeepPlatform, model.SpreadPlatform, model.EvenPlatform)
	}
	return nil
}

func texts[T ~string](values ...T) (all []string) {
	for _, value := range values {
		all = append(all, string(value))
	}
	return all
}
