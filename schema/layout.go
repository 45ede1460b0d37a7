package schema

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Layout is how the tables spread over servers. The zero Layout is one server, or ClickHouse Cloud.
type Layout struct {
	// Cluster names an entry of ClickHouse's remote_servers.
	Cluster string
	// Replicated needs Keeper, and the macros {shard} and {replica}.
	Replicated bool
}

// isSharded reports whether a table is split over the shards. The others are small, and stay whole.
func (l Layout) isSharded(table string) bool {
	return l.Cluster != "" && slices.Contains([]string{"request_facts", "stage_facts", "span_facts"}, table)
}

// LocalTable names the table that holds each server's own rows of a table.
func (l Layout) LocalTable(table string) string {
	if l.isSharded(table) {
		return table + "_local"
	}
	return table
}

// Statements turns one statement of a migration into those that each server runs.
func (l Layout) Statements(statement string) []string {
	if table, _, adds := addedColumn(statement); adds && l.isSharded(table) {
		return []string{strings.Replace(statement, table, l.LocalTable(table), 1), statement}
	}
	if table, _, sets := changedSetting(statement); sets {
		return []string{strings.Replace(statement, table, l.LocalTable(table), 1)}
	}
	if table, _, _, recodes := changedCodec(statement); recodes {
		return []string{strings.Replace(statement, table, l.LocalTable(table), 1)}
	}
	created := regexp.MustCompile(`^CREATE TABLE IF NOT EXISTS (\w+)`).FindStringSubmatch(statement)
	if l.Cluster == "" || created == nil {
		return []string{statement}
	}
	table := created[1]
	if l.Replicated {
		statement = l.replicate(table, withLaterChanges(table, statement))
	}
	if !l.isSharded(table) {
		return []string{statement}
	}
	local := l.LocalTable(table)
	return []string{
		strings.Replace(statement, table, local, 1),
		// Copies of a request, and its span, meet on one shard.
		fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s AS %s ENGINE = Distributed('%s', currentDatabase(), '%s', cityHash64(cluster, id))",
			table, local, l.Cluster, local),
	}
}

func (l Layout) replicate(table, statement string) string {
	// A whole table has a copy on every server of every shard.
	place := "'/kubetoll/{database}/" + table + "', '{shard}-{replica}'"
	if l.isSharded(table) {
		place = "'/kubetoll/{database}/" + table + "/{shard}', '{replica}'"
	}
	engine := regexp.MustCompile(`ENGINE = (\w*MergeTree)(?:\((\w+)\))?`).FindStringSubmatch(statement)
	if engine == nil {
		return statement
	}
	if engine[2] != "" {
		place += ", " + engine[2]
	}
	return strings.Replace(statement, engine[0], "ENGINE = Replicated"+engine[1]+"("+place+")", 1)
}

// addedColumn, changedSetting and changedCodec take apart the forms of ALTER that migrations use.
func addedColumn(statement string) (table, definition string, adds bool) {
	rest, alters := strings.CutPrefix(statement, "ALTER TABLE ")
	table, definition, adds = strings.Cut(rest, " ADD COLUMN IF NOT EXISTS ")
	return table, definition, alters && adds
}

func changedSetting(statement string) (table, setting string, sets bool) {
	rest, alters := strings.CutPrefix(statement, "ALTER TABLE ")
	table, setting, sets = strings.Cut(rest, " MODIFY SETTING ")
	return table, setting, alters && sets
}

func changedCodec(statement string) (table, column, codec string, recodes bool) {
	if m := regexp.MustCompile(`^ALTER TABLE (\w+) MODIFY COLUMN (\w+) (CODEC\(.*\))$`).FindStringSubmatch(statement); m != nil {
		return m[1], m[2], m[3], true
	}
	return "", "", "", false
}

// withLaterChanges creates a table with the columns and settings that later migrations give it. Keeper refuses a new replica
// whose columns differ from the others'.
func withLaterChanges(table, create string) string {
	// Whoever has a migration's statement has read these files without an error.
	migrations, _ := Migrations()
	for _, migration := range migrations {
		for _, statement := range migration.Statements {
			if altered, definition, adds := addedColumn(statement); adds && altered == table {
				create = strings.Replace(create, "\n)\nENGINE", ",\n"+definition+"\n)\nENGINE", 1)
			}
			if altered, column, codec, recodes := changedCodec(statement); recodes && altered == table {
				create = regexp.MustCompile(`(\n`+column+` \w+ )CODEC\(.*\)`).ReplaceAllString(create, "${1}"+codec)
			}
			if altered, setting, sets := changedSetting(statement); sets && altered == table {
				name, _, _ := strings.Cut(setting, " ")
				create = regexp.MustCompile(name+` = \w+`).ReplaceAllLiteralString(create, setting)
			}
		}
	}
	return create
}
