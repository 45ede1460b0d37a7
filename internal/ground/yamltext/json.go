package yamltext

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// ExplainJSON adds the slip behind a syntax error of encoding/json. Any other error stays as it is.
func ExplainJSON(err error) error {
	if _, ok := errors.AsType[*json.SyntaxError](err); !ok {
		return err
	}
	for _, slip := range [...]struct{ sign, advice string }{
		{"character '/'", "JSON has no comments"},
		{"character '#'", "JSON has no comments"},
		{"character '`'", "remove the Markdown fence"},
		{`character '\''`, `JSON's quotes are "`},
		{"character '}' looking for", "remove the comma before the closing bracket"},
		{"character ']' looking for", "remove the comma before the closing bracket"},
	} {
		if strings.Contains(err.Error(), slip.sign) {
			return fmt.Errorf("%w: %s", err, slip.advice)
		}
	}
	return err
}
