package logfile

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
)

var (
	errNoTime        = errors.New("is missing or not a date and time")
	errAmbiguousDate = errors.New("could be day first or month first; export as JSON, or with ISO 8601 times")
	errZoneName      = errors.New("names its time zone, which may mean several; export in UTC, or with an offset")

	numberedDate = regexp.MustCompile(`^(\d{1,4})([-/.]) ?(\d{1,2})[-/.] ?(\d{1,4})\.?$`)
	// namedMonth matches the start of Nov 3, 2026, November 3rd 2026, 03-Nov-2026 and Tue, 3 Nov 2026.
	namedMonth = regexp.MustCompile(`^(?:[A-Z][a-z]+day,? |[A-Z][a-z]{2}, )?(?:(\d\d?)[ -]([A-Za-z]{3})[a-z]*\.?|([A-Za-z]{3})[a-z]*\.? (\d\d?)(?:st|nd|rd|th)?),?[ -](\d{4})`)

	wrapperTimeFields = []string{"@timestamp", "timestamp", "time", "TimeGenerated", "date", "timeUnixNano", "observedTimeUnixNano", "_time"}
)

// stamp is a time as a table or a wrapper wrote it.
type stamp struct {
	time.Time
	// coarse is set if it has fewer digits than an apiserver logs, and zoneless if UTC is assumed.
	coarse, zoneless bool
	// unread is the text of one that could not be read, which the reject keeps.
	unread string
}

func (t stamp) text() string {
	if t.IsZero() {
		return t.unread
	}
	return t.UTC().Format("2006-01-02T15:04:05.000000Z")
}

func parseTime(text string) (stamp, error) {
	const microDigits = 6
	text = text[:min(len(text), 80)]
	if t, err := time.Parse(time.RFC3339Nano, text); err == nil {
		_, fraction, _ := strings.Cut(text, ".")
		return stamp{Time: t, coarse: strings.IndexAny(fraction, "Z+-") < microDigits}, nil
	}
	if count, ok := numberOf(text); ok {
		return countedTime(count)
	}
	if m := namedMonth.FindStringSubmatch(text); m != nil {
		if month, err := time.Parse("Jan", m[2]+m[3]); err == nil {
			text = fmt.Sprintf("%s-%d-%s%s", m[5], month.Month(), m[1]+m[4], text[len(m[0]):])
		}
	}
	written, valid := model.SplitTime(text)
	m := numberedDate.FindStringSubmatch(written.Date)
	if m == nil || !valid {
		return stamp{}, errNoTime
	}
	if written.NamesZone {
		return stamp{}, errZoneName
	}
	number := func(digits string) int {
		n, _ := strconv.Atoi(digits)
		return n
	}
	year, month, day := number(m[1]), number(m[3]), number(m[4])
	if len(m[1]) < 4 {
		year, day = day, year
		switch {
		case m[2] == "." || day > 12 || day == month:
		case month > 12 || written.Half == "AM" || written.Half == "PM":
			// Browsers that put the day first write "am", or use 24 hours.
			day, month = month, day
		default:
			return stamp{}, errAmbiguousDate
		}
	}
	midnight := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if year < 1000 || int(midnight.Month()) != month || midnight.Day() != day {
		return stamp{}, errNoTime
	}
	return stamp{Time: midnight.Add(written.Clock), coarse: written.Decimals < microDigits, zoneless: !written.Zoned}, nil
}

// countedTime reads a spreadsheet's days, or seconds or their parts since 1970. Only one unit gives a likely year.
func countedTime(count decimal.Decimal) (stamp, error) {
	const daysBefore1970 = 25569
	for _, unit := range [...]decimal.Decimal{decimal.New(1, 6), decimal.New(1, 3), decimal.New(1, 0), decimal.New(1, -3), decimal.NewFromInt(int64(model.Day))} {
		micros, inDays := count.Mul(unit), unit.IntPart() == int64(model.Day)
		if inDays {
			micros = micros.Sub(decimal.NewFromInt(daysBefore1970 * int64(model.Day)))
		}
		if micros.LessThan(decimal.NewFromInt(int64(model.EarliestTime))) || !micros.LessThan(decimal.NewFromInt(int64(model.LatestTime))) {
			continue
		}
		// step is what the last digit is worth. 1.79370E+12 could be any time within hours.
		step := unit.Shift(count.Exponent()).InexactFloat64()
		if step > float64(model.Minute) {
			return stamp{}, errRounded
		}
		if inDays {
			micros = micros.Round(-3) // A spreadsheet keeps no more.
		}
		return stamp{Time: model.Micros(micros.Round(0).IntPart()).Time(), coarse: step > 1 || inDays, zoneless: inDays}, nil
	}
	return stamp{}, errNoTime
}

// wrapperTime finds a time in a wrapper's field or a line's prefix, or returns zero.
func wrapperTime(raw []byte) model.Micros {
	text := string(raw[:min(len(raw), 256)])
	words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t[],", r) })
	candidates := []string{strings.TrimSpace(text)}
	if len(words) > 1 {
		candidates = append(candidates, words[0]+" "+words[1])
	}
	for _, candidate := range append(candidates, words...) {
		if t, err := parseTime(candidate); err == nil {
			return model.MicrosOf(t.Time)
		}
	}
	return 0
}
