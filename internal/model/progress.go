package model

// Progress says how far one queue on the way to the store has been drained.
type Progress struct {
	// Queue names a spool or a Kafka partition.
	Queue string
	// At is when this was noted.
	At Micros
	// Drained is a time before which all that entered the queue has left it. It is LatestTime for a
	// spool that was closed empty.
	Drained Micros
	// Waiting is a partition's records, or a spool's bytes.
	Waiting int64
}
