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
