package engine

import (
	"bytes"
	"crypto/rand"
	"errors"
	"os"
	"syscall"
)

// Reports and backups are most wanted when the disk is full, so a start needs no new space there.

// overwrite replaces a file's text within the blocks that it has. Spaces fill what is left of the old text.
func overwrite(path string, text []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err == nil {
		_, err = file.Write(append(text, bytes.Repeat([]byte(" "), max(0, int(info.Size())-len(text)))...))
	}
	return errors.Join(err, file.Close())
}

// reserveBytes is too little for ClickHouse to start a write with, so it is left for the next start too.
const reserveBytes = 256 << 10

// tendReserve keeps a file while there is room, and gives it up when there is none: ClickHouse writes
// its status anew, and some file systems copy what is overwritten. The start itself reports any failure.
func (f folder) tendReserve() {
	var disk syscall.Statfs_t
	if syscall.Statfs(string(f), &disk) != nil {
		return
	}
	path := f.path("reserve")
	switch info, err := os.Stat(path); {
	case disk.Bavail == 0 && err == nil:
		// Half stays, in case whatever filled the disk takes this too.
		_ = os.Truncate(path, info.Size()/2)
	case disk.Bavail*uint64(disk.Bsize) > 16*reserveBytes && (err != nil || info.Size() < reserveBytes):
		// Zeros would take no room on a file system that compresses.
		filler := make([]byte, reserveBytes)
		_, _ = rand.Read(filler)
		_ = os.WriteFile(path, filler, 0o600)
	}
}
