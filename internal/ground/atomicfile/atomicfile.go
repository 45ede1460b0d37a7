// Package atomicfile writes a file so that readers see all of it or none.
package atomicfile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Write replaces path, durably, with what fill writes. If anything fails, path is left as it was.
// A pipe or a device, such as /dev/stdout, is written to in place.
func Write(path string, perm fs.FileMode, fill func(io.Writer) error) error {
	var err error
	if info, statErr := os.Stat(path); statErr == nil && !info.Mode().IsRegular() {
		err = writeInPlace(path, fill)
	} else if target, linkErr := filepath.EvalSymlinks(path); linkErr == nil {
		err = replace(target, perm, fill)
	} else {
		err = replace(path, perm, fill)
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		// Its path may be the temporary file's, which means nothing to the user.
		return fmt.Errorf("write %s: %w", path, failure.Err)
	}
	return err
}

func writeInPlace(path string, fill func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(fill(file), file.Close())
}

func replace(path string, perm fs.FileMode, fill func(io.Writer) error) error {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	// The dot hides the draft from whatever collects files from the folder.
	file, err := os.OpenFile(filepath.Join(dir.Name(), ".kubetoll-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	buffered := bufio.NewWriterSize(file, 1<<16)
	if err := fill(buffered); err != nil {
		return err
	}
	if err := errors.Join(buffered.Flush(), file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	return dir.Sync()
}
