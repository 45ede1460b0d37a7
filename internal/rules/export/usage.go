package export

import (
	"io"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/kubetoll/kubetoll/internal/model"
)

const versionKey = "kubetoll.version"

// WriteUsage writes a day of hourly usage as Parquet, with the columns of the view team_usage_hourly.
func WriteUsage(w io.Writer, usage *model.HourlyUsage) error {
	day := usage.Date.Interval(time.UTC)
	columns := []column[model.ReportRow]{
		constantColumn[model.ReportRow]("cluster", usage.Cluster),
		timeColumn("hour", func(row *model.ReportRow) model.Micros {
			// Where clocks are half an hour off UTC, an hour lies in two days. Its second part starts with its day.
			hour, _ := time.Parse(time.RFC3339, row.Values[0])
			return max(model.MicrosOf(hour), day.From)
		}),
	}
	for i, dimension := range usage.By {
		if dimension != model.DimHour {
			columns = append(columns, textColumn(string(dimension), func(row *model.ReportRow) string { return strings.ToValidUTF8(row.Values[i], "\ufffd") }))
		}
	}
	for d, spec := range model.DriverTable() {
		columns = append(columns, numberColumn(spec.Field, func(row *model.ReportRow) number { return exact(spec.InUnits(row.Amounts()[d])) }))
	}
	return writeParquet(w, "usage", columns, usage.Rows, parquet.KeyValueMetadata(versionKey, usage.Version))
}

// UsageVersion reads the version from a file that WriteUsage wrote. It is empty for any other.
func UsageVersion(file io.ReaderAt, size int64) string {
	opened, err := parquet.OpenFile(file, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return ""
	}
	version, _ := opened.Lookup(versionKey)
	return version
}
