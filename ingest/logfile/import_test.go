package logfile

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
)

type sinkFunc func(model.Batch) error

func (f sinkFunc) Write(_ context.Context, batches ...model.Batch) error { return f(batches[0]) }

func TestImportOnManyCoresAgreesWithOneParser(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	lines := strings.Split(recordedLog("metadata"), "\n")[:4000]
	shapes := map[string]string{"CRI": criLog(lines), "indented": indented("[" + strings.Join(lines, ",") + "]")}
	for n := 100; n < len(lines); n += 311 {
		lines[n] = lines[n][:n%300+1]
	}
	shapes["plain"], shapes["prefixed"] = plain(lines), gzipped(each(lines, wrapperTimeText+" <@>\n", ""))
	for name, input := range shapes {
		want, wantSummary, _ := parse(t, input)
		var got model.Batch
		var read atomic.Int64
		summary, err := Import(t.Context(), []Source{ReaderSource("log", strings.NewReader(input))}, ImportOptions{
			Progress: func(bytes int) { read.Add(int64(bytes)) },
			Sink: sinkFunc(func(batch model.Batch) error {
				got.Requests, got.Rejects = append(got.Requests, batch.Requests...), append(got.Rejects, batch.Rejects...)
				return nil
			}),
		})
		if err != nil || fmt.Sprint(summary) != fmt.Sprint(wantSummary) || read.Load() != int64(len(input)) {
			t.Errorf("%s: read %d of %d bytes, with the error %v\n got %+v\nwant %+v", name, read.Load(), len(input), err, summary, wantSummary)
		}
		sorted := func(batch model.Batch) []string {
			lines := describe(batch.Requests)
			for _, reject := range batch.Rejects {
				lines = append(lines, fmt.Sprint(reject))
			}
			return slices.Sorted(slices.Values(lines))
		}
		mustMatch(t, sorted(got), sorted(want))
	}
}

func TestImportWritesBoundedBatchesAndStopsWithItsSink(t *testing.T) {
	const thousands = 400
	thousand := strings.Repeat(`{"auditID":"1","stage":"Panic","verb":"get","timestamp":"2026-01-05T10:00:00.000000Z"}`+"\n", 1000)
	run := func(sink sinkFunc) error {
		sources := slices.Repeat([]Source{{}}, 4)
		for i := range sources {
			sources[i] = ReaderSource("log", strings.NewReader(strings.Repeat(thousand, thousands/len(sources))))
		}
		_, err := Import(t.Context(), sources, ImportOptions{Cluster: "prod", Sink: sink})
		return err
	}
	total, batches := 0, 0
	err := run(func(batch model.Batch) error {
		total, batches = total+len(batch.Requests), batches+1
		if len(batch.Requests) > batchRequests+flushRequests || batch.Cluster != "prod" {
			return fmt.Errorf("a batch of %d for %q", len(batch.Requests), batch.Cluster)
		}
		return nil
	})
	if err != nil || total != thousands*1000 || batches > 4 {
		t.Errorf("%d requests in %d batches: %v", total, batches, err)
	}
	full := errors.New("the disk is full")
	if err := run(func(model.Batch) error { return full }); !errors.Is(err, full) {
		t.Errorf("a failing sink gives %v", err)
	}
}

func TestImportSkipsInAFolderWhatFailsByName(t *testing.T) {
	dir := t.TempDir()
	must(0, os.Mkdir(filepath.Join(dir, "stream"), 0o700))
	for name, content := range map[string]string{
		"stream/000000.gz": gzipped(plain(events(3, 0))), "aws-logs-write-test": "Permission Check Successful", "empty": "",
		"cut.gz": gzipped(plain(events(1, 0)))[:30],
	} {
		must(0, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	must(0, os.Symlink(dir, filepath.Join(dir, "loop")))
	must(0, os.Symlink("nowhere", filepath.Join(dir, "dangling")))
	outcome := func(names ...string) string {
		var sources []Source
		for _, name := range names {
			sources = append(sources, must(PathSources(filepath.Join(dir, name)))...)
		}
		summary := must(Import(t.Context(), sources, ImportOptions{Sink: sinkFunc(func(model.Batch) error { return nil })}))
		text := fmt.Sprint(summary.Events, " events")
		for _, problem := range summary.Skipped {
			text += ", skipped " + filepath.Base(problem.Name)
		}
		for _, problem := range summary.Failed {
			text += ", failed " + filepath.Base(problem.Name)
		}
		return text
	}
	mustMatch(t, []string{outcome("loop"), outcome("stream", "aws-logs-write-test", "empty")}, []string{
		"3 events, skipped aws-logs-write-test, skipped empty, failed cut.gz, failed dangling",
		"3 events, skipped empty, failed aws-logs-write-test",
	})
}
