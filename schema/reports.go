package schema

import (
	"embed"
	"path"
	"strings"
)

//go:embed reports/*.sql
var reportFiles embed.FS

// Report is a named query over the documented views. It runs unchanged in any ClickHouse client.
type Report struct {
	Name string
	// Summary is the file's first comment line.
	Summary string
	SQL     string
}

// Reports returns the named reports, in order of name.
func Reports() ([]Report, error) {
	files, err := reportFiles.ReadDir("reports")
	if err != nil {
		return nil, err
	}
	var reports []Report
	for _, file := range files {
		text, err := reportFiles.ReadFile(path.Join("reports", file.Name()))
		if err != nil {
			return nil, err
		}
		first, _, _ := strings.Cut(string(text), "\n")
		reports = append(reports, Report{Name: strings.TrimSuffix(file.Name(), ".sql"), Summary: strings.TrimPrefix(first, "-- "), SQL: string(text)})
	}
	return reports, nil
}
