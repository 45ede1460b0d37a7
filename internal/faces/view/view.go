// Package view holds the JSON and CSV contracts. Each function writes one answer, byte for byte as the
// command line prints it. Fields may be added, and never renamed or taken away.
package view

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"reflect"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

func writeJSON(w io.Writer, value any) error {
	if shape, probing := w.(*Shape); probing {
		shape.Type = reflect.TypeOf(value)
		return nil
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// writeRows writes an answer that is only a list.
func writeRows[Row any](w io.Writer, rows []Row) error {
	return writeJSON(w, struct {
		Rows []Row `json:"rows"`
	}{rows})
}

// listOf converts each element. Its result is never nil, so JSON shows an empty list.
func listOf[From, To any](elements []From, convert func(From) To) []To {
	list := make([]To, len(elements))
	for i, element := range elements {
		list[i] = convert(element)
	}
	return list
}

func isUnprintable(c rune) bool { return !unicode.IsGraphic(c) }

// jsonString quotes a text. Unlike encoding/json, it also escapes the controls beyond ASCII that a terminal acts on.
func jsonString(value string) string {
	quoted := append(make([]byte, 0, len(value)+2), '"')
	for _, c := range value {
		switch {
		case c == '"' || c == '\\':
			quoted = append(quoted, '\\', byte(c))
		case isUnprintable(c):
			for _, unit := range utf16.AppendRune(nil, c) {
				quoted = fmt.Appendf(quoted, `\u%04x`, unit)
			}
		default:
			quoted = utf8.AppendRune(quoted, c)
		}
	}
	return string(append(quoted, '"'))
}

func sixPlaces(number float64) float64 { return math.Round(number*1e6) / 1e6 }
