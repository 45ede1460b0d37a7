package model

// Chunk is some rows of one table, in ClickHouse's RowBinary format.
type Chunk struct {
	Table   string        `json:"table"`
	Columns []ChunkColumn `json:"columns"`
	Rows    int64         `json:"rows"`
	Data    []byte        `json:"-"`
}

// ChunkColumn is a column's name and its ClickHouse type.
type ChunkColumn struct {
	Name string `json:"name"`
	Type string `json:"type"`
}
