package query

import (
	"time"

	prometheus "github.com/prometheus/common/model"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Expiry reads when a token ends: a length of time, or a time in UTC. It is zero, for never, for an empty text.
func Expiry(text string, now time.Time) (end time.Time, err error) {
	if text == "" {
		return end, nil
	}
	if life, err := prometheus.ParseDuration(text); err == nil {
		end = now.Add(time.Duration(life))
	} else if at, err := Bound("--expires", text, time.UTC); err == nil {
		end = at.Time()
	} else {
		return end, model.Mistakef("--expires %.70q: write a length such as 12h or 90d, or a date such as 2027-06-30", text)
	}
	if end.Sub(now) < time.Second {
		return end, model.Mistakef("--expires %s is not in the future", text)
	}
	return end, nil
}
