package config

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"

	"github.com/kubetoll/kubetoll/internal/ground/plaintext"
	"github.com/kubetoll/kubetoll/internal/ground/yamltext"
)

// LoadInto reads a file of other settings by the same rules as the configuration.
func LoadInto[Settings any](path string, settings *Settings) error {
	content, err := plaintext.ReadFile(path, 1)
	if err != nil {
		return err
	}
	root, err := yamltext.Parse(content)
	folder, folderErr := filepath.Abs(filepath.Dir(path))
	if err := cmp.Or(err, folderErr); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	} else if root == nil || yamltext.IsNull(root) {
		return fmt.Errorf("%s is empty", path)
	}
	d := decoder{file: path, folder: folder, lines: map[string]int{}, units: map[string]string{}}
	d.decode(root, reflect.ValueOf(settings).Elem(), "")
	return errors.Join(d.problems...)
}
