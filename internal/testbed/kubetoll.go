package testbed

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/kubetoll/kubetoll/internal/ground/engine"
)

// Root returns the top folder of the checkout.
func Root(t T) string {
	t.Helper()
	dir, err := os.Getwd()
	must(t, err)
	for !exists(filepath.Join(dir, "go.mod")) {
		if dir == filepath.Dir(dir) {
			t.Fatalf("test bed: run this from inside the kubetoll checkout")
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

var built sync.Map

// Binary returns the path of kubetoll, built from the checkout with any extra
// flags for `go build`. Test processes share the build.
func Binary(t T, buildFlags ...string) string {
	t.Helper()
	root := Root(t)
	variant := sha256.Sum256([]byte(strings.Join(buildFlags, "\n")))
	binary := filepath.Join(root, "bin", fmt.Sprintf("test-%x", variant[:4]), "kubetoll")
	if _, done := built.Load(binary); done {
		return binary
	}
	must(t, os.MkdirAll(filepath.Dir(binary), 0o755))
	exclusively(t, binary, func() {
		if _, done := built.Load(binary); done {
			return
		}
		build := exec.Command("go", slices.Concat([]string{"build", "-buildvcs=false", "-o", binary}, buildFlags, []string{"./cmd/kubetoll"})...)
		build.Dir = root
		Output(t, build)
		dependOnSources(t, root)
		built.Store(binary, true)
	})
	return binary
}

// dependOnSources looks at every file, which makes `go test` forget a cached pass when one changes.
func dependOnSources(t T, root string) {
	t.Helper()
	must(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains([]string{".git", "bin", "dist"}, entry.Name()) {
			return filepath.SkipDir
		}
		exists(path)
		return nil
	}))
}

// CLI runs kubetoll as a user would, in a home folder of its own.
type CLI struct {
	// Path is the binary.
	Path string
	// Dir is the working folder and the home folder, and Data the data folder in it.
	Dir, Data string
	// Env is the whole environment. Append to it, as in "KUBETOLL_CLICKHOUSE=" + dsn.
	Env []string

	t T
}

// Kubetoll returns the built binary, set to an empty data folder.
func Kubetoll(t T) *CLI {
	t.Helper()
	return KubetollAt(t, Binary(t))
}

// KubetollAt is Kubetoll for a binary that was built or installed some other way.
func KubetollAt(t T, binary string) *CLI {
	t.Helper()
	dir := t.TempDir()
	c := &CLI{Path: binary, Dir: dir, Data: filepath.Join(dir, "data"), t: t}
	c.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + os.TempDir(), "KUBETOLL_DATA=" + c.Data, "KUBETOLL_LIBCHDB=" + Library(t)}
	// The engine of a killed command takes a moment to notice, and must not write while Dir is deleted.
	t.Cleanup(func() { must(t, engine.AwaitExit(c.Data)) })
	return c
}

// Command prepares a command, for a test that sets its input or runs it itself.
func (c *CLI) Command(args ...string) *exec.Cmd {
	command := exec.Command(c.Path, args...)
	command.Dir, command.Env = c.Dir, slices.Clone(c.Env)
	return command
}

// Run runs a command that must succeed, and returns its standard output.
func (c *CLI) Run(args ...string) string {
	c.t.Helper()
	return Output(c.t, c.Command(args...))
}

// Attempt runs a command that may fail.
func (c *CLI) Attempt(args ...string) Result {
	c.t.Helper()
	return Attempt(c.t, c.Command(args...))
}

// Start runs a command in the background.
func (c *CLI) Start(args ...string) *Process {
	c.t.Helper()
	return StartProcess(c.t, c.Command(args...))
}

// File writes a file under Dir and returns its path.
func (c *CLI) File(name, content string) string {
	c.t.Helper()
	return WriteFile(c.t, filepath.Join(c.Dir, name), content)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
