// Package yamltext parses YAML and JSON that people have typed, and names the slips that the parser
// reports as something else, or takes for something that was not meant.
package yamltext

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Parse returns a text's one document, or nil if it has none. An error starts with "line N: " where the line is known.
func Parse(text []byte) (*yaml.Node, error) {
	var root *yaml.Node
	documents := yaml.NewDecoder(bytes.NewReader(withYAMLEscapes(text)))
	for {
		var document yaml.Node
		err := documents.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, nil
		case errors.Is(err, io.EOF):
			return root, checkMeaning(strings.Split(string(text), "\n"), root)
		case err != nil:
			return nil, explainSyntax(text, err)
		case len(document.Content) == 0 || IsNull(document.Content[0]):
		case root != nil:
			return nil, fmt.Errorf("line %d: a second YAML document starts here: keep all in one", document.Line)
		default:
			root = document.Content[0]
		}
	}
}

// CheckSyntax is for a file that another library reads. Its error quotes no value, so the file may hold secrets.
func CheckSyntax(text []byte) error {
	if err := yaml.Unmarshal(text, new(yaml.Node)); err != nil {
		return explainSyntax(text, err)
	}
	return nil
}

// IsNull reports whether a value is null or was left out.
func IsNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

var jsonStrings = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// withYAMLEscapes rewrites a JSON file's strings, since the YAML parser refuses escaped surrogate pairs.
func withYAMLEscapes(text []byte) []byte {
	if !json.Valid(text) {
		return text
	}
	return jsonStrings.ReplaceAllFunc(text, func(quoted []byte) []byte {
		var value string
		if json.Unmarshal(quoted, &value) != nil {
			return quoted
		}
		return strconv.AppendQuote(nil, value)
	})
}
