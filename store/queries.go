package store

import (
	"context"
	"embed"
	"fmt"
	"strconv"
	"strings"
	"text/template"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/kubetoll/kubetoll/internal/model"
)

//go:embed queries/*.sql
var queryFiles embed.FS

// parseQueries reads the statements that are too long to stand beside their scans, or whose shape depends on the question.
// Users' text enters them only through `text` and `texts`, or as the driver's named arguments.
func parseQueries() (*template.Template, error) {
	return template.New("").Funcs(template.FuncMap{
		"text": stringLiteral, "texts": stringArray, "numbers": numberArray, "name": quoteIdentifier,
		"seconds": func(t model.Micros) int64 { return int64(t / model.Second) },
		"drivers": model.DriverTable,
	}).ParseFS(queryFiles, "queries/*.sql")
}

// render writes out the statement that a file defines under a name.
func (s *Store) render(name string, arguments any) (string, error) {
	var statement strings.Builder
	err := s.queries.ExecuteTemplate(&statement, name, arguments)
	return strings.TrimSpace(statement.String()), err
}

func (s *Store) execTemplate(ctx context.Context, clusters []string, name string, arguments any) error {
	statement, err := s.render(name, arguments)
	if err != nil {
		return err
	}
	return s.conn.Exec(withSettings(asNewRows(ctx), clickhouse.Settings{"max_query_size": maxUsageQueryBytes}), strings.ReplaceAll(statement, ofCluster, "cluster IN "+stringArray(clusters)))
}

// eachTemplateRow is eachRow for the query that a template gives.
func (s *Store) eachTemplateRow(ctx context.Context, into []any, visit func() error, name string, arguments any, named ...any) error {
	query, err := s.render(name, arguments)
	if err != nil {
		return err
	}
	return s.eachRow(ctx, into, visit, query, named...)
}

func numberArray(numbers []uint64) string {
	texts := make([]string, len(numbers))
	for i, number := range numbers {
		texts[i] = strconv.FormatUint(number, 10)
	}
	return "[" + strings.Join(texts, ",") + "]"
}

func stringArray(values []string) string {
	literals := make([]string, len(values))
	for i, value := range values {
		literals[i] = stringLiteral(value)
	}
	return "[" + strings.Join(literals, ",") + "]"
}

// stringLiteral writes all but letters and digits in hex, so that neither the server nor the driver's own
// placeholder syntax can find anything in a user's text.
func stringLiteral(value string) string {
	literal := []byte{'\''}
	for _, c := range []byte(value) {
		if c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' || c == '-' || c == '.' {
			literal = append(literal, c)
		} else {
			literal = fmt.Appendf(literal, `\x%02X`, c)
		}
	}
	return string(append(literal, '\''))
}

// eachClusterTemplateRow is eachClusterRow for the query that a template gives.
func (s *Store) eachClusterTemplateRow(ctx context.Context, cluster string, into []any, visit func() error, name string, arguments any, named ...any) error {
	write := func() (string, error) { return s.render(name, arguments) }
	return s.ask(ctx, &asker{cluster, into, visit}, fmt.Sprintf("%s%#v", name, arguments), write, named)
}
