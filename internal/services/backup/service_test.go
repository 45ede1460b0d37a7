package backup_test

import (
	"bytes"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
	"github.com/kubetoll/kubetoll/internal/services/backup"
	"github.com/kubetoll/kubetoll/internal/services/finance"
	"github.com/kubetoll/kubetoll/internal/services/servicetest"
	"github.com/kubetoll/kubetoll/internal/testbed"
	"github.com/kubetoll/kubetoll/internal/testbed/script"
	"github.com/kubetoll/kubetoll/internal/testbed/storetest"
	"github.com/kubetoll/kubetoll/store"
)

func quietly(int, int) {}

func opened(r *servicetest.Rig, data []byte) *backup.File {
	r.T.Helper()
	file, err := backup.Check(r.T.Context(), testbed.WriteFile(r.T, filepath.Join(r.T.TempDir(), "backup"), string(data)), quietly)
	r.Must(err)
	r.T.Cleanup(func() { _ = file.Close() })
	return file
}

func backUp(r *servicetest.Rig, progress backup.RowProgress) *backup.File {
	r.T.Helper()
	var out bytes.Buffer
	_, err := r.Backups.Backup(r.T.Context(), &out, "test", progress)
	r.Must(err)
	return opened(r, out.Bytes())
}

// contents digests every table that a backup should hold, whether or not it knows of it.
func contents(r *servicetest.Rig) string {
	r.T.Helper()
	return r.Ask(r.Ask(`SELECT arrayStringConcat(groupArray(format('SELECT {0}, sum(cityHash64(toString(tuple(*)))) FROM {1} {2}',
			concat('$$', name, '$$'), name, if(engine = 'MergeTree', '', 'FINAL'))), ' UNION ALL ')
		FROM system.tables WHERE database = currentDatabase() AND engine LIKE '%MergeTree' AND name NOT IN ('schema_migrations', 'arrivals', 'workers', 'priced_months', 'usage_rollups', 'rollup_days')`))
}

func sortedLines(text string) string {
	return strings.Join(slices.Sorted(strings.SplitSeq(text, "\n")), "\n")
}

func TestABackupMovesEveryTableBetweenProtocols(t *testing.T) {
	t.Parallel()
	source := servicetest.WithJanuary(t, func(c *model.Config) { c.Finance.SealAfterDays = new(0) })
	source.Must(source.Config.Save(t.Context()))
	at := script.Instant("2025-02-14 09:00")
	source.Must(source.Writer.Write(t.Context(), model.Batch{
		Cluster: "prod", Requests: script.CallsBy("'\\\xff?", "2025-02-14 09:00", 3), Rejects: []model.Reject{{Place: "line 1", Reason: "no JSON"}},
		Spans:   []model.Span{{Start: at, End: at, WireBytes: 5}},
		Scrapes: []model.Scrape{{Component: model.APIServer, Instance: "a", At: at}},
		Inventories: []model.Inventory{{
			At: at, Counts: []model.ObjectCount{{Resource: "pods", Namespace: "web", Objects: 2}},
			Namespaces: []model.NamespaceLabels{{Name: "web", Labels: map[string]string{"a": "b", "c": "d"}}},
		}},
	}))
	source.Transfer()
	source.CloseMonth("2025-01")
	source.SealDue()
	source.CloseMonth("2025-02", "2025-01")

	native, err := store.Open(t.Context(), testbed.ClickHouse(t))
	source.Must(err)
	defer native.Close()
	between := &servicetest.Rig{Base: source.Base}
	between.Set, err = services.New(t.Context(), native, services.Options{Now: source.Now})
	source.Must(err)
	source.Must(between.Backups.Restore(t.Context(), backUp(source, quietly), quietly))
	target := servicetest.New(t, source.Clock)
	source.Must(target.Backups.Restore(t.Context(), backUp(between, quietly), quietly))

	if got, want := sortedLines(contents(target)), sortedLines(contents(source)); got != want {
		t.Errorf("restored\n%s\nfrom\n%s", got, want)
	}
	const charges = "SELECT month, sum(cost) FROM charges GROUP BY month ORDER BY month"
	target.Expect(charges, source.Ask(charges))
	if target.Exported("2025-01") != source.Exported("2025-01") {
		t.Error("the statement changed")
	}
}

func TestABackupIsConsistentWhileOthersWrite(t *testing.T) {
	t.Parallel()
	source := servicetest.WithJanuary(t)
	source.Must(source.Config.Save(t.Context()))
	source.CloseMonth("2025-01")
	source.Write(script.CallsBy("ops", "2025-03-14 09:00", 4))
	// Between any two tables, requests arrive and their hour's usage is replaced and deleted.
	late := script.SteadyRequests(script.Instant("2025-01-14 09:30"), 100, model.Second)
	file := backUp(source, func(int, int) {
		source.Write(late[:1])
		source.Settle()
		late = late[1:]
	})
	target := servicetest.New(t, source.Clock)
	target.Must(target.Backups.Restore(t.Context(), file, quietly))
	target.Expect(storetest.TotalRequests, target.Ask("SELECT count() FROM requests"))
	target.Expect("SELECT count() > 14 FROM requests", "1")
	target.Expect("SELECT sum(request_millionths) FROM current_payer_usage", target.Ask("SELECT sum(request_millionths) FROM current_usage"))
	target.ExpectPosted("true", "ops 0.1")

	source.Clock += 90 * model.Day
	if _, err := source.Backups.Backup(t.Context(), io.Discard, "test", func(int, int) { source.SealDue() }); err == nil {
		t.Error("a backup succeeded although facts were dropped under it")
	}
}

func TestRestoreRefusesDataAndResumesItsOwn(t *testing.T) {
	t.Parallel()
	source := servicetest.WithJanuary(t)
	source.Must(source.Config.Save(t.Context()))
	source.CloseMonth("2025-01")
	file, before := backUp(source, quietly), sortedLines(contents(source))
	if err := source.Backups.Restore(t.Context(), file, quietly); err == nil || !strings.Contains(err.Error(), "not empty") || sortedLines(contents(source)) != before {
		t.Fatalf("restoring over data gives %v", err)
	}

	target := servicetest.New(t, source.Clock)
	if _, err := target.Backups.Backup(t.Context(), io.Discard, "test", quietly); err == nil {
		t.Error("an empty store was backed up")
	}
	target.Ask("ALTER TABLE runs ADD CONSTRAINT crash CHECK 0")
	if target.Backups.Restore(t.Context(), file, quietly) == nil {
		t.Fatal("the last table was loaded")
	}
	target.Ask("ALTER TABLE runs DROP CONSTRAINT crash")
	if _, err := target.Finance.Close(t.Context(), finance.CloseRequest{Month: "2025-02", Force: true}); err == nil || !strings.Contains(err.Error(), "has not finished") {
		t.Errorf("closing in a half restored store gives %v", err)
	}
	target.Must(target.Backups.Restore(t.Context(), file, quietly))
	target.Expect(storetest.UsageDigest, source.Ask(storetest.UsageDigest))
	target.CloseMonth("2025-02")
	target.ExpectPosted("true", "ops 0.1")
}
