package retry

import (
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"
)

func TestDoEndsWithTheLastFailure(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		attempts    uint
		failure     error
		least, most int
	}{
		"a success":       {least: 1, most: 1},
		"a final failure": {failure: Final(io.EOF), least: 1, most: 1},
		"no attempt left": {attempts: 3, failure: io.EOF, least: 3, most: 3},
		// The library by itself gives up after a quarter of an hour.
		"a day's outage": {failure: io.EOF, least: 1300, most: 1600},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 24*time.Hour)
			defer cancel()
			made := 0
			err := Policy{First: time.Second, Longest: time.Minute, Attempts: c.attempts}.Do(ctx, func() error {
				made++
				return c.failure
			})
			if made < c.least || made > c.most || errors.Is(err, io.EOF) != (c.failure != nil) {
				t.Errorf("%s: %v after %d attempts", name, err, made)
			}
		})
	}
}
