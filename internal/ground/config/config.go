// Package config reads the configuration file.
//
// The file's keys are the json tags of model.Config. A string field tagged config:"path" is resolved against the
// file's folder. A section with a method Check() error is checked once it is read, and may return a *model.KeyError.
package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubetoll/kubetoll/internal/ground/plaintext"
	"github.com/kubetoll/kubetoll/internal/model"
)

const maxFileBytes = 8 << 20

// Load is Read for those who need no lines.
func Load(path string) (model.Config, error) {
	file, err := Read(path)
	return file.Config, err
}

// Read reads a YAML or JSON file. An error names the file, the line and the key of each problem.
func Read(path string) (model.ConfigFile, error) {
	file, err := os.Open(path)
	if err != nil {
		return model.ConfigFile{}, fmt.Errorf("read the configuration: %w", err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(plaintext.Reader(file), maxFileBytes+1))
	if err != nil {
		return model.ConfigFile{}, fmt.Errorf("read the configuration: %w", err)
	}
	if len(content) > maxFileBytes {
		return model.ConfigFile{}, fmt.Errorf("%s: a configuration file may hold at most %d MiB", path, maxFileBytes>>20)
	}
	return parseFile(path, content)
}

func parseFile(path string, content []byte) (model.ConfigFile, error) {
	root, err := onlyDocument(withYAMLEscapes(content))
	if err != nil {
		return model.ConfigFile{}, fmt.Errorf("%s: %w%s", path, err, syntaxHint(content))
	}
	folder, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return model.ConfigFile{}, fmt.Errorf("%s: %w", path, err)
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
		return model.ConfigFile{}, errors.Join(d.problems...)
	}
	return model.ConfigFile{Config: config, Origin: d.origin()}, nil
}

var jsonStrings = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// withYAMLEscapes rewrites a JSON file's strings, since the YAML parser refuses escaped surrogate pairs.
func withYAMLEscapes(content []byte) []byte {
	if !json.Valid(content) {
		return content
	}
	return jsonStrings.ReplaceAllFunc(content, func(quoted []byte) []byte {
		var text string
		if json.Unmarshal(quoted, &text) != nil {
			return quoted
		}
		return strconv.AppendQuote(nil, text)
	})
}

// syntaxHint names a likely cause that is hard to see in an editor, and that the parser's message does not give.
func syntaxHint(content []byte) string {
	number := 0
	for line := range strings.Lines(string(content)) {
		number++
		switch {
		case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
			return fmt.Sprintf(" (line %d is indented with a tab: use spaces)", number)
		case strings.Contains(line, "\u00a0"):
			return fmt.Sprintf(" (line %d holds a no-break space: use a plain one)", number)
		case strings.HasPrefix(line, "```"):
			return fmt.Sprintf(" (line %d is a Markdown fence: remove it)", number)
		}
	}
	return ""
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
