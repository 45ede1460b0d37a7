// Package backup reads and writes the backup file: a ZIP archive of zstd-compressed chunks of
// tables, and a manifest that gives each chunk's columns and checksum.
package backup

import (
	"archive/zip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	fileFormat   = 1
	manifestName = "kubetoll-backup.json"
)

// Manifest describes a backup.
type Manifest struct {
	Format        int       `json:"format"`
	SchemaVersion uint32    `json:"schema_version"`
	Release       string    `json:"release"`
	Created       time.Time `json:"created"`
	// Entries are in the order in which to load them.
	Entries []Entry `json:"entries"`
}

// Entry is a chunk's place in the archive. SHA256 is that of the compressed file.
type Entry struct {
	File   string `json:"file"`
	SHA256 string `json:"sha256"`
	model.Chunk
}

// Rows is how many rows the backup holds.
func (m *Manifest) Rows() (rows int64) {
	for _, entry := range m.Entries {
		rows += entry.Rows
	}
	return rows
}

func checksum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// writer streams a backup. The file is readable only once Finish has written its end.
type writer struct {
	Manifest
	archive    *zip.Writer
	encoder    *zstd.Encoder
	compressed []byte
}

// newWriter starts a backup that the given manifest, which has no entries yet, describes.
func newWriter(w io.Writer, manifest Manifest) (*writer, error) {
	manifest.Format = fileFormat
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
	return &writer{Manifest: manifest, archive: zip.NewWriter(w), encoder: encoder}, err
}

// Add writes a chunk, and does not keep its data.
func (w *writer) Add(chunk model.Chunk) error {
	w.compressed, chunk.Data = w.encoder.EncodeAll(chunk.Data, w.compressed[:0]), nil
	name := fmt.Sprintf("%s/%06d.rowbinary.zst", chunk.Table, len(w.Entries)+1)
	w.Entries = append(w.Entries, Entry{File: name, SHA256: checksum(w.compressed), Chunk: chunk})
	return w.addFile(name, zip.Store, w.compressed)
}

// Finish writes the manifest and ends the archive.
func (w *writer) Finish() error {
	manifest, err := json.Marshal(w.Manifest)
	if err != nil {
		return err
	}
	if err := w.addFile(manifestName, zip.Deflate, manifest); err != nil {
		return err
	}
	return w.archive.Close()
}

func (w *writer) addFile(name string, method uint16, content []byte) error {
	file, err := w.archive.CreateHeader(&zip.FileHeader{Name: name, Method: method, Modified: w.Created})
	if err == nil {
		_, err = file.Write(content)
	}
	return err
}
