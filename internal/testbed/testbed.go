// Package testbed fetches and starts real services for tests and benchmarks:
// ClickHouse, Apache Kafka, a Kubernetes control plane and kubetoll itself.
//
// Downloads are kept in the user's cache folder. Everything listens on
// loopback, and stops when the test ends. A service that cannot be had fails the test.
package testbed

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/kubetoll/kubetoll/internal/ground/engine"
	"github.com/kubetoll/kubetoll/internal/ground/filelock"
)

// Patience is how long the test bed waits for anything, on however busy a machine.
const Patience = 4 * time.Minute

// T is the part of testing.TB that the test bed needs. Outside a test, Run supplies one.
type T interface {
	Helper()
	Cleanup(func())
	Fatalf(format string, args ...any)
	Logf(format string, args ...any)
	Failed() bool
	TempDir() string
}

// Any program that imports the test bed can be the engine's process, with no help from its main or TestMain.
func init() {
	if engine.IsChild(os.Args) {
		fmt.Fprintln(os.Stderr, engine.RunChild(os.Args))
		os.Exit(1)
	}
}

// Eventually polls check until it returns nil, and fails the test with its last error after Patience.
func Eventually(t T, what string, check func() error) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for wait := 10 * time.Millisecond; ; wait = min(wait*3/2, 500*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %s: %v", Patience, what, err)
		}
		time.Sleep(wait)
	}
}

// handedOut keeps two services of one process from getting a port that neither has bound yet.
var handedOut sync.Map

// FreePort returns an unused loopback port.
func FreePort(t T) int {
	t.Helper()
	for {
		port, err := engine.FreePort()
		must(t, err)
		if _, taken := handedOut.LoadOrStore(port, true); !taken {
			return port
		}
	}
}

// FreeAddr returns an unused loopback address, as host:port.
func FreeAddr(t T) string {
	t.Helper()
	return loopback(FreePort(t))
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

func dial(addr string) error {
	conn, err := net.DialTimeout("tcp", addr, time.Second)
	if err != nil {
		return err
	}
	return conn.Close()
}

// WriteFile writes a file that only its owner can read, making its folder, and returns its path.
func WriteFile(t T, path, content string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// cacheDir is where downloads and builds are kept between runs.
func cacheDir(t T) string {
	t.Helper()
	base, err := os.UserCacheDir()
	must(t, err)
	dir := filepath.Join(base, "kubetoll", "testbed")
	must(t, os.MkdirAll(dir, 0o755))
	return dir
}

// exclusively runs work while no other test process does so for the same path.
func exclusively(t T, path string, work func()) {
	t.Helper()
	lock, err := filelock.Acquire(context.Background(), path+".lock", filelock.Exclusive)
	must(t, err)
	defer lock.Release()
	work()
}

func must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("test bed: %v", err)
	}
}
