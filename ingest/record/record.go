// Package record is the form in which facts wait in Kafka and in the spool: allow-listed fields of
// the fact types, compressed with zstd. No body of a request or a response has a place in it.
package record

import (
	"context"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	// Format is the version of the encoding that this release writes, and the newest that it reads.
	// Format 2 adds the lengths of a request's events.
	Format = 2
	// MaxBytes bounds a record's value, and leaves room for headers within Kafka's default of 1 MiB.
	MaxBytes = 1000 << 10

	maxPlainBytes = 8 << 20
	maxFacts      = 8192
)

// Kind says what a record holds.
type Kind string

// The kinds of record. The values are stored.
const (
	// Foreign is a record that another program wrote: audit events in a shape that import reads.
	Foreign  Kind = ""
	Requests Kind = "requests"
	Spans    Kind = "spans"
	Rejects  Kind = "rejects"
	Progress Kind = "progress"
	refused  Kind = "refused"
)

// Record is facts of one kind about one cluster.
type Record struct {
	// Cluster may be empty unless the record holds requests or spans.
	Cluster string
	Kind    Kind
	Format  int
	Value   []byte
	// Origin is set on a record that was read from Kafka.
	Origin model.Offsets
}

// Writer is the next stage for records. WriteRecords returns nil only once all are on disk. It does
// not modify them, may be called concurrently, and may be given the same records again.
type Writer interface {
	WriteRecords(ctx context.Context, records []Record) error
}

// WriterFunc makes a function a Writer.
type WriterFunc func(ctx context.Context, records []Record) error

// WriteRecords calls f.
func (f WriterFunc) WriteRecords(ctx context.Context, records []Record) error { return f(ctx, records) }
