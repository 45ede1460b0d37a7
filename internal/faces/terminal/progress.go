package terminal

import (
	"fmt"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"
)

// lineEvery is how often progress is printed where no bar can be drawn. Work that ends sooner prints none.
const lineEvery = 10 * time.Second

// meter is a bar on stderr if that is a terminal, which erases itself when finished, and otherwise a line now and then.
type meter struct {
	bar   *progressbar.ProgressBar
	print func(done int64)

	mutex     sync.Mutex
	done      int64
	printedAt time.Time
}

// A total of -1 is unknown.
func (p Printer) newMeter(description string, total int64, inBytes bool) *meter {
	m := &meter{printedAt: time.Now()}
	if terminalWidth(p.Err) > 0 {
		m.bar = progressbar.NewOptions64(total, progressbar.OptionSetDescription(description), progressbar.OptionSetWriter(p.Err),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(), progressbar.OptionShowCount(), progressbar.OptionShowBytes(inBytes))
	}
	format := humanize.Comma
	if inBytes {
		format = func(n int64) string { return humanize.Bytes(uint64(n)) }
	}
	m.print = func(done int64) {
		line := description + ": " + format(done)
		if total > 0 {
			line += " of " + format(total)
		}
		fmt.Fprintln(p.Err, line)
	}
	return m
}

func (m *meter) add(n int64) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.done += n; m.bar != nil {
		// A bar that cannot be drawn, or that a growing file overruns, is no reason to stop.
		_ = m.bar.Add64(n)
	} else if time.Since(m.printedAt) >= lineEvery {
		m.print(m.done)
		m.printedAt = time.Now()
	}
}

// CountProgress shows each count that runs up to its total.
func (p Printer) CountProgress(description string) func(done, total int) {
	var m *meter
	return func(done, total int) {
		if m == nil {
			m = p.newMeter(description, int64(total), false)
		}
		if m.add(int64(done) - m.done); done >= total {
			m = nil
		}
	}
}

// Progress shows bytes or items that are counted as they come. A total of -1 is unknown.
func (p Printer) Progress(description string, total int64, inBytes bool) (add func(int), finish func()) {
	m := p.newMeter(description, total, inBytes)
	return func(n int) { m.add(int64(n)) }, func() {
		if m.bar != nil {
			_ = m.bar.Finish()
		}
	}
}
