package intake

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// PositionFile names the file in dir that remembers how far some logs have been followed. Each pair of logs and
// destination has its own, so that a new destination gets all of the logs.
func PositionFile(dir string, paths []string, destination ...string) (_ string, err error) {
	identity := slices.Clone(paths)
	for i := range identity {
		if identity[i], err = filepath.Abs(identity[i]); err != nil {
			return "", err
		}
	}
	slices.Sort(identity)
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", append(identity, destination...)))
	return filepath.Join(dir, fmt.Sprintf("%x.json", sum[:8])), os.MkdirAll(dir, 0o700)
}
