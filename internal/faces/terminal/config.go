package terminal

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/internal/faces/view"
	"github.com/kubetoll/kubetoll/internal/model"
)

// ConfigWarnings prints every warning, as the result of a check.
func (p Printer) ConfigWarnings(warnings model.ConfigWarnings, format string) error {
	if format == "json" {
		return view.ConfigWarningsJSON(p.Out, warnings)
	}
	for _, problem := range warnings.Problems {
		fmt.Fprintln(p.Out, Printable(warnings.Origin.Describe(problem)))
	}
	verdict := "."
	if len(warnings.Problems) > 0 {
		verdict = ", with " + counted(int64(len(warnings.Problems)), "warning", "warnings") + "."
	}
	_, err := fmt.Fprintln(p.Out, Printable(cmp.Or(warnings.Origin.File, "The configuration"))+" is valid"+verdict)
	return err
}

// ConfigHistory lists the stored configurations.
func (p Printer) ConfigHistory(versions []model.ConfigVersion, format string) error {
	switch {
	case format == "json":
		return view.ConfigHistoryJSON(p.Out, versions)
	case len(versions) == 0:
		fmt.Fprintln(p.Err, "No configuration has been stored.")
		return nil
	}
	table := grid{columns: []gridColumn{{title: "version", figure: true}, {title: "stored", whole: true}, {title: "file"}, {title: "changes", whole: true}}}
	for _, version := range versions {
		var changes []string
		describe := func(verb string, keys []string) {
			const most = 4
			if len(keys) > most {
				changes = append(changes, fmt.Sprintf("%s %s and %d more", verb, strings.Join(keys[:most], ", "), len(keys)-most))
			} else if len(keys) > 0 {
				changes = append(changes, verb+" "+strings.Join(keys, ", "))
			}
		}
		describe("added", version.Changes.Added)
		describe("changed", version.Changes.Changed)
		describe("removed", version.Changes.Removed)
		table.add(strconv.Itoa(version.Number), version.Stored.Time().In(cmp.Or(p.Zone, time.UTC)).Format("2006-01-02 15:04:05 MST"),
			cmp.Or(version.Origin.File, "-"), cmp.Or(strings.Join(changes, "; "), "-"))
	}
	return table.write(p.Out)
}
