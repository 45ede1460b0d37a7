package config

import (
	"encoding"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Write prints settings as a file that Load reads back the same, in "yaml" or "json".
// The stored JSON would not do: it holds durations in nanoseconds, and more than the file's keys.
func Write(w io.Writer, config *model.Config, format string) error {
	root := encode(reflect.ValueOf(config))
	if format == "json" {
		var plain any
		if err := root.Decode(&plain); err != nil {
			return err
		}
		return writeJSON(w, plain)
	}
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	if err := encoder.Encode(root); err != nil {
		return err
	}
	return encoder.Close()
}

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// isSection tells what holds keys or items from a single value.
func isSection(t reflect.Type) bool {
	return !reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) &&
		(t.Kind() == reflect.Struct || t.Kind() == reflect.Map || t.Kind() == reflect.Slice)
}

func encode(value reflect.Value) *yaml.Node {
	value = reflect.Indirect(value)
	node := &yaml.Node{Kind: yaml.MappingNode}
	switch {
	case !isSection(value.Type()):
		node.Kind, node.Value = yaml.ScalarNode, fmt.Sprint(value.Interface())
		if value.Kind() == reflect.String || value.Kind() == reflect.Struct {
			node.Tag = "!!str"
		}
	case value.Kind() == reflect.Slice:
		node.Kind = yaml.SequenceNode
		for i := range value.Len() {
			node.Content = append(node.Content, encode(value.Index(i)))
		}
	case value.Kind() == reflect.Map:
		keys := value.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		for _, key := range keys {
			node.Content = append(node.Content, encode(key), encode(value.MapIndex(key)))
		}
	default:
		names, fields := keysOf(value.Type())
		for _, name := range names {
			if field := value.FieldByIndex(fields[name].Index); !field.IsZero() {
				node.Content = append(node.Content, encode(reflect.ValueOf(name)), encode(field))
			}
		}
	}
	return node
}
