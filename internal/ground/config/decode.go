package config

import (
	"encoding"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"
	"go.yaml.in/yaml/v3"

	"github.com/kubetoll/kubetoll/internal/ground/yamltext"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	maxProblems = 10
	// maxValues stops aliases that refer to themselves, or that multiply a small file into a huge one.
	maxValues     = 1_000_000
	maxMergeDepth = 20
)

// decoder fills a value from YAML nodes. The library's own decoding would not name the key of a bad value,
// and would pass amounts through float64.
type decoder struct {
	file, folder string
	// lines holds the line of each key that was read, for the checks that follow.
	lines  map[string]int
	values int
	// units holds the code or sign that stood beside an amount, by its key.
	units    map[string]string
	problems []error
}

// fail records a problem with a key such as "owners.rules[2].team".
func (d *decoder) fail(key, format string, args ...any) {
	if len(d.problems) == maxProblems {
		return
	}
	d.problems = append(d.problems, errors.New(d.origin().Describe(model.KeyError{Key: key, Problem: fmt.Sprintf(format, args...)})))
}

func (d *decoder) origin() model.ConfigOrigin {
	return model.ConfigOrigin{File: d.file, Lines: d.lines}
}

func (d *decoder) failIf(key string, err error) {
	if err != nil {
		d.fail(key, "%v", err)
	}
}

func (d *decoder) withinLimit(key string) bool {
	if d.values++; d.values == maxValues {
		d.fail(key, "the file expands to more than %d values", maxValues)
	}
	return d.values < maxValues
}

func join(parent, key string) string {
	if quoted := fmt.Sprintf("%.100q", key); key == "" || quoted[1:len(quoted)-1] != key {
		key = quoted
	}
	if parent == "" {
		return key
	}
	return parent + "." + key
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func (d *decoder) decode(node *yaml.Node, target reflect.Value, key string) {
	if !d.withinLimit(key) {
		return
	}
	if d.lines[key] == 0 {
		d.lines[key] = node.Line
	}
	node = resolve(node)
	kind, isSection := target.Kind(), isSection(target.Type())
	switch {
	case kind == reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		d.decode(node, target.Elem(), key)
	case !isSection && node.Kind != yaml.ScalarNode:
		d.fail(key, "expected a single value")
	case !isSection && yamltext.IsNull(node):
		d.fail(key, "the value is missing: give one, or remove the key")
	case target.Type() == reflect.TypeFor[decimal.Decimal]():
		d.decodeAmount(node.Value, target, key)
	case !isSection:
		d.failIf(key, setScalar(target, node.Value))
	case yamltext.IsNull(node):
	case kind == reflect.Slice:
		d.decodeList(node, target, key)
	case node.Kind != yaml.MappingNode:
		d.fail(key, "expected keys and values, such as `name: value`")
	case kind == reflect.Map:
		d.decodeMap(node, target, key)
	default:
		d.decodeStruct(node, target, key)
	}
}

func (d *decoder) decodeAmount(text string, target reflect.Value, key string) {
	amount, err := model.ParseAmount(text)
	if d.failIf(key, err); amount.IsNegative() {
		d.fail(key, "%s is negative", text)
	}
	target.Set(reflect.ValueOf(amount.Decimal))
	d.units[key] = amount.Unit
}

// decodeWords reads a list, or the same as one text, into a string that has commas between.
func (d *decoder) decodeWords(node *yaml.Node, target reflect.Value, key string) {
	var words []string
	if resolve(node).Kind == yaml.SequenceNode {
		d.decode(node, reflect.ValueOf(&words).Elem(), key)
		target.SetString(strings.Join(words, ","))
	} else {
		d.decode(node, target, key)
	}
	words = strings.Split(target.String(), ",")
	for i := range words {
		words[i] = strings.TrimSpace(words[i])
	}
	target.SetString(strings.Join(words, ","))
}

func (d *decoder) decodeList(node *yaml.Node, target reflect.Value, key string) {
	if node.Kind != yaml.SequenceNode {
		d.fail(key, "expected a list, such as [a, b]")
		return
	}
	for i, item := range node.Content {
		target.Set(reflect.Append(target, reflect.Zero(target.Type().Elem())))
		d.decode(item, target.Index(i), fmt.Sprintf("%s[%d]", key, i))
	}
}

func (d *decoder) decodeMap(node *yaml.Node, target reflect.Value, key string) {
	for _, entry := range d.entries(node, key, 0) {
		name, value := reflect.New(target.Type().Key()).Elem(), reflect.New(target.Type().Elem()).Elem()
		at := join(key, entry.name)
		d.lines[at] = entry.line
		if err := setScalar(name, entry.name); err != nil {
			d.failIf(at, err)
		} else if target.MapIndex(name).IsValid() {
			d.fail(at, "%s is already set, in another spelling", name)
		}
		d.decode(entry.value, value, at)
		if target.IsNil() {
			target.Set(reflect.MakeMap(target.Type()))
		}
		target.SetMapIndex(name, value)
	}
}

func (d *decoder) decodeStruct(node *yaml.Node, target reflect.Value, key string) {
	before := len(d.problems)
	names, fields := keysOf(target.Type())
	for _, entry := range d.entries(node, key, 0) {
		at := join(key, entry.name)
		d.lines[at] = entry.line
		field, known := fields[entry.name]
		if !known {
			d.fail(at, "unknown key: the keys here are %s", strings.Join(names, ", "))
			continue
		}
		value := target.FieldByIndex(field.Index)
		if field.Tag.Get("config") == "list" {
			d.decodeWords(entry.value, value, at)
			continue
		}
		d.decode(entry.value, value, at)
		if field.Tag.Get("config") == "path" && value.String() != "" && !filepath.IsAbs(value.String()) {
			value.SetString(filepath.Join(d.folder, value.String()))
		}
	}
	if section, ok := target.Addr().Interface().(interface{ Check() error }); ok && len(d.problems) == before {
		err := section.Check()
		if blamed, ok := errors.AsType[*model.KeyError](err); ok {
			d.fail(join(key, blamed.Key), "%s", blamed.Problem)
		} else {
			d.failIf(key, err)
		}
	}
}

// keysOf lists a section's keys in their declared order, and the field of each.
func keysOf(section reflect.Type) ([]string, map[string]reflect.StructField) {
	var names []string
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(section) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" && field.Tag.Get("config") != "-" {
			names, fields[name] = append(names, name), field
		}
	}
	return names, fields
}

type entry struct {
	name  string
	line  int
	value *yaml.Node
}

// entries lists a mapping's own entries, then those that it merges in with "<<" and does not override.
func (d *decoder) entries(node *yaml.Node, key string, depth int) []entry {
	var own, merged []entry
	seen := map[string]int{}
	for i := 0; i+1 < len(node.Content) && d.withinLimit(key); i += 2 {
		name, value := resolve(node.Content[i]), node.Content[i+1]
		switch {
		case name.ShortTag() == "!!merge":
			merged = append(merged, d.mergedEntries(resolve(value), key, depth+1)...)
		case name.Kind != yaml.ScalarNode:
			d.fail(key, "line %d: a key must be plain text", name.Line)
		case seen[name.Value] != 0:
			d.lines[join(key, name.Value)] = name.Line
			d.fail(join(key, name.Value), "already set on line %d", seen[name.Value])
		default:
			seen[name.Value] = name.Line
			own = append(own, entry{name.Value, name.Line, value})
		}
	}
	for _, entry := range merged {
		if seen[entry.name] == 0 {
			seen[entry.name] = entry.line
			own = append(own, entry)
		}
	}
	return own
}

func (d *decoder) mergedEntries(source *yaml.Node, key string, depth int) []entry {
	var entries []entry
	switch {
	case !d.withinLimit(key):
	case depth > maxMergeDepth || source.Kind == yaml.ScalarNode:
		d.fail(key, "<< must refer to another mapping")
	case source.Kind == yaml.SequenceNode:
		for _, item := range source.Content {
			entries = append(entries, d.mergedEntries(resolve(item), key, depth+1)...)
		}
	default:
		entries = d.entries(source, key, depth)
	}
	return entries
}

// setScalar works from the text as written, so a cost centre 0410 or a namespace called no stays what it is.
func setScalar(target reflect.Value, text string) (err error) {
	text = strings.TrimSpace(text)
	switch value := target.Addr().Interface().(type) {
	case *model.Currency:
		*value, err = model.ParseCurrency(text)
	case *model.Month:
		*value, err = model.ParseMonth(text)
	case *model.Date:
		// Tools that rewrite YAML turn a date into its midnight.
		*value, err = model.ParseDate(strings.TrimSuffix(text, "T00:00:00Z"))
	case *model.Driver:
		*value, err = parseDriver(text)
	case *model.ExportFormat:
		*value, err = model.ParseExportFormat(text)
	case *time.Duration:
		if *value, err = time.ParseDuration(text); err != nil {
			err = fmt.Errorf("%.70q is not a duration, such as 15s or 1h30m", text)
		}
	case encoding.TextUnmarshaler:
		err = value.UnmarshalText([]byte(text))
	default:
		err = setPlain(target, text)
	}
	return err
}

func setPlain(target reflect.Value, text string) error {
	switch {
	case target.CanInt():
		number, err := strconv.ParseInt(strings.TrimSuffix(text, ".0"), 10, target.Type().Bits())
		if err != nil {
			return fmt.Errorf("%.70q is not a whole number", text)
		}
		target.SetInt(number)
	case target.CanFloat():
		number, err := model.ParseDecimal(text)
		if err != nil {
			return err
		}
		target.SetFloat(number.InexactFloat64())
	case target.Kind() == reflect.Bool:
		switch strings.ToLower(text) {
		case "true", "yes", "on":
			target.SetBool(true)
		case "false", "no", "off":
			target.SetBool(false)
		default:
			return fmt.Errorf("%.70q is neither true nor false", text)
		}
	default:
		target.SetString(text)
	}
	return nil
}

func parseDriver(text string) (model.Driver, error) {
	var names []string
	for _, driver := range model.Drivers() {
		if string(driver) == text {
			return driver, nil
		}
		names = append(names, string(driver))
	}
	return "", fmt.Errorf("unknown driver: the drivers are %s", strings.Join(names, ", "))
}
