package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/kubetoll/kubetoll/benchmarks/internal/fleet"
	"github.com/kubetoll/kubetoll/internal/testbed"
	"github.com/kubetoll/kubetoll/internal/testbed/provider"
)

// bucketSuite reads the same logs from a folder and from S3's stand-in, which shares the machine's cores.
func bucketSuite(b *bench) {
	const objects, share = 100, 10
	perObject, dir, cloud := b.sized(2_500_000)/objects, b.TempDir(), provider.Start(b, time.Now)
	generator, period := b.generator(fleet.Large()), busyPeriod(perObject)
	var events, bytes int64
	for i := range objects {
		path := filepath.Join(dir, fmt.Sprintf("%03d.log", i))
		file, err := os.Create(path)
		b.must(err)
		written, err := generator.WriteLog(file, perObject, monthStart().Add(10*time.Minute+time.Duration(i)*period), period)
		b.must(errors.Join(err, file.Sync(), file.Close()))
		info, err := os.Stat(path)
		b.must(err)
		cloud.Objects.PutFile("all/"+info.Name(), path, info.Size())
		if events, bytes = events+int64(written), bytes+info.Size(); i < objects/share {
			cloud.Objects.PutFile("some/"+info.Name(), path, info.Size())
		}
	}
	reading := func(name, prefix string, objects int, args ...string) contestant {
		return contestant{name, func(b *bench) (float64, string) {
			cli := b.withBucket(cloud, prefix)
			used := b.measure(cli.Command(args...))
			b.expectRequests(cli, objects*perObject)
			return used.wall, fmt.Sprintf("%5.1f CPU-s, %4.0f MB", used.cpu, used.peakMB)
		}}
	}
	results := b.compete(
		reading("import of the folder", "all/", objects, "import", dir),
		reading("pull of the bucket", "all/", objects, "pull", "--once"),
		reading("pull of a tenth of it", "some/", objects/share, "pull", "--once"),
	)
	for _, r := range results {
		show(r.name, "%6.1f s (%.1f to %.1f), %s", r.figure, r.least, r.most, r.remarks)
	}
	show("pull's speed", "%.0f%% of import's, on %d events in %.1f GB", 100*results[0].figure/results[1].figure, events, float64(bytes)/1e9)
}

// bucketPollSuite reads a million objects, which ten clusters' sinks wrote a minute apart, and then polls for ten new ones.
func bucketPollSuite(b *bench) {
	const sinks = 10
	cloud, old, now := provider.Start(b, time.Now), b.sized(1_000_000), time.Now().UTC()
	put := func(n int, age time.Duration) {
		key := fmt.Sprintf("cluster-%d/%s.log", n%sinks, now.Add(-age).Format("2006/01/02/15/04"))
		cloud.Objects.Put(key, provider.Lines(provider.Event, n, n+1, monthStart()))
	}
	for n := range old {
		put(n, 72*time.Hour+time.Duration(n/sinks)*time.Minute)
	}
	cli := b.withBucket(cloud, "")
	pull := func(label string, requests int) {
		cloud.Objects.Listed.Store(0)
		used := b.measure(cli.Command("pull", "--once"))
		b.expectRequests(cli, requests)
		show(label, "%8d keys listed, %6.1f s, %5.1f CPU-s, %4.0f MB", cloud.Objects.Listed.Load(), used.wall, used.cpu, used.peakMB)
	}
	pull(fmt.Sprintf("the first reading of %d objects", old), old)
	for n := range sinks {
		put(old+n, 0)
	}
	pull("the next poll", old+sinks)
}

// withBucket returns the binary on a fresh engine, with a prefix of the stand-in's bucket as its source.
func (b *bench) withBucket(cloud *provider.Cloud, prefix string) *testbed.CLI {
	cli := b.startEngine().kubetoll()
	config := cli.File("kubetoll.yaml", fmt.Sprintf("sources: [{bucket: %q}]", provider.S3+prefix))
	cli.Env = slices.Concat(cli.Env, cloud.Env, []string{"KUBETOLL_CONFIG=" + config})
	return cli
}
