package model

import (
	"fmt"
	"strings"
)

// Reject names input that could not be read. It never quotes the input, which may hold a secret.
type Reject struct {
	// Place is a file and line, or a batch and index.
	Place  string
	Reason string
	// Event is the unreadable event cut down to allow-listed fields, as JSON, or empty. A replay reads it again.
	Event string
	// Offsets is where in Kafka the input lies, if a replay can fetch it from there.
	Offsets Offsets
	// Expired marks offsets that Kafka dropped before they were read.
	Expired bool
}

// Identified reports whether Event holds an audit ID, and so stands for one request.
func (r *Reject) Identified() bool { return strings.HasPrefix(r.Event, `{"auditID":`) }

// Offsets is a run of Kafka records. It includes From and excludes To. The zero value is none.
type Offsets struct {
	Topic     string
	Partition int
	From, To  int64
}

func (o Offsets) String() string {
	if o.To-o.From > 1 {
		return fmt.Sprintf("topic %s, partition %d, offsets %d to %d", o.Topic, o.Partition, o.From, o.To-1)
	}
	return fmt.Sprintf("topic %s, partition %d, offset %d", o.Topic, o.Partition, o.From)
}

// StoredReject is a Reject as the store keeps it.
type StoredReject struct {
	Reject
	// Cluster is empty if it is not known.
	Cluster string
	At      Micros
}

// RejectCount sums up a cluster's rejects that are not cleared.
type RejectCount struct {
	Cluster string
	// Unreadable counts events and records, and Expired the Kafka records that were never read.
	Unreadable, Expired int64
	Latest              Micros
}
