// Package terminal prints answers for people: tables, notes and progress. Given another format than
// "table", it prints that contract of package view.
package terminal

import (
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"
)

// Printer writes results to Out, and notes, warnings and progress to Err.
type Printer struct {
	Out, Err io.Writer
	// Zone is the one in which times are shown.
	Zone *time.Location
}

// Interactive reports whether the results go to a terminal.
func (p Printer) Interactive() bool { return terminalWidth(p.Out) > 0 }

// Warnf prints a warning to stderr.
func (p Printer) Warnf(format string, args ...any) {
	fmt.Fprintln(p.Err, "warning:", Printable(fmt.Sprintf(format, args...)))
}

// terminalWidth is zero if w is no terminal.
func terminalWidth(w io.Writer) int {
	file, isFile := w.(*os.File)
	if !isFile || !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
		return width
	}
	return 80
}

// Notes prints remarks on an answer.
func (p Printer) Notes(notes ...string) {
	for _, note := range notes {
		fmt.Fprintln(p.Err, wrapText("note: ", Printable(note), terminalWidth(p.Err)))
	}
}
