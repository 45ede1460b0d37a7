// Package plaintext reads the text files that people save.
package plaintext

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Reader gives the UTF-8 of a text that starts with a byte order mark. Anything else passes unchanged,
// unless Check refuses it.
func Reader(source io.Reader) io.Reader {
	buffered := bufio.NewReader(source)
	if head, _ := buffered.Peek(checkedBytes); Check(head) != nil {
		return refusal{}
	}
	return transform.NewReader(buffered, unicode.BOMOverride(transform.Nop))
}

const checkedBytes = 7

type refusal struct{}

func (refusal) Read([]byte) (int, error) { return 0, ErrUnmarked }

// ErrUnmarked is for text that Reader cannot decode, since nothing in it states its encoding.
var ErrUnmarked = errors.New("it has a NUL beside each letter, as UTF-16 without a byte order mark has: save it as UTF-8")

// Check returns ErrUnmarked if that is why the start of a file is no text.
func Check(head []byte) error {
	for _, start := range [][]byte{head, head[min(1, len(head)):]} {
		if len(start) >= 6 && min(start[0], start[2], start[4]) != 0 && start[0] < utf8.RuneSelf && start[1]|start[3]|start[5] == 0 {
			return ErrUnmarked
		}
	}
	return nil
}

// ReadFile returns the text of a file of at most maxMiB. Its errors name the file.
func ReadFile(path string, maxMiB int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(Reader(file), int64(maxMiB)<<20+1))
	if errors.Is(err, ErrUnmarked) {
		return nil, fmt.Errorf("%s: %w", path, err)
	} else if err != nil {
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
	case bytes.ContainsAny(text, "\r\n"):
		return "", fmt.Errorf("%s has several lines: keep only the one with the secret", path)
	}
	return string(text), nil
}
