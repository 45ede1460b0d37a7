package api

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"github.com/kubetoll/kubetoll/internal/faces/ask"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	formatParameter = "format"
	limitParameter  = "limit"
	cursorParameter = "cursor"
	maxValues       = 200
)

// parameters are a question's flags and arguments, with the format and the page.
type parameters struct {
	*ask.Flags
	required       []string
	format, cursor string
	limit          int
}

func newParameters(declare func(*ask.Flags), formats []string, paged bool) *parameters {
	p := &parameters{Flags: ask.NewFlags(pflag.NewFlagSet("", pflag.ContinueOnError))}
	p.SortFlags = false
	declare(p.Flags)
	for _, argument := range p.Arguments {
		if p.StringVar(argument.Value, argument.Name, "", argument.Usage); argument.Required {
			p.required = append(p.required, argument.Name)
		}
	}
	usual := formats[max(0, slices.Index(formats, "json"))]
	p.StringVar(&p.format, formatParameter, usual, "what to write")
	p.Choices[formatParameter] = formats
	if paged {
		p.IntVar(&p.limit, limitParameter, usualPage, fmt.Sprintf("the most rows in a page of JSON, up to %d", largestPage))
		p.StringVar(&p.cursor, cursorParameter, "", "where the page begins, as in the `next` of the one before")
	}
	return p
}

// set takes a name with underscores for its hyphens too, since the JSON spells it so.
func (p *parameters) set(values url.Values) error {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		flag := p.Lookup(strings.ReplaceAll(name, "_", "-"))
		if flag == nil {
			return model.Mistakef("there is no parameter %.70q: use %s", name, strings.Join(p.names(), ", "))
		} else if len(values[name]) > maxValues {
			return model.Mistakef("--%s may be given %d times at most", flag.Name, maxValues)
		}
		for _, value := range values[name] {
			if err := setFlag(flag, value); err != nil {
				return err
			}
		}
	}
	for _, name := range p.required {
		if !p.Changed(name) {
			return model.Mistakef("--%s is missing: give %s", name, p.Lookup(name).Usage)
		}
	}
	if formats := p.Choices[formatParameter]; !slices.Contains(formats, p.format) {
		return model.Mistakef("--format %.70q: use %s", p.format, strings.Join(formats, ", "))
	}
	return nil
}

func setFlag(flag *pflag.Flag, value string) error {
	if _, isList := flag.Value.(pflag.SliceValue); flag.Changed && !isList {
		return model.Mistakef("--%s is given twice", flag.Name)
	} else if !utf8.ValidString(value) || strings.ContainsRune(value, 0) {
		return model.Mistakef("--%s is no UTF-8 text", flag.Name)
	}
	flag.Changed = true
	err := flag.Value.Set(cmp.Or(value, flag.NoOptDefVal))
	if err == nil {
		return nil
	}
	wanted := map[string]string{"int": "a whole number", "int64": "a whole number", "float64": "a number", "bool": "true or false", "duration": "a length of time, such as 90m"}
	if kind, known := wanted[flag.Value.Type()]; known {
		err = errors.New("give " + kind)
	}
	return model.Mistakef("--%s %.70q: %w", flag.Name, value, err)
}

func (p *parameters) names() (names []string) {
	p.VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	return names
}

var flagMention = regexp.MustCompile(`(^|[ (])--([a-z])`)

// withoutDashes rewords a message about flags for one who sent parameters. It leaves commands in backquotes as they are.
func withoutDashes(message string) string {
	parts := strings.Split(message, "`")
	for i := 0; i < len(parts); i += 2 {
		parts[i] = flagMention.ReplaceAllString(parts[i], "$1$2")
	}
	return strings.Join(parts, "`")
}
