package backup

import (
	"archive/zip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/klauspost/compress/zstd"

	"github.com/kubetoll/kubetoll/internal/model"
)

// maxEntryBytes is far above a chunk's size, which only its last row can exceed.
const maxEntryBytes = 512 << 20

// File is an open backup.
type File struct {
	Manifest
	// Digest identifies the backup, since the manifest holds every chunk's checksum.
	Digest string

	path    string
	archive *zip.ReadCloser
}

// open reads a backup's manifest. It refuses one whose schema is newer than the given version.
func open(path string, schemaVersion uint32) (*File, error) {
	archive, err := zip.OpenReader(path)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("%s is no kubetoll backup, or is cut short: %w", path, err)
	}
	f := &File{path: path, archive: archive}
	if err := f.readManifest(schemaVersion); err != nil {
		return nil, errors.Join(err, archive.Close())
	}
	return f, nil
}

func (f *File) readManifest(schemaVersion uint32) error {
	text, err := f.read(manifestName)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is no kubetoll backup: it lacks %s", f.path, manifestName)
	}
	if err == nil {
		err = json.Unmarshal(text, &f.Manifest)
	}
	// A newer manifest may not even parse.
	if f.Format > fileFormat || f.SchemaVersion > schemaVersion {
		return fmt.Errorf("%s is from a newer kubetoll (%.70s, schema version %d; this one knows up to %d): upgrade kubetoll",
			f.path, f.Release, f.SchemaVersion, schemaVersion)
	}
	if err == nil && (f.Format == 0 || f.SchemaVersion == 0) {
		err = errors.New("it gives no version")
	}
	if err != nil {
		return f.damaged(manifestName, err)
	}
	f.Digest = checksum(text)
	return nil
}

func (f *File) damaged(name string, err error) error {
	return fmt.Errorf("%s is damaged, in %.100s: %w", f.path, name, err)
}

func (f *File) read(name string) ([]byte, error) {
	file, err := f.archive.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// The archive's reader yields no more than the size that is declared.
	if info, err := file.Stat(); err != nil || info.Size() > maxEntryBytes || info.Size() < 0 {
		return nil, errors.Join(err, fmt.Errorf("it is over %d MiB", maxEntryBytes>>20))
	}
	return io.ReadAll(file)
}

// Chunks lists the chunks without their data.
func (f *File) Chunks() []model.Chunk {
	chunks := make([]model.Chunk, len(f.Entries))
	for i, entry := range f.Entries {
		chunks[i] = entry.Chunk
	}
	return chunks
}

// Read checks each chunk and visits it. It reuses the chunks' bytes.
func (f *File) Read(ctx context.Context, visit func(model.Chunk) error) error {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxEntryBytes))
	if err != nil {
		return err
	}
	defer decoder.Close()
	var data []byte
	for _, entry := range f.Entries {
		compressed, err := f.read(entry.File)
		if err == nil && checksum(compressed) != entry.SHA256 {
			err = errors.New("it does not match its checksum")
		}
		if err == nil {
			data, err = decoder.DecodeAll(compressed, data[:0])
		}
		if err != nil {
			return f.damaged(entry.File, err)
		}
		entry.Data = data
		if err := errors.Join(ctx.Err(), visit(entry.Chunk)); err != nil {
			return err
		}
	}
	return nil
}

// Close closes the file.
func (f *File) Close() error { return f.archive.Close() }
