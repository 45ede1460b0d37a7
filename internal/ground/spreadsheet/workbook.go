package spreadsheet

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/kubetoll/kubetoll/internal/model"
)

// readWorkbook takes the one visible sheet that has a header.
func readWorkbook(path string, isHeader func(Row) bool) (table []Row, err error) {
	book, err := excelize.OpenFile(path, excelize.Options{UnzipSizeLimit: 4 * maxMiB << 20})
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read as a workbook: %w", path, err)
	}
	defer func() { err = errors.Join(err, book.Close()) }()
	found := ""
	for _, sheet := range book.GetSheetList() {
		if visible, _ := book.GetSheetVisible(sheet); !visible {
			continue
		}
		rows, err := readSheet(book, sheet)
		if err != nil {
			return nil, fmt.Errorf("%s, sheet %q: %w", path, sheet, err)
		} else if rows = fromHeader(rows, isHeader); rows == nil {
			continue
		} else if table != nil {
			return nil, fmt.Errorf("%s: the sheets %q and %q both hold such a table: join them, or hide one", path, found, sheet)
		}
		table, found = rows, sheet
	}
	if table == nil {
		return nil, ErrNoHeader
	}
	return table, nil
}

func readSheet(book *excelize.File, sheet string) ([]Row, error) {
	shown, shownErr := book.GetRows(sheet)
	stored, storedErr := book.GetRows(sheet, excelize.Options{RawCellValue: true})
	properties, err := book.GetWorkbookProps()
	if err := cmp.Or(shownErr, storedErr, err); err != nil {
		return nil, err
	}
	rows := make([]Row, len(shown))
	for i := range rows {
		rows[i] = newRow(i+1, shown[i])
		for j := 0; i < len(stored) && j < min(len(stored[i]), len(shown[i])); j++ {
			rows[i].Cells[j].Day = dayOf(stored[i][j], properties.Date1904 != nil && *properties.Date1904)
		}
	}
	merged, err := book.GetMergeCells(sheet, true)
	for _, area := range merged {
		fillDown(rows, area)
	}
	return rows, err
}

// dayOf is empty unless a number counts days up to a year from 1980 to 9999. So a bare year is not taken for one.
func dayOf(stored string, from1904 bool) model.Date {
	days, _ := strconv.ParseFloat(stored, 64)
	if day, err := excelize.ExcelDateToTime(days, from1904); err == nil && days < 3e6 && day.Year() >= 1980 && day.Year() <= 9999 {
		return model.Date(day.Format(time.DateOnly))
	}
	return ""
}

// fillDown gives a merged cell's value to each row that it spans.
func fillDown(rows []Row, area excelize.MergeCell) {
	column, top, err := excelize.CellNameToCoordinates(area.GetStartAxis())
	_, bottom, _ := excelize.CellNameToCoordinates(area.GetEndAxis())
	if err != nil || top > len(rows) || column > len(rows[top-1].Cells) {
		return
	}
	for i := top; i < min(bottom, len(rows)); i++ {
		rows[i].Cells = append(rows[i].Cells, make([]Cell, max(0, column-len(rows[i].Cells)))...)
		rows[i].Cells[column-1] = rows[top-1].Cells[column-1]
	}
}
