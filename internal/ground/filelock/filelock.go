// Package filelock coordinates processes through advisory file locks, which
// the kernel releases when their holder dies, however it dies.
package filelock

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/kubetoll/kubetoll/internal/ground/pause"
)

// Mode says whether others may hold a lock at the same time.
type Mode int

// The two ways to hold a lock.
const (
	Shared    Mode = syscall.LOCK_SH
	Exclusive Mode = syscall.LOCK_EX
)

const retryInterval = 5 * time.Millisecond

// Lock is a held lock.
type Lock struct{ file *os.File }

// Try takes the lock at path, creating the file if need be. It returns nil
// if another holder is in the way.
func Try(path string, mode Mode) (*Lock, error) {
	lock, err := take(path, int(mode)|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, nil
	}
	return lock, err
}

// Acquire waits for the lock until ctx ends.
func Acquire(ctx context.Context, path string, mode Mode) (*Lock, error) {
	for {
		if lock, err := Try(path, mode); lock != nil || err != nil {
			return lock, err
		}
		if !pause.For(ctx, retryInterval) {
			return nil, fmt.Errorf("waiting for %s: %w", path, context.Cause(ctx))
		}
	}
}

// Hold calls work under an exclusive lock whose file exists only meanwhile.
func Hold(ctx context.Context, path string, work func() error) error {
	for {
		lock, err := Acquire(ctx, path, Exclusive)
		if err != nil {
			return err
		}
		// The last holder may have removed the file after it was opened here.
		locked, err := lock.file.Stat()
		named, missing := os.Stat(path)
		if err == nil && (missing != nil || !os.SameFile(locked, named)) {
			lock.Release()
			continue
		}
		if err == nil {
			err = work()
			_ = os.Remove(path) // Someone may have emptied the folder.
		}
		lock.Release()
		return err
	}
}

// Block waits in the kernel, so it costs nothing and wakes at once, but cannot be cancelled.
func Block(path string, mode Mode) (*Lock, error) { return take(path, int(mode)) }

// Available reports whether the lock could be taken just now.
func Available(path string, mode Mode) (bool, error) {
	lock, err := Try(path, mode)
	if lock == nil {
		return false, err
	}
	lock.Release()
	return true, nil
}

func take(path string, how int) (*Lock, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	for {
		switch err := syscall.Flock(int(file.Fd()), how); {
		case err == nil:
			return &Lock{file}, nil
		case !errors.Is(err, syscall.EINTR):
			_ = file.Close()
			return nil, &os.PathError{Op: "lock", Path: path, Err: err}
		}
	}
}

// File returns the locked file. A child process that inherits it holds the
// lock from then on, provided that this process closes the file instead of calling Release.
func (l *Lock) File() *os.File { return l.file }

// Release gives the lock up.
func (l *Lock) Release() {
	// Closing is not enough while a child between fork and exec has a copy of the descriptor.
	_ = syscall.Flock(int(l.file.Fd()), syscall.LOCK_UN)
	_ = l.file.Close()
}
