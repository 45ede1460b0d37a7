package logfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Source is an input of Import.
type Source struct {
	Name string
	// Size is the number of bytes to read, or -1 if that is not known.
	Size int64

	// inFolder is set for a file that was found in a folder, and not named itself.
	inFolder bool
	open     func() (io.ReadCloser, error)
}

// found is a stream that is one of many, such as a bucket's object. It is read as a file in a folder is.
type found interface {
	io.Reader
	// Release is called once the stream has been read, to its end or not.
	Release()
}

type releaser struct{ found }

func (r releaser) Close() error {
	r.Release()
	return nil
}

// ReaderSource is a stream, such as standard input.
func ReaderSource(name string, content io.Reader) Source {
	if stream, ok := content.(found); ok {
		return Source{Name: name, Size: -1, inFolder: true, open: func() (io.ReadCloser, error) { return releaser{stream}, nil }}
	}
	return Source{Name: name, Size: -1, open: func() (io.ReadCloser, error) { return io.NopCloser(content), nil }}
}

// PathSources gives the file at path, or the files in the folder at path and below it. Below it,
// links are followed to files but not to folders, and pipes and devices are left out.
func PathSources(path string) ([]Source, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, Problem{path, withoutPath(err)}
	}
	if !info.IsDir() {
		return []Source{fileSource(path, info)}, nil
	}
	var sources []Source
	// The separator makes WalkDir enter path even if that is a link.
	err = filepath.WalkDir(path+string(filepath.Separator), func(name string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil && !entry.IsDir() {
			info, err = os.Stat(name)
		}
		switch {
		case err != nil:
			// It is named among the failures, and the rest is still read.
			sources = append(sources, Source{Name: name, inFolder: true, open: func() (io.ReadCloser, error) { return nil, err }})
		case info != nil && info.Mode().IsRegular():
			source := fileSource(name, info)
			source.inFolder = true
			sources = append(sources, source)
		}
		return nil
	})
	return sources, err
}

func fileSource(path string, info fs.FileInfo) Source {
	source := Source{Name: path, Size: -1, open: func() (io.ReadCloser, error) { return os.Open(path) }}
	if info.Mode().IsRegular() {
		source.Size = info.Size()
	}
	return source
}

// withoutPath drops the path from a file system's error, for a message that names it already.
func withoutPath(err error) error {
	if pathErr := new(*fs.PathError); errors.As(err, pathErr) {
		return (*pathErr).Err
	}
	return err
}
