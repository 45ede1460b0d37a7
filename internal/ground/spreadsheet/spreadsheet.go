// Package spreadsheet finds a table in a workbook, or in the CSV that a spreadsheet saves.
package spreadsheet

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	maxMiB = 16
	// maxTitleRows is how far down a header is looked for.
	maxTitleRows = 50
)

// ErrNoHeader means that no row near the top is the header.
var ErrNoHeader = errors.New("no row is a header")

// Cell is a value as it is shown, without the space around it.
type Cell struct {
	Text string
	// Day is what the cell's number is as a date, which its Text may show in any country's order.
	Day model.Date
}

// Row is numbered as the spreadsheet shows it.
type Row struct {
	Number int
	Cells  []Cell
}

// Filled counts the cells that hold something.
func (r Row) Filled() (count int) {
	for _, cell := range r.Cells {
		if cell.Text != "" {
			count++
		}
	}
	return count
}

// Read returns the first row that isHeader accepts, and the rows below it that hold something.
func Read(path string, isHeader func(Row) bool) ([]Row, error) {
	if extension := strings.ToLower(filepath.Ext(path)); extension == ".xlsx" || extension == ".xlsm" {
		return readWorkbook(path, isHeader)
	}
	return readText(path, isHeader)
}

func newRow(number int, texts []string) Row {
	row := Row{number, make([]Cell, len(texts))}
	for i, text := range texts {
		text = strings.TrimSpace(norm.NFC.String(invisible.Replace(text)))
		row.Cells[i] = Cell{text, dayOf(text, false)}
	}
	return row
}

// invisible is what comes along when a name is pasted from a web page.
var invisible = strings.NewReplacer("\u00a0", " ", "\u200b", "", "\ufeff", "", "\u200e", "", "\u200f", "")

// fromHeader returns nil if there is none.
func fromHeader(rows []Row, isHeader func(Row) bool) []Row {
	rows = slices.DeleteFunc(rows, func(row Row) bool { return row.Filled() == 0 })
	if at := slices.IndexFunc(rows[:min(len(rows), maxTitleRows)], isHeader); at >= 0 {
		return rows[at:]
	}
	return nil
}
