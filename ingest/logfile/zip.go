package logfile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"strings"

	"github.com/klauspost/compress/flate"
)

const (
	zipMemberMagic     = "PK\x03\x04"
	zipDirectoryMagic  = "PK\x01\x02"
	zipDescriptorMagic = "PK\x07\x08"

	zipEncrypted     = 1 << 0
	zipHasDescriptor = 1 << 3
	zipStored        = 0
	zipDeflated      = 8
)

// zipReader reads a zip file from its start. archive/zip starts from the directory at the end, which
// a pipe cannot reach and a cut-off file lacks.
type zipReader struct {
	in *bufio.Reader
	// member is the one being read, or nil.
	member *zipMember
}

type zipHeader struct {
	Magic                  [4]byte
	_, Flags, Method, _, _ uint16
	Sum, PackedSize, _     uint32
	NameBytes, ExtraBytes  uint16
}

func (r *zipReader) next() (string, io.Reader, error) {
	if r.member != nil {
		if err := r.member.skip(); err != nil {
			return "", nil, err
		}
	}
	name, err := r.open()
	return name, r.member, err
}

func (r *zipReader) open() (name string, err error) {
	if magic, _ := r.in.Peek(4); string(magic) == zipDirectoryMagic {
		return "", r.end()
	}
	var header zipHeader
	if err := binary.Read(r.in, binary.LittleEndian, &header); err != nil {
		return "", unexpectedEOF(err)
	}
	if string(header.Magic[:]) != zipMemberMagic {
		return "", errors.New("zip: a member's header is corrupt")
	}
	variable := make([]byte, int(header.NameBytes)+int(header.ExtraBytes))
	if _, err := io.ReadFull(r.in, variable); err != nil {
		return "", unexpectedEOF(err)
	}
	m := &zipMember{in: r.in, want: header.Sum, hasDescriptor: header.Flags&zipHasDescriptor != 0}
	if !m.hasDescriptor {
		m.packed = &io.LimitedReader{R: r.in, N: packedSize(header.PackedSize, variable[header.NameBytes:])}
	}
	switch {
	case header.Flags&zipEncrypted != 0:
		return "", errors.New("zip: it is encrypted; unpack it first")
	case header.Method == zipStored && m.hasDescriptor:
		m.content = &storedReader{in: r.in}
	case header.Method == zipStored:
		m.content = m.packed
	case header.Method == zipDeflated && m.hasDescriptor:
		m.content = flate.NewReader(r.in) // On a bufio.Reader it reads no further than it must.
	case header.Method == zipDeflated:
		m.content = flate.NewReader(m.packed)
	default:
		return "", fmt.Errorf("zip: compression method %d cannot be read; unpack it first", header.Method)
	}
	r.member = m
	return strings.ReplaceAll(string(variable[:header.NameBytes]), `\`, "/"), nil
}

// end passes the directory, and checks that the record which closes it is there.
func (r *zipReader) end() error {
	const endMagic, endBytes = "PK\x05\x06", 22
	for {
		rest, err := r.in.Peek(r.in.Size())
		if at := bytes.Index(rest, []byte(endMagic)); at >= 0 && at+endBytes <= len(rest) {
			return io.EOF
		}
		if err != nil {
			return unexpectedEOF(err)
		}
		_, _ = r.in.Discard(len(rest) - endBytes)
	}
}

// packedSize looks in the zip64 field for a size that the header has no room for.
func packedSize(size uint32, extra []byte) int64 {
	const zip64Field, zip64Bytes = 1, 20
	for size == math.MaxUint32 && len(extra) >= zip64Bytes {
		if binary.LittleEndian.Uint16(extra) == zip64Field {
			return int64(binary.LittleEndian.Uint64(extra[12:]) & math.MaxInt64)
		}
		extra = extra[min(4+int(binary.LittleEndian.Uint16(extra[2:])), len(extra)):]
	}
	return int64(size)
}

type zipMember struct {
	in      *bufio.Reader
	content io.Reader
	// packed is nil if the size is given only afterwards, in a descriptor.
	packed        *io.LimitedReader
	hasDescriptor bool
	sum, want     uint32
	err           error
}

func (m *zipMember) Read(buffer []byte) (n int, err error) {
	if m.err != nil {
		return 0, m.err
	}
	n, m.err = m.content.Read(buffer)
	m.sum = crc32.Update(m.sum, crc32.IEEETable, buffer[:n])
	if m.err == io.EOF { //nolint:errorlint // A wrapped EOF is a failure.
		m.err = m.check()
	}
	return n, m.err
}

func (m *zipMember) check() error {
	if m.hasDescriptor {
		// The descriptor's magic is optional, and its sizes take 8 or 16 bytes.
		if magic, _ := m.in.Peek(4); string(magic) == zipDescriptorMagic {
			_, _ = m.in.Discard(4)
		}
		descriptor, err := m.in.Peek(16)
		if err != nil {
			return unexpectedEOF(err)
		}
		m.want = binary.LittleEndian.Uint32(descriptor)
		size := 20
		if next := string(descriptor[12:]); next == zipMemberMagic || next == zipDirectoryMagic {
			size = 12
		}
		_, _ = m.in.Discard(size) // If it falls short, so does the next header.
	} else if _, err := m.in.Peek(1); err != nil {
		return unexpectedEOF(err)
	}
	if m.sum != m.want {
		return errors.New("zip: checksum error")
	}
	return io.EOF
}

// skip moves to the next header.
func (m *zipMember) skip() error {
	if m.packed != nil {
		_, err := io.Copy(io.Discard, m.packed)
		return err
	}
	_, err := io.Copy(io.Discard, m)
	return err
}

// storedReader reads an uncompressed member of unknown size, up to a descriptor that states the size so far.
type storedReader struct {
	in   *bufio.Reader
	size uint32
}

func (r *storedReader) Read(buffer []byte) (int, error) {
	const descriptorBytes = 12
	ahead, err := r.in.Peek(descriptorBytes)
	if err != nil {
		return 0, unexpectedEOF(err)
	}
	if hasPrefix(ahead, zipDescriptorMagic) && binary.LittleEndian.Uint32(ahead[8:]) == r.size {
		return 0, io.EOF
	}
	ahead, _ = r.in.Peek(r.in.Buffered())
	safe := len(ahead) - len(zipDescriptorMagic)
	if at := bytes.Index(ahead[1:], []byte(zipDescriptorMagic)); at >= 0 {
		safe = 1 + at
	}
	n, err := r.in.Read(buffer[:min(len(buffer), safe)])
	r.size += uint32(n)
	return n, err
}

func unexpectedEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
