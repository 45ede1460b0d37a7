package model

import (
	"context"
	"time"
)

// A source that is polled each minute, and may rest for some more, has been read up to less than this ago.
const usualSourceLag = 15 * Minute

// SourceStatus says how far a source has been read.
type SourceStatus struct {
	// Source is its Name.
	Source string
	// At is when this was noted, or zero if nothing has tried to read the source.
	At Micros
	// ReadTo is a time before which all that the source then showed is stored, or zero.
	ReadTo Micros
	// Settled is an earlier time, before which no latecomer is expected either.
	Settled Micros
	// Error is why the last poll failed, and Warning what its entries seem to lack. Either may be empty.
	Error, Warning string
}

// Lag is how long ago ReadTo is, or zero while that is.
func (s SourceStatus) Lag(now Micros) time.Duration {
	if s.ReadTo == 0 {
		return 0
	}
	return time.Duration(max(0, now-s.ReadTo)) * time.Microsecond
}

// Behind reports whether the source is further back than one that is kept up with.
func (s SourceStatus) Behind(now Micros) bool { return now-s.ReadTo > usualSourceLag }

// Checkpoint says how much of one part of a source is stored: of a log group, an object or a partition.
type Checkpoint struct {
	Key string
	// Position is a time, a number of bytes or an offset.
	Position int64
	// Version tells an object from an earlier one of the same key.
	Version string
}

// Pulls is a store's records of sources. A checkpoint only ever says that what precedes it is stored, so two
// processes that read one source merely repeat each other's work.
type Pulls interface {
	// Checkpoints returns those of a source whose keys lie from first to last, by key.
	Checkpoints(ctx context.Context, source, first, last string) (map[string]Checkpoint, error)
	SaveCheckpoints(ctx context.Context, source string, checkpoints []Checkpoint) error

	// Statuses returns the last note on each of the sources, in their order.
	Statuses(ctx context.Context, sources []Source) ([]SourceStatus, error)
	NoteStatus(ctx context.Context, status SourceStatus) error

	// Holders returns the process that last took each source's lease, if it did so of late.
	Holders(ctx context.Context, within time.Duration) (map[string]uint64, error)
	// Hold takes or renews leases. The holder zero gives them up.
	Hold(ctx context.Context, holder uint64, sources []string) error

	// ClusterNames returns every claim, earliest first. It sees each one that was stored before the call.
	ClusterNames(ctx context.Context) ([]NameClaim, error)
	ClaimName(ctx context.Context, claim NameClaim) error
}
