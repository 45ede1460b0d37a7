// Package plaintext reads the text files that people save.
package plaintext

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Reader gives the UTF-8 of a text that starts with a byte order mark. Anything else passes unchanged.
func Reader(source io.Reader) io.Reader {
	return transform.NewReader(source, unicode.BOMOverride(transform.Nop))
}
