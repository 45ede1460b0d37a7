// Package recordings holds audit logs and metrics recorded from a real control plane.
// README.md says what is in each.
package recordings

import (
	"compress/gzip"
	"embed"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

//go:embed metadata/audit.log.gz metadata/metrics
var bundled embed.FS

// Demo is the recording inside the binary: audit.log.gz and a metrics folder.
func Demo() (fs.FS, error) { return fs.Sub(bundled, "metadata") }

// Path locates a recording's file, for tests and benchmarks, which run somewhere inside the checkout.
func Path(elements ...string) string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return filepath.Join(append([]string{dir, "internal", "recordings"}, elements...)...)
}

// Unpack returns the text of a recording's gzip file.
func Unpack(recording, name string) ([]byte, error) {
	file, err := os.Open(Path(recording, name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(text)
}
