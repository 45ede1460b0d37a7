package invoice

import (
	"cmp"
	"fmt"
	"maps"
	"math/bits"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Providers deliver a month again and again, in one file or several. An edition is the files of one delivery.

var (
	// The providers number their parts, as in export-00001.csv.gz, part_0_0001.csv and 000000000000.parquet.
	partName = regexp.MustCompile(`^(.*?)(?:part_\d+_|\b|_)(00\d{2,})(\.[a-z.]+)$`)
	// periodFolder holds all deliveries of one month.
	periodFolder = regexp.MustCompile(`(?i)^.*(?:^|/)(billing_period=\d{4}-\d\d|\d{8}-\d{8}|year=\d{4}/month=\d\d?)/`)
)

// editionOf returns what the parts of one edition have in common, and the file's number among them, or -1.
func editionOf(name string) (edition string, part int) {
	folder, base := path.Split(name)
	if m := partName.FindStringSubmatch(base); m != nil {
		part, _ = strconv.Atoi(m[2])
		return folder + m[1] + "*" + m[3], part
	}
	return name, -1
}

// checkParts refuses an edition with a gap, whose bills would be too low.
func checkParts(files []File) error {
	numbers := map[string][]int{}
	for _, file := range files {
		if edition, part := editionOf(file.Name); part >= 0 {
			numbers[edition] = append(numbers[edition], part)
		}
	}
	for _, edition := range slices.Sorted(maps.Keys(numbers)) {
		parts := slices.Compact(slices.Sorted(slices.Values(numbers[edition])))
		for i, part := range parts {
			if want := min(parts[0], 1) + i; part != want {
				return fmt.Errorf("%s: part %d is missing: give all files of a month together, since an import replaces the month", edition, want)
			}
		}
	}
	return nil
}

// PeriodOf names the month whose folder a file is in, as its provider spells it, or is empty.
func PeriodOf(name string) string {
	if m := periodFolder.FindStringSubmatch(name); m != nil {
		return strings.ToLower(m[1])
	}
	return ""
}

// Newest leaves out the earlier deliveries that a provider has kept in folders of their own, so that they need not be read.
func Newest(files []File) []File {
	newest := map[string]File{}
	for _, file := range files {
		if period := periodFolder.FindString(file.Name); period != "" && !file.Modified.Before(newest[period].Modified) {
			newest[period] = file
		}
	}
	return slices.DeleteFunc(slices.Clone(files), func(file File) bool {
		last, dated := newest[periodFolder.FindString(file.Name)]
		return dated && path.Dir(file.Name) != path.Dir(last.Name)
	})
}

// editionMonth is what an edition says of one month.
type editionMonth struct {
	name, format string
	modified     time.Time
	// order is the edition's place among those given.
	order  int
	period model.Interval
	// metered spans the usage that is billed by the hour or the day, and listed all rows. Fees run ahead of usage.
	metered, listed model.Interval
	tallies         map[subject]*tally
	hours           hoursByLine
	// accounts are those that have other rows than control planes', which shows that the export was not cut down to some clusters.
	accounts map[string]bool
}

func (e *editionMonth) reach() model.Interval { return cmp.Or(e.metered, e.listed) }

func widen(span *model.Interval, by, within model.Interval) {
	// Google's months end some hours after UTC's.
	by = model.Interval{From: min(max(by.From, within.From), within.To-model.Hour), To: min(by.To, within.To)}
	if by.From < by.To {
		*span = model.Interval{From: min(cmp.Or(span.From, by.From), by.From), To: max(span.To, by.To)}
	}
}

// hoursByLine has a bit for each hour of the month in which a resource's meter ran.
type hoursByLine map[uint64]*[12]uint64

func (h hoursByLine) add(line uint64, used, period model.Interval) {
	// So many lines are enough to tell two editions of one month from two halves of it.
	const maxLines = 20_000
	if h[line] == nil && len(h) < maxLines {
		h[line] = new([12]uint64)
	}
	if hours := h[line]; hours != nil {
		first := min(max(used.From, period.From), period.To-model.Hour)
		for at := first; at < max(min(used.To, period.To), first+1); at += model.Hour {
			hour := (at - period.From) / model.Hour
			hours[hour/64] |= 1 << (hour % 64)
		}
	}
}

// shared counts the hours that both have.
func (h hoursByLine) shared(other hoursByLine) (count int) {
	for line, hours := range h {
		for i := 0; other[line] != nil && i < len(hours); i++ {
			count += bits.OnesCount64(hours[i] & other[line][i])
		}
	}
	return count
}

// repeats reports whether two editions bill the same things, and so must not be added.
func (e *editionMonth) repeats(other *editionMonth) bool {
	if e.format != other.format {
		// Formats name their meters differently.
		return slices.ContainsFunc(slices.Collect(maps.Keys(e.tallies)), func(s subject) bool { return other.tallies[s] != nil })
	}
	return 2*e.hours.shared(other.hours) > min(e.hours.shared(e.hours), other.hours.shared(other.hours))
}

// current returns a month's editions that no newer one repeats, and a note on each of the others.
func current(month model.Month, editions []*editionMonth) (kept []*editionMonth, notes []string) {
	slices.SortFunc(editions, func(a, b *editionMonth) int {
		return cmp.Or(cmp.Compare(b.reach().To, a.reach().To), b.modified.Compare(a.modified), b.order-a.order)
	})
	for _, e := range editions {
		if newer := slices.IndexFunc(kept, e.repeats); newer >= 0 {
			notes = append(notes, fmt.Sprintf("%s is passed over for %s: %s has the same charges, and is newer.", e.name, month, kept[newer].name))
		} else {
			kept = append(kept, e)
		}
	}
	return kept, notes
}
