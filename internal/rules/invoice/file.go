// Package invoice finds what each control plane cost in the providers' billing exports.
package invoice

import (
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/internal/ground/unpack"
)

var (
	// ErrNotExport means that a file has the columns of no billing export.
	ErrNotExport = errors.New("not a billing export")
	// ErrRefused ends the error of files that give no bills as they are.
	ErrRefused = errors.New("no bill was changed")
)

// File is one file of an export.
type File struct {
	// Name is a path or an address, with slashes.
	Name     string
	Size     int64
	Modified time.Time
	Open     func() (Content, error)
}

// Content is read from its start or, if it is Parquet or a zip, at offsets.
type Content interface {
	io.ReadCloser
	io.ReaderAt
}

// MayBeExport tells by a name whether a file among others is worth opening.
func MayBeExport(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc([]string{".csv", ".csv.gz", ".csv.zip", ".parquet"}, func(end string) bool { return strings.HasSuffix(name, end) })
}

// IsExport reads a file's header.
func IsExport(file File) (bool, error) {
	err := withTable(file, func(int) {}, func(table, *layout) error { return nil })
	if errors.Is(err, ErrNotExport) {
		return false, nil
	}
	return err == nil, err
}

// LocalFiles lists the given files, and the newest deliveries in the given folders.
func LocalFiles(paths []string) (files []File, err error) {
	local := func(path string, info fs.FileInfo) File {
		return File{filepath.ToSlash(path), info.Size(), info.ModTime(), func() (Content, error) { return os.Open(path) }}
	}
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		} else if !info.IsDir() {
			files = append(files, local(path, info))
			continue
		}
		var found []File
		err = filepath.WalkDir(path+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && MayBeExport(path) {
				if info, err = os.Stat(path); err == nil && info.Size() > 0 {
					found = append(found, local(path, info))
				}
			}
			return err
		})
		if err != nil {
			return nil, err
		} else if len(found) == 0 {
			return nil, fmt.Errorf("%s holds no .csv, .csv.gz, .csv.zip or .parquet file", path)
		}
		files = append(files, Newest(found)...)
	}
	return files, nil
}

// TotalSize is -1 if there is a pipe among the files.
func TotalSize(files []File) (total int64) {
	for _, file := range files {
		if total += file.Size; file.Size == 0 {
			return -1
		}
	}
	return total
}

// table gives a file's rows.
type table interface {
	// next returns a row's cells, of which only the layout's need be filled, or io.EOF. It reuses the slice.
	next() ([]string, error)
	// place names the last row.
	place() string
}

// withTable opens a file by what its first bytes say it is.
func withTable(file File, progress func(bytes int), use func(table, *layout) error) error {
	opened, err := file.Open()
	if err != nil {
		return err
	}
	defer opened.Close()
	content := counted{opened, progress}
	buffered := bufio.NewReaderSize(content, 64<<10)
	head, err := buffered.Peek(4)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	var packed io.Reader = buffered
	switch {
	case bytes.Equal(head, []byte("PAR1")):
		return withParquet(content, file.Size, use)
	case bytes.Equal(head, []byte("PK\x03\x04")):
		member, err := onlyMember(content, file.Size)
		if err != nil {
			return err
		}
		defer member.Close()
		packed = member
	}
	text, err := unpack.Open(packed)
	if err != nil {
		return err
	}
	defer text.Close()
	return withCSV(text, use)
}

// onlyMember opens a zip as the legacy CUR makes them.
func onlyMember(content io.ReaderAt, size int64) (io.ReadCloser, error) {
	archive, err := zip.NewReader(content, size)
	if err != nil {
		return nil, err
	} else if len(archive.File) != 1 {
		return nil, fmt.Errorf("%w: it is a workbook or a zip of several files; save it as CSV, or unpack it", ErrNotExport)
	}
	return archive.File[0].Open()
}

type counted struct {
	Content
	progress func(bytes int)
}

func (c counted) Read(into []byte) (int, error) {
	n, err := c.Content.Read(into)
	c.progress(n)
	return n, err
}

func (c counted) ReadAt(into []byte, offset int64) (int, error) {
	n, err := c.Content.ReadAt(into, offset)
	c.progress(n)
	return n, err
}
