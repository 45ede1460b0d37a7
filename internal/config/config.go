// Package config reads the configuration file.
//
// The file's keys are the json tags of model.Config. A string field tagged config:"path" is resolved against the
// file's folder. A section with a method Check() error is checked once it is read, and may return a *model.KeyError.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"

	"go.yaml.in/yaml/v3"

	"github.com/kubetoll/kubetoll/internal/model"
)

const maxFileBytes = 8 << 20

// Load reads a YAML or JSON file. An error names the file, the line and the key of each problem.
func Load(path string) (model.Config, error) {
	file, err := os.Open(path)
	if err != nil {
		return model.Config{}, fmt.Errorf("read the configuration: %w", err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return model.Config{}, fmt.Errorf("read the configuration: %w", err)
	}
	if len(content) > maxFileBytes {
		return model.Config{}, fmt.Errorf("%s: a configuration file may hold at most %d MiB", path, maxFileBytes>>20)
	}
	return parse(path, content)
}

func parse(path string, content []byte) (model.Config, error) {
	root, err := onlyDocument(content)
	if err != nil {
		return model.Config{}, fmt.Errorf("%s: %w", path, err)
	}
	folder, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return model.Config{}, fmt.Errorf("%s: %w", path, err)
	}
	var config model.Config
	d := decoder{file: path, folder: folder, lines: map[string]int{}}
	if root != nil {
		d.decode(root, reflect.ValueOf(&config).Elem(), "")
	}
	// A value that could not be read would give a second, misleading complaint.
	if len(d.problems) == 0 {
		d.checkConfig(&config)
	}
	if len(d.problems) > 0 {
		return model.Config{}, errors.Join(d.problems...)
	}
	return config, nil
}

// onlyDocument returns the file's one document, or nil if it has none.
func onlyDocument(content []byte) (*yaml.Node, error) {
	var root *yaml.Node
	documents := yaml.NewDecoder(bytes.NewReader(content))
	for {
		var document yaml.Node
		err := documents.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, err
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case root != nil:
			return nil, fmt.Errorf("line %d: a second YAML document starts here: keep all settings in one", document.Line)
		default:
			root = document.Content[0]
		}
	}
}
