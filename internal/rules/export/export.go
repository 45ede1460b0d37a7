// Package export writes a month's statements as the files that finance's tools open.
package export

import (
	"io"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Write writes a chargeback in a format. The same closed statements always give the same CSV bytes.
func Write(w io.Writer, format model.ExportFormat, c *model.Chargeback) error {
	switch format {
	case model.CSV:
		return writeCSV(w, lineColumns(c), linesOf(c))
	case model.Journal:
		return writeCSV(w, journalColumns(), journalOf(c))
	case model.XLSX:
		return writeWorkbook(w, c)
	case model.FOCUS:
		return writeCSV(w, focusColumns(), focusRowsOf(c))
	case model.Parquet:
		return writeParquet(w, "focus", focusColumns(), focusRowsOf(c))
	}
	_, err := model.ParseExportFormat(string(format))
	return err
}

// Extension ends the name of a format's files. No two formats share one.
func Extension(format model.ExportFormat) string {
	if format == model.Journal || format == model.FOCUS {
		return "." + string(format) + ".csv"
	}
	return "." + string(format)
}

// ContentType is a format's media type.
func ContentType(format model.ExportFormat) string {
	switch format {
	case model.XLSX:
		return "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
	case model.Parquet:
		return "application/vnd.apache.parquet"
	}
	return "text/csv; charset=utf-8"
}
