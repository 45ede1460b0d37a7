// Package recordings holds audit logs and metrics recorded from a real control plane.
// README.md says what is in each.
package recordings

import (
	"embed"
	"io/fs"
	"path/filepath"
	"runtime"
)

//go:embed metadata/audit.log.gz metadata/metrics
var bundled embed.FS

// Demo is the recording inside the binary: audit.log.gz and a metrics folder.
func Demo() (fs.FS, error) { return fs.Sub(bundled, "metadata") }

// Path locates a recording's file in the checkout, for tests and benchmarks.
func Path(elements ...string) string {
	_, source, _, _ := runtime.Caller(0)
	return filepath.Join(append([]string{filepath.Dir(source)}, elements...)...)
}
