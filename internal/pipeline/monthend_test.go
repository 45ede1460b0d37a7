package pipeline

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
)

func TestMonthEndClosesWhatIsWholeAndExportsItOnce(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "outbox")
	r := newRig(t, instant("2025-03-03 23:00"))
	r.config.Store(centConfig(func(c *model.Config) {
		c.Clusters["gappy"] = c.Clusters["prod"]
		c.Finance = model.Finance{CloseAfterDays: new(3), ExportDir: dir, ExportFormats: []model.ExportFormat{model.CSV, model.Journal}}
	}))
	// Closing needs only the hours' usage, which is far quicker to publish than to compute.
	var hours []model.RunResult
	february := model.Interval{From: instant("2025-02-01 00:00"), To: instant("2025-03-01 00:00")}
	for hour := february.From; hour < february.To; hour += model.Hour {
		usage := model.Usage{Quarter: hour, Payer: model.Payer{Namespace: "ops"}, Quantities: model.Quantities{Requests: model.OneRequest}}
		hours = append(hours, model.RunResult{Run: model.Run{Slot: hourAt(hour), ID: model.RunID(hour)}, Usage: []model.Usage{usage}})
	}
	r.must(r.store.Publish(t.Context(), "prod", hours))
	r.write(callsBy("ops", "2025-02-01 00:00", 1))
	r.must(r.Write(t.Context(), model.Batch{Cluster: "gappy", Requests: callsBy("ops", "2025-02-14 09:00", 1)}))

	k := bookkeeper{Pipeline: r.Pipeline}
	// collect takes the files away, as finance would.
	collect := func(want string, refused int) {
		t.Helper()
		r.must(k.pass(t.Context()))
		files, _ := os.ReadDir(dir)
		var names []string
		for _, file := range files {
			names = append(names, file.Name())
		}
		if got := strings.Join(names, " "); got != want || len(k.refused) != refused {
			t.Errorf("got files %q and refusals %v, want %q and %d", got, k.refused, want, refused)
		}
		r.must(os.RemoveAll(dir))
	}
	collect("", 0)
	r.clock += 2 * model.Hour
	collect("kubetoll-2025-02.csv kubetoll-2025-02.journal.csv", 1)
	r.expect("SELECT cluster, forced, sum(cost) FROM statements GROUP BY ALL", "prod\tfalse\t6.72")
	collect("", 1)
	r.close("2025-02")
	collect("kubetoll-2025-02-gappy.csv kubetoll-2025-02-gappy.journal.csv", 0)
}
