package testbed

import (
	"path/filepath"
)

// Schemathesis returns that program's path. Only a long test needs it, so it is not among the Tools.
func Schemathesis(t T) string {
	t.Helper()
	return filepath.Join(filepath.Dir(pythonWith(t, []string{"schemathesis==4.32.5"})), "schemathesis")
}
