package audit

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/ingest/internal/jsonscan"
	"github.com/kubetoll/kubetoll/internal/model"
)

var (
	errTimeSyntax = errors.New("is not an RFC 3339 time")
	errTimeRange  = fmt.Errorf("is outside the years %d to %d", model.EarliestTime.Time().Year(), model.LatestTime.Time().Year()-1)
	errTimeAhead  = errors.New("is more than a day in the future: check the sender's clock, and this host's")
)

func (d *Decoder) setTimes(request *model.Request, loggedAt model.Micros) (err error) {
	e := &d.event
	received, field := e.received, "requestReceivedTimestamp"
	if len(received) == 0 {
		received, field = e.timestamp, "timestamp"
	}
	switch {
	case len(received) > 0:
		request.Received, err = d.clock.parse(received)
	case loggedAt != 0:
		request.Received, err = inRange(loggedAt)
		request.Flaws |= model.InferredTime
	default:
		return errors.New("the event has no requestReceivedTimestamp")
	}
	if err != nil {
		return fmt.Errorf("the event's %s %w", field, err)
	}
	if len(e.staged) > 0 {
		if request.Ended, err = d.clock.parse(e.staged); err != nil {
			return fmt.Errorf("the event's stageTimestamp %w", err)
		}
	}
	request.Ended = max(request.Ended, request.Received)
	return nil
}

// clock parses times. Neighbouring events share their date and hour, so it remembers the last.
type clock struct {
	hourText [len("2006-01-02T15:")]byte
	hour     model.Micros
}

func (c *clock) parse(text []byte) (model.Micros, error) {
	const hourBytes = len(c.hourText)
	canonical := len(text) == len("2006-01-02T15:04:05.000000Z") && text[16] == ':' && text[19] == '.' && text[26] == 'Z'
	if canonical && c.hour != 0 && [hourBytes]byte(text) == c.hourText {
		minute, second, micro := decimal(text[14:16]), decimal(text[17:19]), decimal(text[20:26])
		if minute < 60 && second < 60 && micro < model.Second {
			return c.hour + minute*model.Minute + second*model.Second + micro, nil
		}
	}
	var scratch []byte
	// Tools that rewrite events may put a space for the T, or drop the colon from the zone.
	written := strings.Replace(string(jsonscan.Unescape(&scratch, clip(text, maxWordBytes))), " ", "T", 1)
	parsed, err := time.Parse(time.RFC3339, written)
	if err != nil {
		if parsed, err = time.Parse("2006-01-02T15:04:05Z0700", written); err != nil {
			return 0, errTimeSyntax
		}
	}
	t, err := inRange(model.MicrosOf(parsed))
	if err == nil && canonical {
		c.hourText, c.hour = [hourBytes]byte(text), t.Floor(model.Hour)
	}
	return t, err
}

// decimal reads digits. Anything else gives a number too large for any part of a time.
func decimal(digits []byte) (n model.Micros) {
	for _, digit := range digits {
		if digit -= '0'; digit > 9 {
			return model.Day
		}
		n = n*10 + model.Micros(digit)
	}
	return n
}

func inRange(t model.Micros) (model.Micros, error) {
	if t < model.EarliestTime || t >= model.LatestTime {
		return 0, errTimeRange
	} else if t > model.MicrosOf(time.Now())+model.ClockSlack {
		return 0, errTimeAhead
	}
	return t, nil
}
