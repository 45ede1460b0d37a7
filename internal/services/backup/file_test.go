package backup

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubetoll/kubetoll/internal/model"
)

func sampleChunks() []model.Chunk {
	columns := []model.ChunkColumn{{Name: "a", Type: "String"}}
	return []model.Chunk{{Table: "one", Columns: columns, Rows: 1, Data: []byte("\x03abc")}, {Table: "two", Columns: columns, Rows: 2, Data: []byte("\x01x\x01y")}}
}

func sampleFile(t *testing.T, change func(*Manifest)) []byte {
	t.Helper()
	var out bytes.Buffer
	w, err := newWriter(&out, Manifest{SchemaVersion: 7, Release: "v1"})
	for _, chunk := range sampleChunks() {
		err = errors.Join(err, w.Add(chunk))
	}
	change(&w.Manifest)
	if err := errors.Join(err, w.Finish()); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func readBack(t *testing.T, path string, data []byte) (chunks []model.Chunk, err error) {
	t.Helper()
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := open(path, 7)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	err = file.Read(t.Context(), func(chunk model.Chunk) error {
		chunk.Data = slices.Clone(chunk.Data)
		chunks = append(chunks, chunk)
		return nil
	})
	return chunks, err
}

func TestNoDamageIsReadAsData(t *testing.T) {
	whole, path := sampleFile(t, func(*Manifest) {}), filepath.Join(t.TempDir(), "backup")
	if chunks, err := readBack(t, path, whole); err != nil || !cmp.Equal(chunks, sampleChunks()) {
		t.Fatal(chunks, err)
	}
	for at := range whole {
		if _, err := readBack(t, path, whole[:at]); err == nil {
			t.Errorf("the first %d of %d bytes were accepted", at, len(whole))
		}
		// Some bytes, such as a file's date, carry nothing.
		flipped := slices.Clone(whole)
		flipped[at] ^= 1 << (at % 8)
		if chunks, err := readBack(t, path, flipped); err == nil && !cmp.Equal(chunks, sampleChunks()) {
			t.Errorf("a flipped bit in byte %d changed the data", at)
		}
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	for want, data := range map[string][]byte{
		"schema version 8; this one knows up to 7": sampleFile(t, func(m *Manifest) { m.SchemaVersion++ }),
		"is from a newer kubetoll":                 sampleFile(t, func(m *Manifest) { m.Format++ }),
		"does not match its checksum":              sampleFile(t, func(m *Manifest) { m.Entries[1].File = m.Entries[0].File }),
		"is damaged, in gone":                      sampleFile(t, func(m *Manifest) { m.Entries[1].File = "gone" }),
		"is no kubetoll backup":                    []byte("month,cluster\n"),
	} {
		if _, err := readBack(t, filepath.Join(t.TempDir(), "backup"), data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
