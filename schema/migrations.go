// Package schema holds kubetoll's ClickHouse migrations and named reports as SQL files.
package schema

import (
	"embed"
	"fmt"
	"path"
	"strconv"
	"strings"
)

//go:embed migrations/*.sql
var migrationFiles embed.FS

// Migration is one step of the schema. Each statement is idempotent, so several processes may
// apply a step at once, and one that was cut short is simply applied again.
type Migration struct {
	Version    uint32
	Name       string
	Statements []string
}

// Migrations returns every step, oldest first.
func Migrations() ([]Migration, error) {
	files, err := migrationFiles.ReadDir("migrations")
	if err != nil {
		return nil, err
	}
	var migrations []Migration
	for _, file := range files {
		number, name, _ := strings.Cut(strings.TrimSuffix(file.Name(), ".sql"), "_")
		version, err := strconv.ParseUint(number, 10, 32)
		if err != nil {
			return nil, fmt.Errorf("migration %s is not named NNNN_name.sql: %w", file.Name(), err)
		}
		text, err := migrationFiles.ReadFile(path.Join("migrations", file.Name()))
		if err != nil {
			return nil, err
		}
		migrations = append(migrations, Migration{Version: uint32(version), Name: name, Statements: statements(string(text))})
	}
	return migrations, nil
}

// statements splits a file at semicolons that end a line, and drops comment lines.
func statements(text string) []string {
	var all, lines []string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line == "" || strings.HasPrefix(line, "--") {
			continue
		}
		line, ends := strings.CutSuffix(line, ";")
		lines = append(lines, line)
		if ends {
			all, lines = append(all, strings.Join(lines, "\n")), nil
		}
	}
	if len(lines) > 0 {
		all = append(all, strings.Join(lines, "\n"))
	}
	return all
}
