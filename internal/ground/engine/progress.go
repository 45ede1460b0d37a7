package engine

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// progress tells the user about a download. Its writer may be nil.
type progress struct{ out io.Writer }

func (p progress) say(message string) {
	if p.out != nil {
		fmt.Fprintln(p.out, message)
	}
}

// bar draws only on a terminal.
func (p progress) bar(label string, bytes int64) *progressbar.ProgressBar {
	if file, ok := p.out.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return progressbar.DefaultBytesSilent(bytes)
	}
	return progressbar.NewOptions64(bytes, progressbar.OptionSetWriter(p.out), progressbar.OptionSetDescription(label),
		progressbar.OptionShowBytes(true), progressbar.OptionShowCount(), progressbar.OptionSetWidth(20), progressbar.OptionSetPredictTime(false),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
}
