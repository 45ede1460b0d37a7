package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/kubetoll/kubetoll/internal/ground/spreadsheet"
	"github.com/kubetoll/kubetoll/internal/model"
)

// ownerColumn is a column of owners.file.
type ownerColumn int

const (
	namespaceColumn ownerColumn = iota
	teamColumn
	costCenterColumn
	accountColumn
	parentColumn
	clusterColumn
	percentColumn
	fromColumn
	untilColumn
	// throughColumn is the last day that applies, and untilColumn the first that does not.
	throughColumn
	ownerColumnCount
)

// headings lists what people call each column, in letters alone. Where a file has several, the earliest counts.
func headings() [ownerColumnCount]string {
	return [...]string{
		namespaceColumn:  "namespace namespaces namespacename kubernetesnamespace ksnamespace ns",
		teamColumn:       "team teamname owningteam ownerteam owner",
		costCenterColumn: "costcenter costcentre costcenterid costcentreid costcentercode costcentrecode cc",
		accountColumn:    "glaccount ledgeraccount account accountcode accountnumber",
		parentColumn:     "parent parentteam",
		clusterColumn:    "cluster clusters clustername",
		percentColumn:    "percent percentage share split %",
		fromColumn:       "from fromdate validfrom effectivefrom effectivedate start startdate since",
		untilColumn:      "until untildate validuntil effectiveuntil",
		throughColumn:    "through lastday to todate validto validthrough effectiveto end enddate",
	}
}

// ownerColumns holds each column's place, or -1.
type ownerColumns [ownerColumnCount]int

var asides = regexp.MustCompile(`\(.*\)`)

// findColumns also returns a heading that stands twice.
func findColumns(header spreadsheet.Row) (columns ownerColumns, twice string) {
	names := make([]string, len(header.Cells))
	for i, cell := range header.Cells {
		letters := strings.FieldsFunc(strings.ToLower(asides.ReplaceAllString(cell.Text, "")), func(r rune) bool { return !unicode.IsLetter(r) })
		if names[i] = strings.Join(letters, ""); cell.Text == model.Percent {
			names[i] = model.Percent
		}
	}
	for column, known := range headings() {
		for name := range strings.FieldsSeq(known) {
			if columns[column] = slices.Index(names, name); columns[column] < 0 {
				continue
			} else if slices.Contains(names[columns[column]+1:], name) {
				twice = header.Cells[columns[column]].Text
			}
			break
		}
	}
	return columns, twice
}

func isOwnersHeader(row spreadsheet.Row) bool {
	columns, _ := findColumns(row)
	return columns[namespaceColumn] >= 0 && columns[teamColumn] >= 0
}

// cell is empty for the marks that people put in place of nothing.
func (c *ownerColumns) cell(row spreadsheet.Row, column ownerColumn) spreadsheet.Cell {
	if at := c[column]; at >= 0 && at < len(row.Cells) && !slices.Contains([]string{"-", "–", "—", "n/a", "null"}, strings.ToLower(row.Cells[at].Text)) {
		return row.Cells[at]
	}
	return spreadsheet.Cell{}
}

// midnight is what tools append when they write a date as a time.
var midnight = regexp.MustCompile(`(?i)[T ]+(0?0:00(:00(\.0+)?)?|12:00(:00)? ?AM) ?(Z|UTC|\+00:?00)?$`)

// day is empty for one so far off that it stands for no limit, as 9999-12-31 does.
func (c *ownerColumns) day(row spreadsheet.Row, column ownerColumn) (day model.Date, err error) {
	cell := c.cell(row, column)
	if day = cell.Day; day == "" && cell.Text != "" {
		day, err = model.ParseDate(midnight.ReplaceAllString(cell.Text, ""))
	}
	switch {
	case err != nil || day == "" || day >= "2100" && column != fromColumn:
		return "", err
	case day >= "2100":
		return "", fmt.Errorf("%s is too far ahead to begin on", day)
	case column == throughColumn:
		return day.Add(1), nil
	}
	return day, nil
}
