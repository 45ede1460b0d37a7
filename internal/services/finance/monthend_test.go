package finance_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/internal/ground/filelock"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/finance"
	"github.com/kubetoll/kubetoll/internal/services/servicetest"
	"github.com/kubetoll/kubetoll/internal/testbed"
	"github.com/kubetoll/kubetoll/internal/testbed/script"
)

func TestMonthEndClosesWhatIsWholeAndExportsItOnce(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "outbox")
	r := servicetest.New(t, script.Instant("2025-03-03 23:00"))
	r.Config.Set(servicetest.CentConfig(func(c *model.Config) {
		c.Clusters["gappy"] = c.Clusters["prod"]
		c.Finance = model.Finance{CloseAfterDays: new(3), ExportDir: dir, ExportFormats: []model.ExportFormat{model.CSV, model.Journal}}
	}))
	// Closing needs only the hours' usage, which is far quicker to publish than to compute.
	var hours []model.RunResult
	february := model.Interval{From: script.Instant("2025-02-01 00:00"), To: script.Instant("2025-03-01 00:00")}
	for hour := february.From; hour < february.To; hour += model.Hour {
		usage := model.Usage{Quarter: hour, Payer: model.Payer{Namespace: "ops"}, Quantities: model.Quantities{Requests: model.OneRequest}}
		hours = append(hours, model.RunResult{Run: model.Run{Slot: model.Slot{Grain: model.ByHour, Start: hour}, ID: model.RunID(hour)}, Usage: []model.Usage{usage}})
	}
	r.Must(r.Store.Publish(t.Context(), "prod", hours))
	r.Write(script.CallsBy("ops", "2025-02-01 00:00", 1))
	r.Must(r.Writer.Write(t.Context(), model.Batch{Cluster: "gappy", Requests: script.CallsBy("ops", "2025-02-14 09:00", 1)}))

	// collect takes the files away, as finance would.
	collect := func(want string, refused int) {
		t.Helper()
		overdue, err := r.Finance.MonthEnd(t.Context())
		r.Must(err)
		files, _ := os.ReadDir(dir)
		var names []string
		for _, file := range files {
			names = append(names, file.Name())
		}
		if got := strings.Join(names, " "); got != want || overdue != refused {
			t.Errorf("got files %q and %d refusals, want %q and %d", got, overdue, want, refused)
		}
		r.Must(os.RemoveAll(dir))
	}
	collect("", 0)
	r.Clock += 2 * model.Hour
	collect("kubetoll-2025-02.csv kubetoll-2025-02.journal.csv", 1)
	r.Expect("SELECT cluster, forced, sum(cost) FROM statements GROUP BY ALL", "prod\tfalse\t6.72")
	collect("", 1)
	r.CloseMonth("2025-02")
	collect("kubetoll-2025-02-gappy.csv kubetoll-2025-02-gappy.journal.csv", 0)
}

func TestASlowWorkerDoesNotOverwriteALaterExport(t *testing.T) {
	t.Parallel()
	r, dir := twoClusters(t), t.TempDir()
	settings := *r.Config.Get()
	settings.Finance = model.Finance{ExportDir: dir, ExportFormats: []model.ExportFormat{model.CSV}}
	r.Config.Set(&settings)
	_, err := r.Finance.Close(t.Context(), finance.CloseRequest{Month: "2025-01", Cluster: "early", Force: true})
	r.Must(err)

	// The slow worker sees one statement. Before its turn, another closes the second cluster and exports both.
	turn, err := filelock.Block(filepath.Join(dir, ".kubetoll.lock"), filelock.Exclusive)
	r.Must(err)
	var slow errgroup.Group
	slow.Go(func() error { _, err := r.Finance.MonthEnd(t.Context()); return err })
	r.CloseMonth("2025-01")
	both, path := r.Exported("2025-01"), filepath.Join(dir, "kubetoll-2025-01.csv")
	if _, err := os.Stat(path); err == nil {
		t.Error("a worker wrote out of its turn")
	}
	testbed.WriteFile(t, path, both)
	statements, err := r.Finance.Statements(t.Context())
	r.Must(errors.Join(err, r.Store.NoteExported(t.Context(), model.CSV, statements)))
	turn.Release()
	r.Must(slow.Wait())
	if got, err := os.ReadFile(path); string(got) != both {
		t.Errorf("the export now reads %s (%v)", got, err)
	}
}
