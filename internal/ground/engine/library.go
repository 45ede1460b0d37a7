package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/kubetoll/kubetoll/internal/ground/filelock"
)

// Version is the release of chDB, ClickHouse's own build as a library, that kubetoll runs.
const Version = "26.7.3-stable.1"

const libraryName = "libchdb.so"

// release is the npm package that holds the library for one platform.
type release struct {
	name string
	// integrity is the archive's pinned checksum. Without one, the registry's is used.
	integrity string
	// archiveSize scales the progress bar. That of Linux on amd64 is close enough for the others.
	archiveSize int64
}

func (r release) spec() string { return r.name + "@" + Version }

func releaseFor(goos, goarch string) (release, error) {
	r := release{archiveSize: 177_817_999}
	switch goos + "/" + goarch {
	case "linux/amd64":
		r.name = "@chdb/lib-linux-x64-gnu"
		r.integrity = "sha512-XP97mMqnc5tZpKQywR8N7cLTsHNiTmHr30pC5mzo3jWmukjKn2IBa60c2B/gWUNcuFjOMjWoorQICCqBVj5wpw=="
	case "linux/arm64":
		r.name = "@chdb/lib-linux-arm64-gnu"
	case "darwin/amd64":
		r.name = "@chdb/lib-darwin-x64"
	case "darwin/arm64":
		r.name = "@chdb/lib-darwin-arm64"
	default:
		return release{}, fmt.Errorf("there is no embedded ClickHouse engine for %s/%s; name a server with --clickhouse DSN", goos, goarch)
	}
	return r, nil
}

// Source says where the engine's library comes from. Its fields are those of Options.
type Source struct {
	Library  string
	CacheDir string
	Progress io.Writer
}

func (o Options) source() Source {
	return Source{Library: o.Library, CacheDir: o.CacheDir, Progress: o.Progress}
}

// Ensure returns the path of the library, after fetching or unpacking it into the cache if need be.
func (s Source) Ensure(ctx context.Context) (string, error) {
	if s.Library != "" && !isArchive(s.Library) {
		return checkLibrary(s.Library)
	}
	return s.fillCache(ctx, false)
}

// Install puts a fresh library into the cache, from the archive that Library names or else from npm.
func (s Source) Install(ctx context.Context) (string, error) { return s.fillCache(ctx, true) }

func (s Source) fillCache(ctx context.Context, replace bool) (string, error) {
	cached, err := s.cached()
	if err != nil || exists(cached) && !replace {
		return cached, err
	}
	r, err := releaseFor(runtime.GOOS, runtime.GOARCH)
	if err != nil {
		return "", err
	}
	return cached, s.install(ctx, r, cached, replace)
}

// cached returns the library's place in the cache, whether or not it is there yet.
func (s Source) cached() (string, error) {
	dir := s.CacheDir
	if dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("no folder to keep the ClickHouse engine in: %w; set KUBETOLL_LIBCHDB to a copy of %s", err, libraryName)
		}
		dir = filepath.Join(base, "kubetoll")
	}
	return filepath.Abs(filepath.Join(dir, "chdb-"+Version, libraryName))
}

func (s Source) install(ctx context.Context, r release, target string, replace bool) error {
	dir, progress := filepath.Dir(target), progress{s.Progress}
	lock, err := lockCache(ctx, dir, progress)
	if err != nil {
		return fmt.Errorf("cache folder for the ClickHouse engine: %w", err)
	}
	defer lock.Release()
	if exists(target) && !replace {
		return nil
	}
	scratch := filepath.Join(dir, "partial")
	if err := errors.Join(os.RemoveAll(scratch), os.Mkdir(scratch, 0o700)); err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	draft := filepath.Join(scratch, libraryName)
	if s.Library != "" {
		if err = r.unpack(ctx, s.Library, draft, progress); err != nil {
			err = fmt.Errorf("%s: %w", s.Library, err)
		}
	} else if err = r.fetch(ctx, scratch, draft, progress); err != nil {
		err = r.withRemedies(err)
	}
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return os.Rename(draft, target)
}

func lockCache(ctx context.Context, dir string, progress progress) (*filelock.Lock, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, "install.lock")
	if lock, err := filelock.Try(path, filelock.Exclusive); lock != nil || err != nil {
		return lock, err
	}
	progress.say("Waiting for another kubetoll to finish fetching the ClickHouse engine.")
	return filelock.Acquire(ctx, path, filelock.Exclusive)
}

func checkLibrary(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", fmt.Errorf("the ClickHouse library named by --libchdb or KUBETOLL_LIBCHDB: %w", err)
	}
	if info.IsDir() {
		return checkLibrary(filepath.Join(path, libraryName))
	}
	return filepath.Abs(path)
}

func isArchive(path string) bool {
	return strings.HasSuffix(path, ".tgz") || strings.HasSuffix(path, ".tar.gz")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
