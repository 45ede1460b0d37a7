package engine_test

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/internal/ground/engine"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

// user is one claim on an engine.
type user struct {
	*engine.Engine
	t *testing.T
}

func start(t *testing.T, options engine.Options) user {
	t.Helper()
	options.Library = testbed.Library(t)
	e, err := engine.Start(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	u := user{e, t}
	t.Cleanup(u.close)
	return u
}

func (u user) close() {
	if err := u.Close(); err != nil {
		u.t.Error(err)
	}
}

func serverOf(e *engine.Engine) string { return strings.TrimSuffix(e.DSN(), "kubetoll") }

func (u user) try(statement string) (string, error) {
	return testbed.QueryHTTP(serverOf(u.Engine), statement)
}

func (u user) query(statement string) string {
	u.t.Helper()
	answer, err := u.try(statement)
	if err != nil {
		u.t.Fatal(err)
	}
	return answer
}

func (u user) expect(statement, want string) {
	u.t.Helper()
	if got := u.query(statement); got != want {
		u.t.Errorf("%s gave %q, want %q", statement, got, want)
	}
}

func (u user) eventually(statement, want string) {
	u.t.Helper()
	testbed.Eventually(u.t, statement, func() error {
		if got, err := u.try(statement); err != nil || got != want {
			return errors.Join(err, fmt.Errorf("got %q, want %q", got, want))
		}
		return nil
	})
}

func (u user) fill(rows int) {
	u.t.Helper()
	u.query("CREATE DATABASE IF NOT EXISTS d")
	u.query("CREATE TABLE IF NOT EXISTS d.t (n UInt64) ENGINE = MergeTree ORDER BY n")
	u.query(fmt.Sprintf("INSERT INTO d.t SELECT * FROM numbers(%d)", rows))
}

func pid(t *testing.T, dir string) int {
	t.Helper()
	pid, err := engine.PID(dir)
	if err != nil {
		t.Fatal(err)
	}
	return pid
}

func TestDataOutlastsTheEngineAndMovesWithItsFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), `it's <a> & "folder"`)
	first := start(t, engine.Options{Dir: dir})
	first.fill(7)
	first.close()
	if _, err := first.try("SELECT 1"); err == nil {
		t.Error("the engine outlived its last user")
	}
	if err := os.Rename(dir, dir+"2"); err != nil {
		t.Fatal(err)
	}
	start(t, engine.Options{Dir: dir + "2"}).expect("SELECT count() FROM d.t", "7")
}

func TestTheEngineOutlastsTheCommandThatStartedIt(t *testing.T) {
	dir := t.TempDir()
	starter := start(t, engine.Options{Dir: dir})
	started := pid(t, dir)
	// An attached command needs no library.
	joiner, err := engine.Start(t.Context(), engine.Options{Dir: dir, Library: "missing.so"})
	if err != nil {
		t.Fatal(err)
	}
	starter.close()
	user{joiner, t}.expect("SELECT 1", "1")
	if now := pid(t, dir); now != started {
		t.Errorf("engine %d gave way to %d", started, now)
	}
	user{joiner, t}.close()
}

func TestShortCommandsNeverCutEachOtherOff(t *testing.T) {
	options := engine.Options{Dir: t.TempDir(), Library: testbed.Library(t)}
	setup := start(t, options)
	setup.fill(0)
	setup.close()
	var commands errgroup.Group
	for range 4 {
		commands.Go(func() error {
			for range 5 {
				e, err := engine.Start(t.Context(), options)
				if err != nil {
					return err
				}
				_, err = testbed.QueryHTTP(serverOf(e), "INSERT INTO d.t SELECT 1")
				if err = errors.Join(err, e.Close()); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := commands.Wait(); err != nil {
		t.Fatal(err)
	}
	start(t, options).expect("SELECT count() FROM d.t", "20")
}

func TestACopyOfARunningFolderGetsItsOwnEngine(t *testing.T) {
	dir, twin := t.TempDir(), t.TempDir()
	start(t, engine.Options{Dir: dir}).query("CREATE DATABASE original")
	saved, err := os.ReadFile(filepath.Join(dir, "engine", "endpoint.json"))
	if err != nil {
		t.Fatal(err)
	}
	testbed.WriteFile(t, filepath.Join(twin, "engine", "endpoint.json"), string(saved))
	start(t, engine.Options{Dir: twin}).expect("EXISTS DATABASE original", "0")
}

func TestSuperviseRestartsAtTheSameAddress(t *testing.T) {
	dir := t.TempDir()
	u := start(t, engine.Options{Dir: dir, Supervise: true})
	u.fill(3)
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		launch := u.query("SELECT displayName()")
		if err := syscall.Kill(pid(t, dir), signal); err != nil {
			t.Fatal(err)
		}
		u.eventually("SELECT count() FROM d.t WHERE displayName() != '"+launch+"'", "3")
	}
}

// TestMain lets the test binary play a command that holds an engine until it is killed.
func TestMain(m *testing.M) {
	if dir := os.Getenv("HOLD_ENGINE"); dir != "" {
		fmt.Println(testbed.Run(func(t testbed.T) { hold(t, dir) }))
		return
	}
	os.Exit(m.Run())
}

func hold(t testbed.T, dir string) {
	e, err := engine.Start(context.Background(), engine.Options{Dir: dir, Library: testbed.Library(t), Temporary: os.Getenv("TEMPORARY") != ""})
	if err != nil {
		t.Fatalf("%v", err)
	}
	defer e.Close()
	fmt.Println("holding", serverOf(e))
	time.Sleep(testbed.Patience)
}

// holder starts another process that uses the engine of dir, and returns it with the engine's address.
func holder(t *testing.T, dir string, env ...string) (*testbed.Process, string) {
	t.Helper()
	command := exec.Command(os.Args[0])
	command.Env = append(append(os.Environ(), "HOLD_ENGINE="+dir), env...)
	process := testbed.StartProcess(t, command)
	process.WaitForOutput(t, "holding ")
	return process, strings.Fields(process.Output())[1]
}

func TestAKilledCommandLeavesNoEngineOrScratchFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "scratch")
	process, server := holder(t, dir, "TEMPORARY=1")
	process.Kill()
	testbed.Eventually(t, "the engine to go", func() error {
		if _, err := testbed.QueryHTTP(server, "SELECT 1"); err == nil {
			return errors.New("it answers")
		}
		return nil
	})
	if _, err := os.Stat(dir); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the scratch folder is still there: %v", err)
	}
}

func TestARestartRightAfterAKillFindsAllRows(t *testing.T) {
	dir := t.TempDir()
	for round := 1; round <= 4; round++ {
		process, _ := holder(t, dir)
		writer := start(t, engine.Options{Dir: dir})
		writer.fill(1)
		writer.close()
		if round%2 == 0 { // as when a container is killed
			if err := syscall.Kill(pid(t, dir), syscall.SIGKILL); err != nil {
				t.Fatal(err)
			}
		}
		process.Kill()
		reader := start(t, engine.Options{Dir: dir})
		reader.expect("SELECT count() FROM d.t", fmt.Sprint(round))
		reader.close()
	}
}

func TestMergesMutationsAndSpillingWork(t *testing.T) {
	u := start(t, engine.Options{Dir: t.TempDir()})
	for range 12 {
		u.fill(100)
	}
	u.eventually("SELECT count() < 12 FROM system.parts WHERE table = 't' AND active", "1")
	u.query("ALTER TABLE d.t DELETE WHERE n >= 10 SETTINGS mutations_sync = 1")
	u.expect("SELECT count() FROM d.t", "120")

	u.expect(`SELECT count() FROM (SELECT toString(number) AS key FROM numbers(300000) GROUP BY key)
		SETTINGS max_bytes_before_external_group_by = 1000000`, "300000")
	u.expect("SELECT value > 0 FROM system.events WHERE event = 'ExternalAggregationWritePart'", "1")
	u.expect("SELECT value FROM system.merge_tree_settings WHERE name = 'min_rows_to_fsync_after_merge'", "1")
}

func TestOnlyTheOwnerOfTheFolderCanQuery(t *testing.T) {
	dir := t.TempDir()
	u := start(t, engine.Options{Dir: dir})
	u.fill(1)
	address, err := url.Parse(serverOf(u.Engine))
	if err != nil {
		t.Fatal(err)
	}
	for _, dsn := range []string{
		"http://" + address.Host,
		"http://" + address.Host + "?max_query_size=1000&max_ast_elements=1000",
		"http://" + address.Host + "?profile=default",
		"http://kubetoll:wrong@" + address.Host,
	} {
		for _, statement := range []string{"SELECT 1", "SYSTEM STOP LISTEN HTTP"} {
			if _, err := testbed.QueryHTTP(dsn, statement); err == nil {
				t.Errorf("%s ran at %s", statement, dsn)
			}
		}
	}
	for _, statement := range []string{"DROP TABLE d.t", "INSERT INTO d.t SELECT 1", "SELECT 1 SETTINGS readonly = 0", "SYSTEM STOP MERGES d.t", "SYSTEM STOP LISTEN HTTP"} {
		if _, err := testbed.QueryHTTP(address.String()+"?readonly=1", statement); err == nil || !strings.Contains(err.Error(), "READONLY") {
			t.Errorf("with readonly=1, %s gave %v", statement, err)
		}
	}
	u.expect("SELECT count() FROM d.t", "1")
	if info, err := os.Stat(filepath.Join(dir, "engine", "endpoint.json")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file with the password: %v, %v", info, err)
	}
}

func TestAnEngineThatCannotStartSaysWhy(t *testing.T) {
	notLibrary := testbed.WriteFile(t, filepath.Join(t.TempDir(), "libchdb.so"), "text")
	for want, options := range map[string]engine.Options{
		"cannot load the ClickHouse library": {Dir: t.TempDir(), Library: notLibrary},
		"nowhere.so: no such file":           {Dir: t.TempDir(), Library: "nowhere.so"},
		"data folder":                        {Dir: notLibrary},
	} {
		if _, err := engine.Start(t.Context(), options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
