package logfile

import (
	"errors"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// maxNamed bounds each list in a Summary.
const maxNamed = 20

// Summary says what was found in some logs.
type Summary struct {
	// Files counts the files and archive members that were audit logs.
	Files int64
	// Formats names the shapes that events came in.
	Formats []string
	// Origins holds the resource IDs of the first clusters that a provider's records said they were from.
	Origins []string
	// Period spans the times at which the requests were received. It is zero if there are none.
	Period model.Interval

	// Events counts the events that were read, at any stage.
	Events int64
	// Counted is the events past the stage RequestReceived. A request may have several.
	Counted int64
	// Reads is the counted events that get, list or watch.
	Reads int64
	// Recovered is the counted events that were cut short.
	Recovered int64
	// Relogged is the counted events that an aggregated apiserver may have logged again.
	Relogged int64
	// Rejected counts the events and lines that could not be read.
	Rejected int64
	// Unrelated counts the lines and records of other logs that shared the stream.
	Unrelated int64

	// Skipped names the first of SkippedCount files that were no audit logs.
	Skipped      []Problem
	SkippedCount int64
	// Failed names the first of FailedCount files that could not be read to their end.
	Failed      []Problem
	FailedCount int64
}

// Problem is what was wrong with a file.
type Problem struct {
	Name string
	Err  error
}

func (p Problem) Error() string { return p.Name + ": " + p.Err.Error() }
func (p Problem) Unwrap() error { return p.Err }

// note files a problem as a skipped file or as a failed one.
func (s *Summary) note(name string, err error) {
	if errors.Is(err, ErrNotAuditLog) {
		s.Skipped, s.SkippedCount = appendFirst(s.Skipped, Problem{name, err}), s.SkippedCount+1
	} else {
		s.fail(name, err)
	}
}

func (s *Summary) fail(name string, err error) {
	s.Failed, s.FailedCount = appendFirst(s.Failed, Problem{name, err}), s.FailedCount+1
}

func (s *Summary) count(request *model.Request) {
	s.Counted++
	s.cover(model.Interval{From: request.Received, To: request.Received + 1})
	switch request.Call.Verb {
	case "get", "list", "watch":
		s.Reads++
	}
	if request.Flaws&model.Relogged != 0 {
		s.Relogged++
	}
}

func (s *Summary) cover(period model.Interval) {
	if s.Period.To == 0 {
		s.Period = period
	} else if period.To != 0 {
		s.Period = model.Interval{From: min(s.Period.From, period.From), To: max(s.Period.To, period.To)}
	}
}

func (s *Summary) add(other *Summary) {
	s.Files += other.Files
	s.Formats = union(s.Formats, other.Formats...)
	s.Origins = union(s.Origins, other.Origins...)
	s.cover(other.Period)
	s.Events += other.Events
	s.Counted += other.Counted
	s.Reads += other.Reads
	s.Recovered += other.Recovered
	s.Relogged += other.Relogged
	s.Rejected += other.Rejected
	s.Unrelated += other.Unrelated
	s.Skipped, s.SkippedCount = appendFirst(s.Skipped, other.Skipped...), s.SkippedCount+other.SkippedCount
	s.Failed, s.FailedCount = appendFirst(s.Failed, other.Failed...), s.FailedCount+other.FailedCount
}

func appendFirst[T any](list []T, more ...T) []T {
	return append(list, more[:min(len(more), maxNamed-len(list))]...)
}

func union(names []string, more ...string) []string {
	for _, name := range more {
		if !slices.Contains(names, name) {
			names = appendFirst(names, name)
		}
	}
	return names
}
