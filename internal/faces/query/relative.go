package query

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

var (
	// A minus sign that was pasted from a page may be a dash.
	relativeTime = regexp.MustCompile(`^(?:(?:now)?[-−–](.+)|(.+)ago)$`)
	lengthPart   = regexp.MustCompile(`^(\d{1,6}(?:\.\d{1,6})?)([a-z]+)`)
)

// relative reads now, -5m, now-1h30m, -7d or "2 hours ago", to the second.
func relative(text string, now time.Time) (at model.Micros, isRelative bool) {
	// To Grafana, a capital M is a month.
	if strings.HasSuffix(text, "M") {
		return 0, false
	}
	at, text = model.MicrosOf(now).Floor(model.Second), strings.ToLower(strings.Join(strings.Fields(text), ""))
	match := relativeTime.FindStringSubmatch(text)
	if match == nil {
		return at, text == "now"
	}
	for rest := match[1] + match[2]; rest != ""; {
		part := lengthPart.FindStringSubmatch(rest)
		if part == nil || unitLength(part[2]) == 0 {
			return 0, false
		}
		count, _ := strconv.ParseFloat(part[1], 64) // The pattern admits only numbers.
		at, rest = max(0, at-model.Micros(count*float64(unitLength(part[2])))), rest[len(part[0]):]
	}
	return at, true
}

func unitLength(unit string) model.Micros {
	switch unit {
	case "s", "sec", "secs", "second", "seconds":
		return model.Second
	case "m", "min", "mins", "minute", "minutes":
		return model.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return model.Hour
	case "d", "day", "days":
		return model.Day
	case "w", "week", "weeks":
		return 7 * model.Day
	}
	return 0
}
