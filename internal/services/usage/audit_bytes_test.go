package usage_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kubetoll/kubetoll/ingest/logfile"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/recordings"
	"github.com/kubetoll/kubetoll/internal/services/servicetest"
)

func TestEachEventOfTheLogCountsOnceHoweverItArrives(t *testing.T) {
	t.Parallel()
	r := servicetest.New(t, model.LatestTime)
	log, err := recordings.Unpack("metadata", "audit.log.gz")
	r.Must(err)
	lines := slices.Collect(bytes.Lines(log))
	deliver := func(cluster string, parts ...[]byte) {
		batch, parser := model.Batch{Cluster: cluster}, logfile.NewParser()
		for _, part := range parts {
			_, err := parser.ParseBytes(t.Context(), "log", part, &batch)
			r.Must(err)
		}
		r.Must(r.Writer.Write(t.Context(), batch))
	}
	deliver("whole", log)
	deliver("twice", log)
	webhook, err := recordings.Unpack("metadata", "webhook.jsonl.gz")
	r.Must(err)
	deliver("twice", slices.Collect(bytes.Lines(webhook))...)
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	for part := range slices.Chunk(lines, 5000) {
		deliver("shuffled", bytes.Join(part, nil))
	}
	r.Settle()
	for _, cluster := range []string{"whole", "twice", "shuffled"} {
		r.Expect("SELECT toString(sum(audit_bytes)) FROM usage_hourly WHERE cluster = '"+cluster+"'", fmt.Sprint(len(log)-len(lines)))
	}
}
