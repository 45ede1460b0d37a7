package logfile

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/internal/ground/unpack"
)

// tail is a file that is held open, so that it can be read to its end wherever it is moved.
type tail struct {
	path       string
	file       *os.File
	info       fs.FileInfo
	compressed bool
	// at is valid once placed is set.
	at     position
	placed bool
}

func openTail(path string) (*tail, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &tail{path: path, file: file, info: info}, nil
}

// textFrom reads the file's text, unpacked if need be, from an offset on.
func (t *tail) textFrom(offset int64) (io.ReadCloser, error) {
	var magic [4]byte
	_, _ = t.file.ReadAt(magic[:], 0) // A file too short for it is not compressed yet.
	if t.compressed = hasPrefix(magic[:], gzipMagic) || hasPrefix(magic[:], zstdMagic); !t.compressed {
		return io.NopCloser(io.NewSectionReader(t.file, offset, math.MaxInt64-offset)), nil
	}
	text, err := unpack.Open(io.NewSectionReader(t.file, 0, math.MaxInt64))
	if err != nil {
		return nil, err
	}
	if _, err := io.CopyN(io.Discard, text, offset); err != nil {
		return nil, errors.Join(err, text.Close())
	}
	return text, nil
}

// place finds how much of the file has been delivered before, under any name.
func (t *tail) place(known *positions) error {
	text, err := t.textFrom(0)
	if err != nil {
		return err
	}
	defer text.Close()
	stream, passed := bufio.NewReaderSize(text, anchorBytes), int64(0)
	t.at, err = known.find(func(from, to int64) ([]byte, error) {
		if !t.compressed {
			before := make([]byte, to-from)
			_, err := t.file.ReadAt(before, from)
			return before, err
		}
		if _, err := stream.Discard(int(from - passed)); err != nil {
			return nil, err
		}
		passed = from
		return stream.Peek(int(to - from))
	})
	// The other positions lie past its end. If it is cut off it may still be being compressed, and has to wait.
	if t.placed = err == nil || err == io.EOF || isQuiet(t.info) && errors.Is(err, io.ErrUnexpectedEOF); t.placed { //nolint:errorlint // A wrapped EOF is a failure.
		return nil
	}
	return err
}

// isQuiet reports whether a file has not been written for so long that its writer has surely moved on.
func isQuiet(info fs.FileInfo) bool { return time.Since(info.ModTime()) > time.Minute }

type listedFile struct {
	path string
	info fs.FileInfo
	// live is set for the log itself, as against its rotated files.
	live bool
}

// listRotation returns a log's rotated files, oldest first, and then the log if it exists.
func listRotation(path string) (files []listedFile, err error) {
	// A container's log is reached through a link, and rotated beside its target.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	entries, err := os.ReadDir(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if !isRotated(entry.Name(), filepath.Base(path)) {
			continue
		}
		rotated := filepath.Join(filepath.Dir(path), entry.Name())
		if info, err := os.Stat(rotated); err == nil && info.Mode().IsRegular() {
			files = append(files, listedFile{path: rotated, info: info})
		}
	}
	slices.SortStableFunc(files, func(a, b listedFile) int { return a.info.ModTime().Compare(b.info.ModTime()) })
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, Problem{path, errors.New("only a regular file can be followed")}
	default:
		files = append(files, listedFile{path, info, true})
	}
	return files, nil
}

// isRotated knows the apiserver's audit-2026-01-05T10-00-00.000.log, and logrotate's and the
// kubelet's audit.log.1 and audit.log-20260105, each with any ending.
func isRotated(name, log string) bool {
	if rest, ok := strings.CutPrefix(name, log); ok {
		return fits([]byte(rest), ".d") || fits([]byte(rest), "-d")
	}
	rest, ok := strings.CutPrefix(name, strings.TrimSuffix(log, filepath.Ext(log)))
	return ok && fits([]byte(rest), "-dddd-dd-dd")
}
