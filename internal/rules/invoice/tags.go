package invoice

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// tags are by their bare keys, since AWS rewrites those: user:Cost-Centre is also user_cost_centre.
type tags map[string]string

// tag returns a row's value for a bare key.
func (r *row) tag(key string) (string, error) {
	for _, column := range r.tagColumns {
		if column.key == key || strings.TrimPrefix(column.key, "user") == key {
			return strings.TrimSpace(r.cells[column.at]), nil
		}
	}
	text := r.text(tagsField)
	if r.has(tagKeysField) && r.has(tagValuesField) {
		text = listSeparator + r.cells[r.at[tagKeysField][0]] + "\x00" + r.cells[r.at[tagValuesField][0]]
	}
	set, known := r.tagSets[text]
	if !known {
		text = strings.Clone(text)
		var err error
		if set, err = parseTags(text); err != nil {
			return "", r.blame(tagsField, err)
		}
		r.tagSets.put(text, set)
	}
	return set[key], nil
}

// parseTags reads a JSON object, which Azure may write without its braces, Google's list of keys and values,
// or two repeated columns.
func parseTags(text string) (tags, error) {
	set := tags{}
	add := func(key, value string) {
		key = bare(key)
		set[key] = value
		// AWS says whose tag it is.
		set[strings.TrimPrefix(strings.TrimPrefix(key, "resourcetags"), "user")] = value
	}
	var err error
	switch {
	case text == "":
	case strings.HasPrefix(text, listSeparator):
		keys, joined, _ := strings.Cut(text[1:], "\x00")
		values := strings.Split(joined, listSeparator)
		for i, key := range strings.Split(keys, listSeparator) {
			if i < len(values) {
				add(key, values[i])
			}
		}
	case text[0] == '[':
		var list []struct{ Key, Value string }
		err = json.Unmarshal([]byte(text), &list)
		for _, pair := range list {
			add(pair.Key, pair.Value)
		}
	default:
		if text[0] != '{' {
			text = "{" + text + "}"
		}
		var object map[string]any
		err = json.Unmarshal([]byte(text), &object)
		for key, value := range object {
			add(key, fmt.Sprint(value))
		}
	}
	if err != nil {
		return nil, errors.New("holds no JSON of keys and values")
	}
	return set, nil
}
