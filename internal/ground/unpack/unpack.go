// Package unpack reads evidence files that may be compressed.
package unpack

import (
	"bufio"
	"bytes"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

const maxZstdWindowBytes = 128 << 20

// Open undoes gzip or zstd, told by content, and passes anything else through. Closing the result leaves source open.
func Open(source io.Reader) (io.ReadCloser, error) {
	buffered := bufio.NewReader(source)
	head, _ := buffered.Peek(4) // A read error comes back on the next read.
	switch {
	case bytes.HasPrefix(head, []byte{0x1f, 0x8b}):
		return gzip.NewReader(buffered)
	case bytes.Equal(head, []byte{0x28, 0xb5, 0x2f, 0xfd}):
		decoder, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindowBytes))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(buffered), nil
}

// IsArchive reports whether a file that starts with head is a tar or a zip, or is packed so that it may be one.
func IsArchive(head []byte) bool {
	const tarMagicOffset = 257
	content, err := Open(bytes.NewReader(head))
	if err != nil {
		return false
	}
	defer content.Close()
	start := make([]byte, 2*tarMagicOffset)
	_, _ = io.ReadFull(content, start) // What is missing stays zero.
	return bytes.HasPrefix(start, []byte("PK\x03\x04")) || bytes.HasPrefix(start, []byte("BZh")) || bytes.HasPrefix(start[tarMagicOffset:], []byte("ustar"))
}

// Diverter takes those files in an archive that are of another kind than its reader's.
type Diverter interface {
	// Divert may peek at text, and reads it only if it reports true. It is called concurrently.
	Divert(name string, text *bufio.Reader) (taken bool)
}
