package model

// ResultColumn is a column of a query's result. Type is ClickHouse's name for it.
type ResultColumn struct{ Name, Type string }

// ResultWriter takes the result of a user's query: the columns once, then each row.
type ResultWriter interface {
	Columns(columns []ResultColumn) error
	// Row gets values of the types that clickhouse-go scans into. It must not keep the slice.
	Row(values []any) error
}
