package spool

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/kubetoll/kubetoll/internal/ground/pause"
)

// Whoever writes or drains a segment holds a lock on it. So processes can share a folder, and the
// segments of one that died are drained by any other.

const (
	segmentSuffix = ".segment"
	damagedSuffix = ".damaged"
	nameFile      = "name"
)

var errTaken = errors.New("the segment is in use or gone")

// Backlog is what waits in a spool.
type Backlog struct {
	Bytes int64
	// Oldest is when the oldest segment was begun, or zero if there is none.
	Oldest time.Time
	paths  []string
}

// Inspect reads the backlog in a folder, whether or not a process is using it.
func Inspect(dir string) (Backlog, error) {
	var backlog Backlog
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return backlog, err
	}
	for _, entry := range entries {
		digits, _, _ := strings.Cut(entry.Name(), "-")
		begun, err := strconv.ParseInt(digits, 10, 64)
		if err != nil || !strings.HasSuffix(entry.Name(), segmentSuffix) {
			continue
		}
		info, err := entry.Info()
		if err != nil {
			continue // drained meanwhile
		}
		if backlog.Oldest.IsZero() {
			backlog.Oldest = time.Unix(0, begun)
		}
		backlog.Bytes += info.Size()
		backlog.paths = append(backlog.paths, filepath.Join(dir, entry.Name()))
	}
	return backlog, nil
}

// Await returns what is left of the present backlog once it is drained, or ctx has ended.
func Await(ctx context.Context, dir string) (Backlog, error) {
	for began := time.Now(); ; {
		backlog, err := Inspect(dir)
		if err != nil || backlog.Bytes == 0 || backlog.Oldest.After(began) {
			return Backlog{}, err
		}
		if !pause.For(ctx, 50*time.Millisecond) {
			return backlog, nil
		}
	}
}

// createSegment returns a new, empty and locked segment, whose name is on disk.
func createSegment(dir string) (*os.File, error) {
	for {
		name := fmt.Sprintf("%020d-%.8s%s", time.Now().UnixNano(), rand.Text(), segmentSuffix)
		file, err := openLocked(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL)
		if errors.Is(err, errTaken) {
			continue // a drainer took the empty file first
		} else if err != nil {
			return nil, err
		}
		if err := syncDir(dir); err != nil {
			return nil, errors.Join(err, file.Close())
		}
		return file, nil
	}
}

func openLocked(path string, flags int) (*os.File, error) {
	file, err := os.OpenFile(path, flags, 0o600)
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
		_, err = os.Stat(path) // the last holder may have removed it
	}
	if errors.Is(err, syscall.EWOULDBLOCK) || errors.Is(err, fs.ErrNotExist) {
		err = errTaken
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func syncDir(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// queueName is kept in the folder, so that it stays the same when the volume moves to another host.
func queueName(dir string) string {
	path := filepath.Join(dir, nameFile)
	if name, _ := os.ReadFile(path); len(name) > 0 {
		return string(name)
	}
	host, _ := os.Hostname()
	absolute, _ := filepath.Abs(dir)
	name := "spool " + host + ":" + absolute
	_ = os.WriteFile(path, []byte(name), 0o600) // a full disk must not stop a start
	return name
}
