// Package plaintext reads the text files that people save.
package plaintext

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Reader gives the UTF-8 of a text that starts with a byte order mark. Anything else passes unchanged.
func Reader(source io.Reader) io.Reader {
	return transform.NewReader(source, unicode.BOMOverride(transform.Nop))
}

// ReadFile returns the text of a file of at most maxMiB. Its errors name the file.
func ReadFile(path string, maxMiB int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(Reader(file), int64(maxMiB)<<20+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxMiB<<20 {
		return nil, fmt.Errorf("%s: the file may hold at most %d MiB", path, maxMiB)
	}
	return text, nil
}

// ReadSecret returns the one line of a file that holds a token, a password or an address, without
// the space around it. No error quotes it.
func ReadSecret(path string) (string, error) {
	text, err := ReadFile(path, 1)
	switch text = bytes.TrimSpace(text); {
	case err != nil:
		return "", err
	case len(text) == 0:
		return "", fmt.Errorf("%s is empty", path)
	case bytes.ContainsRune(text, 0):
		return "", fmt.Errorf("%s is not UTF-8 text: save it as that", path)
	case bytes.ContainsAny(text, "\r\n"):
		return "", fmt.Errorf("%s has several lines: keep only the one with the secret", path)
	}
	return string(text), nil
}
