// Package credentials keeps what a receiver needs to know its senders, and they it: a certificate
// and token hashes. They are plain files in one flat folder, so that a Kubernetes Secret can supply
// them, and each is read again when it changes.
package credentials

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
	"syscall"

	"github.com/kubetoll/kubetoll/internal/ground/atomicfile"
)

// watched is a value that is loaded from files, and loaded again when one of them changes.
type watched[T any] struct {
	paths []string
	load  func() (T, error)

	mu    sync.Mutex
	seen  []fs.FileInfo
	value T
}

// Watch returns a function that gives what load made of a file, and calls load again when the file has changed.
// If that fails, it gives the last good value and the error.
func Watch[T any](path string, load func() (T, error)) func() (T, error) {
	return (&watched[T]{paths: []string{path}, load: load}).get
}

// get returns the current value. If the files cannot be loaded, it returns the last good one and the error.
func (w *watched[T]) get() (T, error) {
	now := make([]fs.FileInfo, len(w.paths))
	for i, path := range w.paths {
		now[i], _ = os.Stat(path) // load reports a missing file
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if slices.EqualFunc(now, w.seen, unchanged) {
		return w.value, nil
	}
	value, err := w.load()
	if err != nil {
		return w.value, err
	}
	w.seen, w.value = now, value
	return value, nil
}

func unchanged(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

// WriteFile replaces a file in one step, and makes it readable by its owner alone.
func WriteFile(path string, content []byte) error {
	return atomicfile.Write(path, 0o600, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

// locked runs change while no other process changes the folder.
func locked(dir string, change func() error) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX); err != nil {
		return fmt.Errorf("lock %s: %w", dir, err)
	}
	return change()
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
