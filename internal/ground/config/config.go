// Package config reads the configuration file.
//
// The file's keys are the json tags of model.Config. A string field tagged config:"path" is resolved against the
// file's folder, and one tagged config:"list" also takes a list. A section with a method Check() error is checked once it is read, and may return a *model.KeyError.
package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"

	"github.com/kubetoll/kubetoll/internal/ground/plaintext"
	"github.com/kubetoll/kubetoll/internal/ground/yamltext"
	"github.com/kubetoll/kubetoll/internal/model"
)

const maxFileMiB = 8

// Load is Read for those who need no lines.
func Load(path string) (model.Config, error) {
	file, err := Read(path)
	return file.Config, err
}

// Read reads a YAML or JSON file. An error names the file, the line and the key of each problem.
func Read(path string) (model.ConfigFile, error) {
	content, err := plaintext.ReadFile(path, maxFileMiB)
	if err != nil {
		return model.ConfigFile{}, fmt.Errorf("read the configuration: %w", err)
	}
	return parseFile(path, content)
}

func parseFile(path string, content []byte) (model.ConfigFile, error) {
	root, err := yamltext.Parse(content)
	if err != nil {
		return model.ConfigFile{}, fmt.Errorf("%s: %w", path, err)
	}
	folder, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return model.ConfigFile{}, fmt.Errorf("%s: %w", path, err)
	}
	var config model.Config
	d := decoder{file: path, folder: folder, lines: map[string]int{}, units: map[string]string{}}
	if root != nil {
		d.decode(root, reflect.ValueOf(&config).Elem(), "")
	}
	// A value that could not be read would give a second, misleading complaint.
	if len(d.problems) == 0 {
		d.checkConfig(&config)
		d.checkUnits(config.Currency)
		d.readOwners(&config)
	}
	if len(d.problems) > 0 {
		return model.ConfigFile{}, errors.Join(d.problems...)
	}
	return model.ConfigFile{Config: config, Origin: d.origin()}, nil
}
