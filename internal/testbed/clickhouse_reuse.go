package testbed

import (
	"strings"
)

// MigratedClickHouse is ClickHouseHTTP for a test that needs no new database, only an empty one. Migrating takes
// seconds, so it may be one that an earlier test has left with its tables unchanged. migrate is called in any case.
func MigratedClickHouse(t T, migrate func(dsn string)) string {
	t.Helper()
	server := sharedClickHouse(t)
	name := takeIdleDatabase()
	if name == "" {
		name = server.createDatabase(t)
	}
	// What a test leaves running could write into the next one's tables.
	state := `SELECT sum(cityHash64(create_table_query)),
		(SELECT count() FROM system.processes WHERE current_database = '` + name + `'),
		(SELECT count() FROM system.mutations WHERE database = '` + name + `' AND NOT is_done)
		FROM system.tables WHERE database = '` + name + `'`
	var migrated string
	t.Cleanup(func() {
		if server.Query(t, state) != migrated {
			server.dropDatabase(name)
			return
		}
		for table := range strings.FieldsSeq(server.Query(t, "SELECT DISTINCT table FROM system.parts WHERE active AND table != 'schema_migrations' AND database = '"+name+"'")) {
			server.Query(t, "TRUNCATE TABLE "+name+"."+table)
		}
		shared.Lock()
		defer shared.Unlock()
		shared.idle = append(shared.idle, name)
	})
	migrate(server.HTTPDSN(name))
	migrated = server.Query(t, state)
	return server.HTTPDSN(name)
}

func takeIdleDatabase() (name string) {
	shared.Lock()
	defer shared.Unlock()
	if last := len(shared.idle) - 1; last >= 0 {
		name, shared.idle = shared.idle[last], shared.idle[:last]
	}
	return name
}
