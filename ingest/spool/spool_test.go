package spool_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/kubetoll/kubetoll/ingest/record"
	"github.com/kubetoll/kubetoll/ingest/spool"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

// collector is the next stage. It keeps the values of requests, and decodes the rest.
type collector struct {
	mu     sync.Mutex
	values []string
	others record.Contents
	err    error
}

func (c *collector) WriteRecords(_ context.Context, records []record.Record) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range records {
		if c.err != nil {
			break
		} else if r.Kind == record.Requests && r.Cluster == "prod" && (r.Format == 1 || r.Format == record.Format) {
			c.values = append(c.values, string(r.Value))
		} else {
			c.err = record.NewDecoder().Decode(r, &c.others)
		}
	}
	return c.err
}

func open(t *testing.T, dir string, limit int64) *spool.Spool {
	t.Helper()
	s, err := spool.Open(spool.Options{Dir: dir, MaxBytes: limit, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func put(t *testing.T, s *spool.Spool, value string) error {
	return s.WriteRecords(t.Context(), []record.Record{{Cluster: "prod", Kind: record.Requests, Format: record.Format, Value: []byte(value)}})
}

func flush(t *testing.T, s *spool.Spool) *collector {
	t.Helper()
	next := new(collector)
	if err := s.Flush(t.Context(), next); err != nil {
		t.Fatal(err)
	}
	return next
}

// saved is a segment of the records "first", "second" and "third", as format 1 was released. Never write it again.
func saved(t *testing.T) []byte {
	content, err := os.ReadFile("testdata/format-1.segment")
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func withSegment(t *testing.T, content []byte) (s *spool.Spool, path string) {
	path = testbed.WriteFile(t, filepath.Join(t.TempDir(), "01741064767000000000-TEST.segment"), string(content))
	return open(t, filepath.Dir(path), 1<<20), path
}

func TestASegmentCutAnywhereGivesItsWholeRecords(t *testing.T) {
	content := saved(t)
	s, path := withSegment(t, nil)
	for cut := range len(content) + 1 {
		testbed.WriteFile(t, path, string(content[:cut]))
		want := slices.DeleteFunc([]string{"first", "second", "third"}, func(value string) bool { return !bytes.Contains(content[:cut], []byte(value)) })
		got := flush(t, s)
		if _, err := os.Stat(path); !slices.Equal(got.values, want) || len(got.others.Rejects) > 0 || err == nil {
			t.Fatalf("cut at %d: got %q and rejects %v, want %q and the segment gone", cut, got.values, got.others.Rejects, want)
		}
	}
}

func TestDamageSparesLaterRecordsAndIsReported(t *testing.T) {
	s, path := withSegment(t, bytes.Replace(saved(t), []byte("second"), []byte("secoNd"), 1))
	got := flush(t, s)
	if _, err := os.Stat(path + ".damaged"); !slices.Equal(got.values, []string{"first", "third"}) || len(got.others.Rejects) != 1 || err != nil {
		t.Errorf("got %q, rejects %v, and for the kept file %v", got.values, got.others.Rejects, err)
	}
}

func TestANewerSegmentIsLeftAndBlocksNothing(t *testing.T) {
	s, path := withSegment(t, bytes.Replace(saved(t), []byte("format 1"), []byte("format 99"), 1))
	if err := put(t, s, "later"); err != nil {
		t.Fatal(err)
	}
	got := flush(t, s)
	if _, err := os.Stat(path); err != nil || !slices.Equal(got.values, []string{"later"}) {
		t.Errorf("got %q, and for the segment %v", got.values, err)
	}
	if note := got.others.Progress[0]; note.Waiting == 0 || note.Drained != 1741064767*model.Second {
		t.Errorf("the note should show what waits: %+v", note)
	}
}

func TestAFullSpoolRefusesUntilItIsDrained(t *testing.T) {
	dir, value := t.TempDir(), string(make([]byte, 1000))
	s := open(t, dir, 10_000)
	taken := 0
	for ; put(t, s, value) == nil; taken++ {
	}
	if err := s.Flush(t.Context(), &collector{err: errors.New("down")}); err == nil {
		t.Error("a failed flush returned no error")
	}
	s = open(t, dir, 10_000)
	if backlog, _ := spool.Inspect(dir); taken != 9 || backlog.Bytes > 10_000 || s.Ready() == nil || !errors.Is(put(t, s, value), spool.ErrFull) {
		t.Fatalf("after a restart it should still be full: it took %d records, and holds %d bytes", taken, backlog.Bytes)
	}
	got := flush(t, s)
	if err := put(t, s, value); len(got.values) != taken || got.others.Progress[0].Drained != model.LatestTime || err != nil {
		t.Errorf("drained %d of %d, noted %+v, and then: %v", len(got.values), taken, got.others.Progress, err)
	}
}

func TestAFailingDiskIsNotAcknowledged(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "spool")
	s := open(t, dir, 1<<20)
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	if put(t, s, "lost") == nil {
		t.Fatal("a write without a folder succeeded")
	}
	if err := errors.Join(os.Mkdir(dir, 0o700), put(t, s, "kept")); err != nil || !slices.Equal(flush(t, s).values, []string{"kept"}) {
		t.Errorf("it did not recover: %v", err)
	}
}

func TestSpoolsThatShareAFolderDeliverEachRecordOnce(t *testing.T) {
	var (
		dir, next         = t.TempDir(), new(collector)
		writers, drainers sync.WaitGroup
		want              []string
	)
	ctx, stop := context.WithCancel(t.Context())
	for process := range 3 {
		s := open(t, dir, 1<<20)
		drainers.Go(func() { s.Drain(ctx, next, time.Millisecond) })
		for i := range 100 {
			value := fmt.Sprint(process, "-", i)
			want = append(want, value)
			writers.Go(func() {
				time.Sleep(time.Duration(i) * time.Millisecond)
				if err := put(t, s, value); err != nil {
					t.Error(err)
				}
			})
		}
	}
	writers.Wait()
	testbed.Eventually(t, "an empty folder", func() error {
		if backlog, err := spool.Inspect(dir); err != nil || backlog.Bytes > 0 {
			return fmt.Errorf("%d bytes wait: %w", backlog.Bytes, err)
		}
		return nil
	})
	stop()
	drainers.Wait()
	slices.Sort(want)
	if slices.Sort(next.values); !slices.Equal(next.values, want) {
		t.Errorf("got %d records, want %d", len(next.values), len(want))
	}
}
