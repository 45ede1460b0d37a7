package ask

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kubetoll/kubetoll/internal/faces/query"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Flags is where a question declares what it takes.
type Flags struct {
	*pflag.FlagSet
	// Choices has the words that some of the flags take.
	Choices map[string][]string
	// Arguments go by their place on the command line, and by their name in the API.
	Arguments []Argument
}

// Argument is a text that the command line takes without a flag.
type Argument struct {
	Name, Usage string
	Value       *string
	Required    bool
}

// NewFlags declares into a set.
func NewFlags(set *pflag.FlagSet) *Flags { return &Flags{FlagSet: set, Choices: map[string][]string{}} }

// Words declares a list that commas divide, each of whose words is one of the choices.
func (f *Flags) Words(words *[]string, name, usage string, choices []string) {
	f.StringSliceVar(words, name, nil, usage)
	f.Choices[name] = choices
}

// Period declares month, from and to. usual names the period that applies without them.
func (f *Flags) Period(period *query.Period, usual string) {
	f.StringVar(&period.Month, "month", "", "the `month`, as YYYY-MM (default: "+usual+")")
	f.StringVar(&period.Month, "period", "", "in place of --month, a quarter, a year or `months`: 2026-Q4, 2026 or 2026-01..2026-06")
	month, months := f.Lookup("month"), f.Lookup("period")
	month.Value, months.Value = exclusive{month.Value, months}, exclusive{months.Value, month}
	f.StringVar(&period.From, "from", "", "the first `time` included, such as 2026-11-01, 2026-11-01T14:00 or -2h")
	f.StringVar(&period.To, "to", "", "the first `time` left out")
}

// exclusive is the value of a flag that cannot be given beside its rival.
type exclusive struct {
	pflag.Value
	rival *pflag.Flag
}

func (e exclusive) Set(text string) error {
	if e.rival.Changed {
		return fmt.Errorf("it takes the place of --%s: give one of them", e.rival.Name)
	}
	return e.Value.Set(text)
}

// Costs declares a period, and a bill for it.
func (f *Flags) Costs(period *query.Period) {
	f.Period(period, "all data")
	f.StringVar(&period.Bill, "bill", "", "split this `amount` over the usage found, in place of the configured bill")
}

// Compare declares the period to compare with.
func (f *Flags) Compare(period *query.Period) {
	f.StringVar(&period.Compare, "compare", "", "the `period` to compare with: "+query.Previous+", 2026-10, 2026-Q3, or 2026-11-01..2026-11-15 without its end")
}

// Cluster declares the choice of one cluster out of all.
func (f *Flags) Cluster(name *string) {
	f.StringVar(name, "cluster", "", "only the cluster of this `name`")
}

// Filter declares a flag for each dimension, and returns a function that gives the filter once they are set.
func (f *Flags) Filter(dimensions ...model.Dimension) func() model.Filter {
	values := make([][]string, len(dimensions))
	for i, dimension := range dimensions {
		name := flagName(dimension)
		f.StringArrayVar(&values[i], name, nil, "keep only the "+strings.ReplaceAll(name, "-", " ")+" of this `name`; may be repeated")
	}
	return func() model.Filter {
		filter := model.Filter{}
		for i, dimension := range dimensions {
			if len(values[i]) > 0 {
				filter[dimension] = values[i]
			}
		}
		return filter
	}
}

func flagName[Name ~string](name Name) string { return strings.ReplaceAll(string(name), "_", "-") }

func texts[Word ~string](words []Word) (all []string) {
	for _, word := range words {
		all = append(all, string(word))
	}
	return all
}

// CheckTop refuses a negative --top. what follows "a number".
func CheckTop(top int, what string) error {
	if top < 0 {
		return model.Mistakef("--top %d: give a number%s, or 0 for all", top, what)
	}
	return nil
}
