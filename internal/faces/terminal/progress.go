package terminal

import (
	"time"

	"github.com/schollz/progressbar/v3"
)

// newProgressBar draws on stderr if that is a terminal, and erases itself when finished. A total of -1 is unknown.
func (p Printer) newProgressBar(description string, total int64, options ...progressbar.Option) *progressbar.ProgressBar {
	return progressbar.NewOptions64(total, append([]progressbar.Option{
		progressbar.OptionSetDescription(description),
		progressbar.OptionSetWriter(p.Err),
		progressbar.OptionSetVisibility(terminalWidth(p.Err) > 0),
		progressbar.OptionThrottle(100 * time.Millisecond),
		progressbar.OptionClearOnFinish(),
		progressbar.OptionShowCount(),
	}, options...)...)
}

// CountProgress shows a bar for each count that runs up to its total.
func (p Printer) CountProgress(description string) func(done, total int) {
	var bar *progressbar.ProgressBar
	return func(done, total int) {
		if bar == nil || bar.IsFinished() {
			bar = p.newProgressBar(description, int64(total))
		}
		// A bar that cannot be drawn is no reason to stop.
		_ = bar.Set(done)
	}
}

// Progress shows a bar for bytes or items that are counted as they come. A total of -1 is unknown.
// A bar that cannot be drawn, or that a growing file overruns, is no reason to stop.
func (p Printer) Progress(description string, total int64, inBytes bool) (add func(int), finish func()) {
	bar := p.newProgressBar(description, total, progressbar.OptionShowBytes(inBytes))
	return func(n int) { _ = bar.Add(n) }, func() { _ = bar.Finish() }
}
