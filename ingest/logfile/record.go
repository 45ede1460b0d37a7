package logfile

import (
	"bytes"
	"strings"

	"github.com/kubetoll/kubetoll/ingest/internal/jsonscan"
)

// maxFields bounds the members of a record that are looked at.
const maxFields = 1024

// field is a member of a JSON object. Both parts are JSON text, the key without its quotes.
type field struct{ key, value []byte }

// record is an object's members.
type record []field

// scanRecord appends the members of the object that text starts with. If the object is cut short,
// the last value is the rest of text.
func scanRecord(text []byte, into record) (fields record, size int, err error) {
	c := jsonscan.Cursor{Data: text}
	for more := c.Object(); more; more = c.NextMember() {
		key := c.Key()
		c.Peek()
		start := c.At
		if c.Skip(); c.At > start && len(into) < maxFields {
			into = append(into, field{key, text[start:c.At]})
		}
	}
	return into, c.At, c.Err
}

// is compares the field's name without regard to case, since SDKs and tables capitalise names.
func (f field) is(name string) bool {
	return len(f.key) == len(name) && strings.EqualFold(string(f.key), name)
}

func (f field) isAny(names ...string) bool {
	for _, name := range names {
		if f.is(name) {
			return true
		}
	}
	return false
}

// get returns the value of the first of names that is there and not empty, or nil.
func (r record) get(names ...string) []byte {
	for _, name := range names {
		for _, f := range r {
			if f.is(name) && string(f.value) != "null" && string(f.value) != `""` {
				return f.value
			}
		}
	}
	return nil
}

// size is the record's length without spaces.
func (r record) size() int {
	size := len("}")
	for _, f := range r {
		size += len(`,"":`) + len(f.key) + jsonscan.CompactLen(f.value)
	}
	return size
}

func (r record) has(names ...string) bool { return r.get(names...) != nil }

// recordOf returns the members of an object, or of one that a string holds. Any other value has none.
func recordOf(value []byte) record {
	if value = embedded(value); len(value) == 0 || value[0] != '{' {
		return nil
	}
	fields, _, _ := scanRecord(value, nil)
	return fields
}

// embedded returns the JSON that a string holds, and any other value as it is.
func embedded(value []byte) []byte {
	if len(value) > 0 && value[0] == '"' {
		return bytes.TrimSpace(textOf(value))
	}
	return value
}

// textOf decodes a string, and returns any other value as it is.
func textOf(value []byte) []byte {
	var scratch []byte
	return jsonscan.Unescape(&scratch, unquote(value))
}

// unquote strips a string's quotes, of which one that was cut short has only the first.
func unquote(value []byte) []byte {
	if len(value) == 0 || value[0] != '"' {
		return value
	}
	c := jsonscan.Cursor{Data: value}
	if text := c.Text(); c.Err == nil {
		return text
	}
	return value[1:]
}

// isEvent reports whether the record is meant as an audit event, however malformed.
func (r record) isEvent() bool {
	var own, common int
	for _, f := range r {
		switch string(f.key) {
		case "auditID", "stage", "requestReceivedTimestamp":
			own++
		case "requestURI", "verb":
			common++
		case "kind":
			if string(f.value) == `"Event"` {
				common++
			}
		case "apiVersion":
			if hasPrefix(f.value, `"audit.k8s.io`) && string(r.get("kind")) == `"Event"` {
				own++
			}
		}
	}
	return own > 0 && own+common > 1
}

// builder writes a JSON object.
type builder struct{ text []byte }

// set adds a member whose value is JSON, unless that is empty.
func (b *builder) set(key string, value []byte) *builder {
	if len(value) == 0 {
		return b
	}
	if len(b.text) == 0 {
		b.text = append(b.text, '{')
	} else {
		b.text = append(b.text, ',')
	}
	b.text = append(append(jsonscan.AppendQuoted(b.text, []byte(key)), ':'), value...)
	return b
}

// setText adds a member whose value is a string, unless that is empty.
func (b *builder) setText(key, text string) *builder {
	if text == "" {
		return b
	}
	return b.set(key, jsonscan.AppendQuoted(nil, []byte(text)))
}

// setObject adds a member whose value is an object or an array, which may stand in a string.
// Anything else, such as a table's note that a body was too large, is left out.
func (b *builder) setObject(key string, value []byte) *builder {
	value = embedded(value)
	if c := (jsonscan.Cursor{Data: value}); startsJSON(value) && len(c.Skip()) == len(value) {
		return b.set(key, value)
	}
	return b
}

// objectIfAny is object, or nil if that has no member.
func (b *builder) objectIfAny() []byte {
	if len(b.text) == 0 {
		return nil
	}
	return b.object()
}

func (b *builder) object() []byte {
	if len(b.text) == 0 {
		return []byte("{}")
	}
	return append(b.text, '}')
}
