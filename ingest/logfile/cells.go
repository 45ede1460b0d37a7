package logfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/ingest/internal/jsonscan"
)

var (
	errNoUser  = errors.New("is missing, so nobody could be charged")
	errRounded = errors.New("was rounded by a spreadsheet: import the export as it was downloaded")

	// plainNumber matches 200, 200.0, 200,00 and 2.00E+02, and groupedNumber 1,793,700,001,123.
	plainNumber   = regexp.MustCompile(`^\d{1,30}([.,]\d{1,30})?([eE][-+]?\d\d?)?$`)
	groupedNumber = regexp.MustCompile(`^\d{1,3}([,.' \x{a0}\x{202f}]\d{3}){2,6}$`)
	// roundedNumber is how a spreadsheet saves a long run of digits, or a name like 12e45.
	roundedNumber = regexp.MustCompile(`^\d([.,]\d+)?[eE]\+\d+$`)
	// formattedDigits is a run of digits that was given groups or a fraction: 1,234,567 or 1234.00.
	formattedDigits = regexp.MustCompile(`^(\d+)[.,]00?$|^(\d{1,3}(?:[,' \x{a0}\x{202f}]\d{3})+)(?:[.,]00?)?$`)
)

// cell returns a value as one text. Elasticsearch's `fields` puts each in a list.
func cell(value []byte) string {
	text := embedded(value)
	if c := (jsonscan.Cursor{Data: text}); hasPrefix(text, "[") && c.Array() {
		if only := c.Skip(); !c.NextElement() && c.Err == nil && c.At == len(text) {
			text = embedded(only)
		}
	}
	return string(text)
}

func digitsOf(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r < '0' || r > '9' }), "")
}

// numberOf reads a number as programs and spreadsheets write it.
func numberOf(text string) (number decimal.Decimal, ok bool) {
	if groupedNumber.MatchString(text) {
		text = digitsOf(text)
	}
	if !plainNumber.MatchString(text) {
		return number, false
	}
	number, err := decimal.NewFromString(strings.Replace(text, ",", ".", 1))
	return number, err == nil
}

// cellReader reads a row's values by their paths, and keeps the first that is unfit. No error quotes a value.
type cellReader struct {
	row record
	err error
}

func (c *cellReader) fail(path string, problem error) {
	if c.err == nil {
		c.err = fmt.Errorf("the field %s %w", path, problem)
	}
}

func (c *cellReader) text(paths ...string) string {
	value := c.row.at(paths...)
	// The JSON in a cell has been through no decoder.
	if len(value) > 0 && value[0] != '"' && !json.Valid(value) {
		c.fail(paths[0], errors.New("stands in broken JSON"))
	}
	return cell(value)
}

// name is for a text that tells one thing from another, and so must be as it was logged.
func (c *cellReader) name(paths ...string) string {
	text := c.text(paths...)
	if roundedNumber.MatchString(text) {
		c.fail(paths[0], errRounded)
	}
	if m := formattedDigits.FindStringSubmatch(text); m != nil {
		return digitsOf(m[1] + m[2])
	}
	return text
}

// code reads a status. A missing one is zero.
func (c *cellReader) code(path string) int {
	text := c.text(path)
	if text == "" || strings.EqualFold(text, "NaN") {
		return 0
	}
	number, ok := numberOf(text)
	if !ok || !number.IsInteger() || number.GreaterThan(decimal.NewFromInt(math.MaxUint16)) {
		c.fail(path, errors.New("is not a whole number"))
		return 0
	}
	return int(number.IntPart())
}

func (c *cellReader) flag(path string) bool {
	text := strings.ToLower(c.text(path))
	switch text {
	case "true", "t", "yes":
		return true
	case "false", "f", "no", "", "nan":
		return false
	}
	number, ok := numberOf(text)
	if !ok {
		c.fail(path, errors.New("is neither true nor false"))
	}
	return !number.IsZero()
}

// time reads the first of the paths that has a value. If none has, it gives the zero stamp.
func (c *cellReader) time(paths ...string) (t stamp) {
	for _, path := range paths {
		if c.row.at(path+"LocalTime") != nil {
			c.fail(path, errors.New("is in an unknown time zone; set the portal's display time to UTC and export again"))
		}
		if text := c.text(path, path+"UTC"); text != "" {
			t, err := parseTime(text)
			if err != nil {
				t = stamp{unread: text}
				c.fail(path, err)
			}
			return t
		}
	}
	return t
}

// list returns the JSON array at a path. It may be one already, be joined into a text, or be spread over numbered fields.
func (c *cellReader) list(path string) []byte {
	if whole := c.row.at(path); whole != nil {
		return listOf(whole)
	}
	var items []string
	for _, f := range c.row.under(path) {
		if len(bytes.Trim(f.key, "0123456789]")) == 0 {
			items = append(items, cell(f.value))
		}
	}
	return arrayOf(items)
}

func listOf(value []byte) []byte {
	text := embedded(value)
	if c := (jsonscan.Cursor{Data: text}); hasPrefix(text, "[") && startsJSON(text) && len(c.Skip()) == len(text) {
		return text
	}
	joined, separator := strings.Trim(string(text), "[]{}"), ","
	if strings.Contains(joined, "\n") {
		separator = "\n"
	} else if strings.Contains(joined, "=") {
		separator = ", " // A directory's names have commas of their own.
	}
	items := strings.Split(joined, separator)
	for i := range items {
		items[i] = strings.Trim(items[i], " \r'\"")
	}
	return arrayOf(items)
}

func arrayOf(items []string) []byte {
	if len(items) == 0 {
		return nil
	}
	var array []byte
	for _, item := range items {
		array = jsonscan.AppendQuoted(append(array, ','), []byte(item))
	}
	array[0] = '['
	return append(array, ']')
}

// labels returns the map at a path as a JSON object, with each value passed through convert.
func (c *cellReader) labels(path string, convert func(value []byte) []byte) []byte {
	var object builder
	for _, f := range c.row.under(path) {
		key := strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(string(textOf(f.key)), "{}"), ".0"), "[0]")
		if strings.Contains(key, "_io/") {
			key = strings.ReplaceAll(key, "/", "_") // Filebeat replaces only the dots.
		}
		object.set(key, convert(f.value))
	}
	return object.objectIfAny()
}

// annotation restores a text that a spreadsheet took for a boolean.
func annotation(value []byte) []byte {
	text := cell(value)
	if strings.EqualFold(text, "true") {
		text = "true"
	}
	return jsonscan.AppendQuoted(nil, []byte(text))
}
