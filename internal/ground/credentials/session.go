package credentials

import (
	"crypto/rand"
	"path/filepath"
)

// SessionKey returns the file in dir whose secret seals sessions, and makes it if it is missing.
func SessionKey(dir string) (string, error) {
	path := filepath.Join(dir, "session.key")
	if exists(path) {
		return path, nil
	}
	return path, locked(dir, func() error {
		if exists(path) {
			return nil
		}
		return WriteFile(path, []byte(rand.Text()+rand.Text()+"\n"))
	})
}
