package audit

import (
	"errors"
	"testing"
	"time"
)

func TestATimeMoreThanADayAheadIsRefused(t *testing.T) {
	var c clock
	for ahead, want := range map[time.Duration]error{14 * time.Hour: nil, 26 * time.Hour: errTimeAhead} {
		if _, err := c.parse(time.Now().Add(ahead).UTC().AppendFormat(nil, "2006-01-02T15:04:05.000000Z")); !errors.Is(err, want) {
			t.Errorf("%v ahead gives %v", ahead, err)
		}
	}
}
