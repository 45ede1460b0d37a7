package logfile

import (
	"archive/tar"
	"io"
)

const tarBlockBytes = 512

func isTar(head []byte) bool {
	const magicOffset = 257
	return len(head) > magicOffset+6 && (hasPrefix(head[magicOffset:], "ustar\x00") || hasPrefix(head[magicOffset:], "ustar  \x00"))
}

type tarReader struct {
	in  zeroCounter
	tar *tar.Reader
}

func newTarReader(in io.Reader) *tarReader {
	r := &tarReader{in: zeroCounter{source: in}}
	r.tar = tar.NewReader(&r.in)
	return r
}

func (r *tarReader) next() (string, io.Reader, error) {
	for {
		header, err := r.tar.Next()
		switch {
		case err == io.EOF: // A wrapped EOF is a failure.
			return "", nil, r.end()
		case err != nil:
			return "", nil, err
		case header.Typeflag == tar.TypeReg || header.Typeflag == tar.TypeGNUSparse:
			return header.Name, r.tar, nil
		}
	}
}

// end notices a cut between two members, which archive/tar takes for the end, and reads on so that
// a decompressor underneath gets to check its sum.
func (r *tarReader) end() error {
	if r.in.zeros < tarBlockBytes {
		return io.ErrUnexpectedEOF
	}
	if _, err := io.Copy(io.Discard, r.in.source); err != nil {
		return err
	}
	return io.EOF
}

// zeroCounter counts the zeros that the stream so far ends in. A whole archive ends in a block of them.
type zeroCounter struct {
	source io.Reader
	zeros  int
}

func (r *zeroCounter) Read(buffer []byte) (int, error) {
	n, err := r.source.Read(buffer)
	zeros := 0
	for zeros < min(n, tarBlockBytes) && buffer[n-1-zeros] == 0 {
		zeros++
	}
	if zeros < n {
		r.zeros = 0
	}
	r.zeros += zeros
	return n, err
}
