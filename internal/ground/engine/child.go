package engine

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"github.com/ebitengine/purego"

	"github.com/kubetoll/kubetoll/internal/ground/filelock"
)

const childCommand = "__engine"

// childSpec is what the engine's process learns from its command line. Anyone can read that, so it holds no secret.
type childSpec struct {
	Library              string
	Folder               folder
	HTTPPort, NativePort int
	Temporary            bool
}

func (s childSpec) args() []string {
	return []string{childCommand, "-library", s.Library, "-folder", string(s.Folder),
		"-http", strconv.Itoa(s.HTTPPort), "-native", strconv.Itoa(s.NativePort), "-temporary=" + strconv.FormatBool(s.Temporary)}
}

func parseChildSpec(args []string) (childSpec, error) {
	var s childSpec
	flags := flag.NewFlagSet(childCommand, flag.ContinueOnError)
	flags.StringVar(&s.Library, "library", "", "path of libchdb.so")
	flags.StringVar((*string)(&s.Folder), "folder", "", "the engine's folder")
	flags.IntVar(&s.HTTPPort, "http", 0, "HTTP port")
	flags.IntVar(&s.NativePort, "native", 0, "native port, or 0 for none")
	flags.BoolVar(&s.Temporary, "temporary", false, "delete the data folder on exit")
	if err := flags.Parse(args); err != nil {
		return s, err
	}
	if s.Library == "" || s.Folder == "" {
		return s, errors.New(childCommand + " is started by other commands, not by hand")
	}
	return s, nil
}

// IsChild reports whether Start ran this process, with these os.Args, to be the engine.
func IsChild(args []string) bool { return len(args) > 1 && args[1] == childCommand }

// RunChild is the engine's process. It returns only if the engine fails, and the caller must then exit.
func RunChild(args []string) error {
	spec, err := parseChildSpec(args[2:])
	if err != nil {
		return err
	}
	failed := make(chan error, 2)
	go func() { failed <- spec.serve() }()
	go func() { failed <- spec.exitWhenUnused() }()
	return <-failed
}

// exitWhenUnused keeps the users' lock to the end, so that a newcomer waits and starts a new engine.
func (s childSpec) exitWhenUnused() error {
	lock, err := filelock.Block(s.Folder.usersLock(), filelock.Exclusive)
	if err != nil {
		return err
	}
	defer lock.Release()
	if s.Temporary {
		// A merge that is still writing can defeat one pass.
		for tries := 0; os.RemoveAll(filepath.Dir(string(s.Folder))) != nil && tries < 10; tries++ {
			runtime.Gosched()
		}
	}
	// Every finished write is in its files, and ClickHouse clears away an
	// unfinished merge when it starts. An orderly shutdown would only cost each command time.
	if err := syscall.Kill(os.Getpid(), syscall.SIGKILL); err != nil {
		return err
	}
	select {}
}

// serve runs clickhouse-local on a query that opens the ports and never ends.
func (s childSpec) serve() error {
	runtime.LockOSThread()
	library, err := loadLibrary(s.Library)
	if err != nil {
		return err
	}
	args := []string{"clickhouse", "--path=" + s.Folder.tables(), "--config-file=" + s.Folder.config(),
		// config.xml allows the passwordless default user no query at all, except this one.
		"--max_ast_elements=50000", "--max_query_size=262144",
		"--listen_host=127.0.0.1", "--http_port=" + strconv.Itoa(s.HTTPPort)}
	query := "SYSTEM START LISTEN HTTP; SELECT sum(sleepEachRow(1)) FROM system.numbers SETTINGS max_block_size=1 FORMAT Null"
	if s.NativePort != 0 {
		args = append(args, "--tcp_port="+strconv.Itoa(s.NativePort))
		query = "SYSTEM START LISTEN TCP; " + query
	}
	reason := library.run(append(args, "--query="+query))
	return errors.New("ClickHouse ended: " + strings.Join(strings.Fields(reason), " "))
}

// chdb is the part of libchdb's C interface that the engine needs.
type chdb struct {
	queryCmdline func(argc int32, argv **byte) uintptr
	resultError  func(result uintptr) string
}

func loadLibrary(path string) (*chdb, error) {
	handle, err := purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return nil, fmt.Errorf("cannot load the ClickHouse library: %w", err)
	}
	var library chdb
	for name, function := range map[string]any{"chdb_query_cmdline": &library.queryCmdline, "chdb_result_error": &library.resultError} {
		symbol, err := purego.Dlsym(handle, name)
		if err != nil {
			return nil, fmt.Errorf("%s is not libchdb %s: it lacks %s", path, Version, name)
		}
		purego.RegisterFunc(function, symbol)
	}
	return &library, nil
}

// run runs a clickhouse-local command line and returns its error message.
func (c *chdb) run(args []string) string {
	argv, err := syscall.SlicePtrFromStrings(args)
	if err != nil {
		return err.Error()
	}
	defer runtime.KeepAlive(argv)
	return c.resultError(c.queryCmdline(int32(len(args)), &argv[0]))
}
