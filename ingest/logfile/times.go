package logfile

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

var (
	errNoTime        = errors.New("is missing or not a date and time")
	errAmbiguousDate = errors.New("could be day first or month first; export as JSON, or with ISO 8601 times")

	// writtenTime matches 2026-01-05 10:00:00.123, 1/5/2026, 10:00:00.123 AM and 5.1.2026 10:00:00,123.
	writtenTime = regexp.MustCompile(`^(\d{1,4})([-/.]) ?(\d{1,2})[-/.] ?(\d{1,4})\.?(?:T|,? +)(\d{1,2})[:.](\d\d)(?:[:.](\d\d)(?:[.,](\d{1,9}))?)?` +
		`[ \x{a0}\x{202f}]?([AaPp][Mm])? ?(?:Z|UTC|([-+]\d\d):?(\d\d)?)?$`)
)

// parseTime reads a time as tables and wrappers write it. One without a zone is in UTC.
func parseTime(text string) (time.Time, error) {
	if t, err := time.Parse(time.RFC3339Nano, text); err == nil {
		return t, nil
	}
	m := writtenTime.FindStringSubmatch(text[:min(len(text), 64)])
	if m == nil {
		return time.Time{}, errNoTime
	}
	number := func(digits string) int {
		n, _ := strconv.Atoi(digits) // An absent part is zero.
		return n
	}
	year, month, day := number(m[1]), number(m[3]), number(m[4])
	hour, minute, second, half := number(m[5]), number(m[6]), number(m[7]), m[9]
	if len(m[1]) < 4 {
		year, day = day, year
		switch {
		case m[2] == "." || day > 12 || day == month:
		case month > 12 || half == "AM" || half == "PM":
			// Browsers that put the day first write "am", or use 24 hours.
			day, month = month, day
		default:
			return time.Time{}, errAmbiguousDate
		}
	}
	if half != "" {
		if hour %= 12; strings.EqualFold(half, "PM") {
			hour += 12
		}
	}
	offset := number(m[10])*3600 + number(m[10][:min(len(m[10]), 1)]+m[11])*60
	t := time.Date(year, time.Month(month), day, hour, minute, second, number((m[8] + "000000000")[:9]), time.FixedZone("", offset))
	if year < 1000 || int(t.Month()) != month || t.Day() != day || t.Minute() != minute || t.Second() != second {
		return time.Time{}, errNoTime
	}
	return t, nil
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
			return model.MicrosOf(t)
		}
		// Seconds, milliseconds, microseconds or nanoseconds: only one unit gives a likely year.
		count, _ := strconv.ParseFloat(candidate, 64)
		for _, micros := range [...]float64{count * 1e6, count * 1e3, count, count / 1e3} {
			if micros >= float64(model.EarliestTime) && micros < float64(model.LatestTime) {
				return model.Micros(micros)
			}
		}
	}
	return 0
}
