package main

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/benchmarks/internal/fleet"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

// importSuite times a 5 GB log from the page cache to the empty tables of a running engine.
func importSuite(b *bench) {
	requests, path := b.sized(2_500_000), filepath.Join(b.TempDir(), "audit.log")
	file, err := os.Create(path)
	b.must(err)
	events, err := b.generator(fleet.Large()).WriteLog(file, requests, monthStart().Add(10*time.Minute), busyPeriod(requests))
	b.must(errors.Join(err, file.Sync(), file.Close()))

	var peak float64
	importOn := func(cores string) func(*bench) float64 {
		return func(b *bench) float64 {
			cli := testbed.Kubetoll(b)
			pinned := func(args ...string) *exec.Cmd {
				command := exec.Command("taskset", append([]string{"--cpu-list", cores, cli.Path}, args...)...)
				command.Env = cli.Env
				return command
			}
			// An idle console starts the engine on the same cores, and makes the tables.
			addr := testbed.FreeAddr(b)
			testbed.StartProcess(b, pinned("console", "--console", addr)).WaitForPort(b, addr)
			cli.Run("recompute")
			used := b.measure(pinned("import", path))
			b.expectRequests(cli, requests)
			peak = max(peak, used.peakMB)
			return used.wall
		}
	}
	cached := func(name string, run func(*bench) float64) contestant {
		return contestant{name, func(b *bench) (float64, string) {
			// The system may have dropped the log from its cache since the last turn.
			b.countLines(path, events)
			return run(b), ""
		}}
	}
	results := b.compete(
		cached("kubetoll import, two cores", importOn("0,1")),
		cached("kubetoll import, one core", importOn("0")),
		cached("ClickHouse reading the log, two cores", func(b *bench) float64 { return b.readByClickHouse(path, "0,1", requests) }),
		cached("ClickHouse reading the log, one core", func(b *bench) float64 { return b.readByClickHouse(path, "0", requests) }),
		cached("finding the line ends, one core", func(b *bench) float64 { return b.countLines(path, events) }),
	)
	for _, r := range results {
		show(r.name, "%6.1f s (%.1f to %.1f), %8.0f events/s, %5.2f × the first's time", r.figure, r.least, r.most, float64(events)/r.figure, r.figure/results[0].figure)
	}
	info, err := os.Stat(path)
	b.must(err)
	show("import's own memory", "%.0f MB on a log of %.1f GB", peak, float64(info.Size())/1e9)
}

func (b *bench) readByClickHouse(path, cores string, requests int) float64 {
	e := b.startEngine()
	testbed.Output(b, exec.Command("taskset", "--all-tasks", "--cpu-list", "--pid", cores, strconv.Itoa(e.PID(b))))
	e.ask(b.peerSQL("events.sql"))
	began := time.Now()
	e.ask(strings.Replace(b.peerSQL("read_log.sql"), "$LOG", path, 1))
	took := time.Since(began).Seconds()
	if stored := b.number(e.ask("SELECT count() FROM events FINAL WHERE toYear(received) = 2025")); stored != float64(requests) {
		b.Fatalf("ClickHouse stored %.0f of %d requests", stored, requests)
	}
	return took
}

func (b *bench) countLines(path string, want int) float64 {
	began := time.Now()
	file, err := os.Open(path)
	b.must(err)
	defer file.Close()
	lines, buffer := 0, make([]byte, 256<<10)
	for {
		n, err := file.Read(buffer)
		if lines += bytes.Count(buffer[:n], []byte{'\n'}); errors.Is(err, io.EOF) {
			break
		}
		b.must(err)
	}
	if lines != want {
		b.Fatalf("found %d of %d lines", lines, want)
	}
	return time.Since(began).Seconds()
}

// importGenerated pipes a made-up log into `import`, so that it need not fit on the disk.
func (b *bench) importGenerated(cli *testbed.CLI, shape fleet.Shape, requests int, start time.Time, period time.Duration) cost {
	return b.importGeneratedInto(cli, cluster, shape, requests, start, period)
}

func (b *bench) importGeneratedInto(cli *testbed.CLI, cluster string, shape fleet.Shape, requests int, start time.Time, period time.Duration) cost {
	generator := b.generator(shape)
	reader, writer, err := os.Pipe()
	b.must(err)
	defer reader.Close()
	written := make(chan error, 1)
	go func() {
		_, err := generator.WriteLog(writer, requests, start, period)
		written <- errors.Join(err, writer.Close())
	}()
	command := cli.Command("import", "--cluster", cluster, "-")
	command.Stdin = reader
	used := b.measure(command)
	b.must(<-written)
	return used
}
