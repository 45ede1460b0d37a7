package terminal

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestWithoutATerminalOnlyLongWorkPrintsProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lines strings.Builder
		report := Printer{Err: &lines}.CountProgress("Attributing hours")
		for done := 1000; done <= 6000; done += 1000 {
			report(done, 6000)
			time.Sleep(lineEvery / 2)
		}
		report(1, 2)
		if want := "Attributing hours: 3,000 of 6,000\nAttributing hours: 5,000 of 6,000\n"; lines.String() != want {
			t.Errorf("got %q, want %q", &lines, want)
		}
	})
}
