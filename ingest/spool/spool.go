// Package spool is a bounded queue of records on disk. A receiver acknowledges what it has written
// here, and drains it to Kafka or the store when they can take it.
package spool

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/kubetoll/kubetoll/ingest/record"
)

const (
	// A segment is drained in one write. This is about 100,000 requests.
	segmentBytes = 4 << 20
	// A write's result stands for so long. After that only another can tell, and an unready receiver is sent none.
	successMemory, failureMemory = time.Second, 5 * time.Second
	// probeBytes is about what a large post takes.
	probeBytes = 64 << 10
)

// ErrFull means that a write would take the spool past its limit.
var ErrFull = errors.New("the spool is full")

// Options configure a Spool.
type Options struct {
	Dir      string
	MaxBytes int64
	Log      *slog.Logger
	// Metrics may be nil.
	Metrics prometheus.Registerer
}

// Spool is a record.Writer.
type Spool struct {
	options Options
	name    string
	writer  record.Writer
	encoder *record.Encoder
	// unreadable holds the segments that the drainer has reported and left alone.
	unreadable map[string]bool

	mu          sync.Mutex
	active      *os.File
	activeBytes int64
	usedBytes   int64
	frames      []byte
	// failure is the result of the last write, at triedAt.
	failure error
	triedAt time.Time
}

// Open makes the folder if it is missing. What earlier processes left in it is drained with the rest.
func Open(options Options) (*Spool, error) {
	if err := os.MkdirAll(options.Dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the spool: %w", err)
	}
	backlog, err := Inspect(options.Dir)
	if err = errors.Join(err, syncDir(filepath.Dir(filepath.Clean(options.Dir)))); err != nil {
		return nil, fmt.Errorf("open the spool: %w", err)
	}
	s := &Spool{
		options: options, name: queueName(options.Dir), encoder: record.NewEncoder(),
		unreadable: map[string]bool{}, usedBytes: backlog.Bytes,
	}
	s.writer = record.Coalesce(record.WriterFunc(s.commit))
	s.registerMetrics()
	return s, nil
}

// WriteRecords returns once the records are synced to disk.
func (s *Spool) WriteRecords(ctx context.Context, records []record.Record) error {
	return s.writer.WriteRecords(ctx, records)
}

// Ready returns an error if a write has just failed, or the next would.
func (s *Spool) Ready() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.usedBytes >= s.options.MaxBytes-min(record.MaxBytes, s.options.MaxBytes/10) {
		return ErrFull
	}
	if age := time.Since(s.triedAt); age > failureMemory || age > successMemory && s.failure == nil {
		s.failure, s.triedAt = probe(s.options.Dir), time.Now()
	}
	return s.failure
}

// probe tries a write that leaves nothing behind.
func probe(dir string) error {
	file, err := os.CreateTemp(dir, "probe")
	if err != nil {
		return err
	}
	if err = os.Remove(file.Name()); err == nil {
		_, err = file.Write(make([]byte, probeBytes))
	}
	return errors.Join(err, file.Sync(), file.Close())
}

// Close releases the segment that is being written.
func (s *Spool) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seal()
}

func (s *Spool) commit(_ context.Context, records []record.Record) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.frames = s.frames[:0]
	if s.active == nil {
		s.frames = append(s.frames, segmentHeader()...)
	}
	for _, r := range records {
		s.frames = appendFrame(s.frames, r)
	}
	s.failure = s.appendSynced(s.frames)
	s.triedAt = time.Now()
	return s.failure
}

func (s *Spool) appendSynced(frames []byte) (err error) {
	size := int64(len(frames))
	if s.usedBytes+size > s.options.MaxBytes {
		return ErrFull
	}
	if s.active == nil {
		if s.active, err = createSegment(s.options.Dir); err != nil {
			return err
		}
	}
	if _, err = s.active.Write(frames); err == nil {
		err = s.active.Sync()
	}
	if err != nil {
		// Nothing more goes into a file whose state is unknown.
		if s.activeBytes == 0 {
			_ = os.Remove(s.active.Name())
		} else {
			_ = s.active.Truncate(s.activeBytes)
		}
		s.seal()
		return err
	}
	s.usedBytes += size
	if s.activeBytes += size; s.activeBytes >= segmentBytes {
		s.seal()
	}
	return nil
}

// seal gives the active segment up to be drained.
func (s *Spool) seal() {
	if s.active != nil {
		_ = s.active.Close() // all that was acknowledged is synced
		s.active, s.activeBytes = nil, 0
	}
}

func (s *Spool) registerMetrics() {
	gauge := func(name, help string, value func(Backlog) float64) {
		promauto.With(s.options.Metrics).NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 {
			backlog, _ := Inspect(s.options.Dir) // the drainer reports an unreadable folder
			return value(backlog)
		})
	}
	gauge("kubetoll_spool_bytes", "Bytes that wait in the spool.", func(b Backlog) float64 { return float64(b.Bytes) })
	gauge("kubetoll_spool_limit_bytes", "The most that the spool may hold.", func(Backlog) float64 { return float64(s.options.MaxBytes) })
	gauge("kubetoll_spool_oldest_age_seconds", "Age of the oldest segment in the spool.", func(b Backlog) float64 {
		if b.Oldest.IsZero() {
			return 0
		}
		return time.Since(b.Oldest).Seconds()
	})
}
