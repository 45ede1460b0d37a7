package query

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/ground/plaintext"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/schema"
)

// maxQueryBytes is ClickHouse's own default limit.
const maxQueryBytes = 256 << 10

// SQL reads a user's query.
func SQL(source io.Reader) (string, error) {
	text, err := io.ReadAll(io.LimitReader(plaintext.Reader(source), maxQueryBytes+1))
	formatClause := regexp.MustCompile(`(?i)\sFORMAT\s+(TSV|TabSeparated|CSV|JSON|Pretty|Vertical|Parquet|Markdown|Values|Null|Native)\w*$`)
	switch sql := strings.TrimRight(string(text), "; \t\r\n"); {
	case err != nil:
		return "", err
	case len(text) > maxQueryBytes:
		return "", fmt.Errorf("a query may be at most %d KiB long", maxQueryBytes>>10)
	case sql == "":
		return "", model.Mistakef("the query is empty")
	case formatClause.MatchString(sql):
		return "", model.Mistakef("leave out the FORMAT clause, and use --format")
	default:
		return sql, nil
	}
}

// ReadsPrices reports whether a query names a view that must be priced first.
func ReadsPrices(sql string) bool {
	return regexp.MustCompile(`\b(charges|team_usage_hourly)\b`).MatchString(sql)
}

// NamedReport returns the SQL of a report that comes with kubetoll.
func NamedReport(name string) (string, error) {
	reports, err := schema.Reports()
	if at := slices.IndexFunc(reports, func(report schema.Report) bool { return report.Name == name }); at >= 0 {
		return reports[at].SQL, nil
	}
	return "", cmp.Or(err, model.Mistakef("there is no report %.70q: use %s", name, strings.Join(ReportNames(), ", ")))
}

// ReportNames lists what NamedReport accepts.
func ReportNames() (names []string) {
	reports, _ := schema.Reports() // NamedReport tells of a failure.
	for _, report := range reports {
		names = append(names, report.Name)
	}
	return names
}
