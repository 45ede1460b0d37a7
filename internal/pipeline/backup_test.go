package pipeline

import (
	"bytes"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubetoll/kubetoll/internal/ground/backup"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/testbed"
	"github.com/kubetoll/kubetoll/store"
)

func quietly(int, int) {}

func (r *rig) opened(data []byte) *backup.File {
	r.t.Helper()
	file, err := OpenBackup(r.t.Context(), testbed.WriteFile(r.t, filepath.Join(r.t.TempDir(), "backup"), string(data)), quietly)
	r.must(err)
	r.t.Cleanup(func() { _ = file.Close() })
	return file
}

func (r *rig) backup(progress RowProgress) *backup.File {
	r.t.Helper()
	var out bytes.Buffer
	_, err := r.Backup(r.t.Context(), &out, "test", progress)
	r.must(err)
	return r.opened(out.Bytes())
}

// contents digests every table that a backup should hold, whether or not it knows of it.
func (r *rig) contents() string {
	r.t.Helper()
	return r.ask(r.ask(`SELECT arrayStringConcat(groupArray(format('SELECT {0}, sum(cityHash64(toString(tuple(*)))) FROM {1} {2}',
			concat('$$', name, '$$'), name, if(engine = 'MergeTree', '', 'FINAL'))), ' UNION ALL ')
		FROM system.tables WHERE database = currentDatabase() AND engine LIKE '%MergeTree' AND name NOT IN ('schema_migrations', 'priced_months', 'usage_rollups', 'rollup_days')`))
}

func sortedLines(text string) string {
	return strings.Join(slices.Sorted(strings.SplitSeq(text, "\n")), "\n")
}

func TestABackupMovesEveryTableBetweenProtocols(t *testing.T) {
	source := newBooksRig(t, func(c *model.Config) { c.Finance.SealAfterDays = new(0) })
	source.must(source.SaveConfig(t.Context()))
	at := instant("2025-02-14 09:00")
	source.must(source.Write(t.Context(), model.Batch{
		Cluster: "prod", Requests: callsBy("'\\\xff?", "2025-02-14 09:00", 3), Rejects: []model.Reject{{Place: "line 1", Reason: "no JSON"}},
		Spans:   []model.Span{{Start: at, End: at, WireBytes: 5}},
		Scrapes: []model.Scrape{{Component: model.APIServer, Instance: "a", At: at}},
		Inventories: []model.Inventory{{
			At: at, Counts: []model.ObjectCount{{Resource: "pods", Namespace: "web", Objects: 2}},
			Namespaces: []model.NamespaceLabels{{Name: "web", Labels: map[string]string{"a": "b", "c": "d"}}},
		}},
	}))
	source.transfer()
	source.close("2025-01")
	source.sealDue()
	source.close("2025-02", "2025-01")

	native, err := store.Open(t.Context(), testbed.ClickHouse(t))
	source.must(err)
	defer native.Close()
	between := &rig{t: t}
	between.Pipeline, err = New(t.Context(), native, Options{Now: source.now})
	source.must(err)
	source.must(between.Restore(t.Context(), source.backup(quietly), quietly))
	target := newRig(t, source.clock)
	source.must(target.Restore(t.Context(), between.backup(quietly), quietly))

	if got, want := sortedLines(target.contents()), sortedLines(source.contents()); got != want {
		t.Errorf("restored\n%s\nfrom\n%s", got, want)
	}
	const charges = "SELECT month, sum(cost) FROM charges GROUP BY month ORDER BY month"
	target.expect(charges, source.ask(charges))
	if target.exported("2025-01") != source.exported("2025-01") {
		t.Error("the statement changed")
	}
}

func TestABackupIsConsistentWhileOthersWrite(t *testing.T) {
	source := newBooksRig(t)
	source.must(source.SaveConfig(t.Context()))
	source.close("2025-01")
	source.write(callsBy("ops", "2025-03-14 09:00", 4))
	// Between any two tables, requests arrive and their hour's usage is replaced and deleted.
	late := steadyRequests(instant("2025-01-14 09:30"), 100, model.Second)
	file := source.backup(func(int, int) {
		source.write(late[:1])
		source.settle()
		late = late[1:]
	})
	target := newRig(t, source.clock)
	target.must(target.Restore(t.Context(), file, quietly))
	target.expect(totalRequests, target.ask("SELECT count() FROM requests"))
	target.expect("SELECT count() > 14 FROM requests", "1")
	target.expect("SELECT sum(request_millionths) FROM current_payer_usage", target.ask("SELECT sum(request_millionths) FROM current_usage"))
	target.expectPosted("true", "ops 0.1")

	source.clock += 90 * model.Day
	if _, err := source.Backup(t.Context(), io.Discard, "test", func(int, int) { source.sealDue() }); err == nil {
		t.Error("a backup succeeded although facts were dropped under it")
	}
}

func TestRestoreRefusesDataAndResumesItsOwn(t *testing.T) {
	source := newBooksRig(t)
	source.must(source.SaveConfig(t.Context()))
	source.close("2025-01")
	file, before := source.backup(quietly), sortedLines(source.contents())
	if err := source.Restore(t.Context(), file, quietly); err == nil || !strings.Contains(err.Error(), "not empty") || sortedLines(source.contents()) != before {
		t.Fatalf("restoring over data gives %v", err)
	}

	target := newRig(t, source.clock)
	if _, err := target.Backup(t.Context(), io.Discard, "test", quietly); err == nil {
		t.Error("an empty store was backed up")
	}
	target.ask("ALTER TABLE runs ADD CONSTRAINT crash CHECK 0")
	if target.Restore(t.Context(), file, quietly) == nil {
		t.Fatal("the last table was loaded")
	}
	target.ask("ALTER TABLE runs DROP CONSTRAINT crash")
	if _, err := target.Close(t.Context(), CloseRequest{Month: "2025-02", Force: true}); err == nil || !strings.Contains(err.Error(), "has not finished") {
		t.Errorf("closing in a half restored store gives %v", err)
	}
	target.must(target.Restore(t.Context(), file, quietly))
	target.expect(usageDigest, source.ask(usageDigest))
	target.close("2025-02")
	target.expectPosted("true", "ops 0.1")
}
