package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// fetch writes the library to target. It goes through the user's npm, which knows
// their registry, proxy and credentials, and lets that work in dir.
func (r release) fetch(ctx context.Context, dir, target string, progress progress) error {
	if _, err := exec.LookPath("npm"); err != nil {
		return errors.New("npm is not on the PATH")
	}
	progress.say(fmt.Sprintf("Fetching the ClickHouse engine, once: %s, about %s.", r.spec(), humanize.Bytes(uint64(r.archiveSize))))
	if r.integrity == "" {
		var err error
		if r.integrity, err = npm(ctx, dir, "view", r.spec(), "dist.integrity"); err != nil {
			return err
		}
		if !strings.HasPrefix(r.integrity, "sha512-") {
			return errors.New("the registry gives no SHA-512 checksum for it")
		}
	}
	archive, err := r.download(ctx, dir, progress)
	if err != nil {
		return err
	}
	return r.unpack(ctx, archive, target, progress)
}

func (r release) download(ctx context.Context, dir string, progress progress) (string, error) {
	// The archive is by far the largest file in npm's cache, and grows as the download does.
	bar := progress.bar("downloading", r.archiveSize)
	defer bar.Close()
	watching, stop := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for sleep(watching, 100*time.Millisecond) == nil {
			_, size := largestFile(dir)
			_ = bar.Set64(min(size, r.archiveSize-1))
		}
	}()
	// `npm pack` would also unpack all of it, only to list its files.
	_, err := npm(ctx, dir, "cache", "add", r.spec())
	stop()
	<-stopped
	archive, _ := largestFile(dir)
	return archive, err
}

// archiveName is the file that `npm pack` writes.
func (r release) archiveName() string {
	return strings.NewReplacer("@", "", "/", "-").Replace(r.name) + "-" + Version + ".tgz"
}

func npm(ctx context.Context, dir string, args ...string) (string, error) {
	command := exec.CommandContext(ctx, "npm", append(args, "--cache", filepath.Join(dir, "npm"), "--loglevel=error",
		"--ignore-scripts", "--no-update-notifier", "--fetch-retry-mintimeout=1000", "--fetch-retry-maxtimeout=3000")...)
	var complaint bytes.Buffer
	command.Dir, command.Stderr, command.WaitDelay = dir, &complaint, time.Second
	output, err := command.Output()
	if err != nil {
		lines := strings.Split(strings.TrimSpace(complaint.String()), "\n")
		return "", fmt.Errorf("npm %s: %w\n  %s", args[0], err, strings.Join(lines[:min(len(lines), 4)], "\n  "))
	}
	return strings.TrimSpace(string(output)), nil
}

func largestFile(dir string) (largest string, size int64) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil && !info.IsDir() && info.Size() > size {
				largest, size = path, info.Size()
			}
		}
		return nil // files come and go while npm works
	})
	return largest, size
}

func (r release) withRemedies(cause error) error {
	return fmt.Errorf(`cannot fetch the embedded ClickHouse engine: %w
Do one of these:
  - Install npm, check that it reaches its registry, and try again.
  - On another machine run     npm pack %s
    and here                   kubetoll engine install %s
  - Set KUBETOLL_LIBCHDB to a copy of %s.
  - Use a ClickHouse server instead, with --clickhouse DSN`, cause, r.spec(), r.archiveName(), libraryName)
}
