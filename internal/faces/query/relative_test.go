package query

import (
	"testing"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

func TestATimeMayBeRelative(t *testing.T) {
	now := time.Date(2026, 11, 3, 12, 0, 0, 5e8, time.UTC)
	for text, ago := range map[string]time.Duration{
		"now": 0, "-5m": 5 * time.Minute, "now-1h30m": 90 * time.Minute, "–7d": 168 * time.Hour, "-1.5H": 90 * time.Minute,
		"2 hours ago": 2 * time.Hour, "-1w": 168 * time.Hour, " -30 s": 30 * time.Second,
	} {
		if got, read := relative(text, now); !read || got != model.MicrosOf(now.Truncate(time.Second).Add(-ago)) {
			t.Errorf("%q is %s, %t", text, got.Time(), read)
		}
	}
	for _, text := range []string{"5m", "-", "-5", "-1M", "-5y", "now+1h", "ago", "2026-11-01", "-9999999w"} {
		if _, read := relative(text, now); read {
			t.Errorf("%q was read", text)
		}
	}
}
