package record

import (
	"encoding/binary"
	"errors"

	"github.com/kubetoll/kubetoll/internal/ground/lookup"
)

// A value has three sections, each in a zstd frame of its own because they compress so differently:
// varints, text, and random IDs. The lengths of the first two come before them.

var errMalformed = errors.New("the record is malformed")

type sectionWriter struct {
	numbers, text, ids []byte
	// invalid is set if a reader would refuse what was written.
	invalid bool
	// Scratch space for dictionaries.
	indexOf lookup.Table[uint32]
	indexes []uint32
}

func (w *sectionWriter) reset() {
	w.numbers, w.text, w.ids, w.invalid = w.numbers[:0], w.text[:0], w.ids[:0], false
}

func (w *sectionWriter) uint(n uint64)  { w.numbers = binary.AppendUvarint(w.numbers, n) }
func (w *sectionWriter) int(n int64)    { w.numbers = binary.AppendVarint(w.numbers, n) }
func (w *sectionWriter) id(id [16]byte) { w.ids = append(w.ids, id[:]...) }

func (w *sectionWriter) string(s string) {
	w.uint(uint64(len(s)))
	w.text = append(w.text, s...)
}

// sectionReader returns zero values once it has run out, and remembers that it did.
type sectionReader struct {
	numbers, text, ids []byte
	// copied is the text that was left at the first call of string, so that a field costs no allocation.
	copied string
	format int
	broken bool
}

func newSectionReader(plain []byte) (*sectionReader, error) {
	r := &sectionReader{numbers: plain}
	numbers, text := r.uint(), r.uint()
	rest := r.numbers
	if r.broken || numbers > uint64(len(rest)) || text > uint64(len(rest))-numbers {
		return nil, errMalformed
	}
	r.numbers, r.text, r.ids = rest[:numbers], rest[numbers:numbers+text], rest[numbers+text:]
	return r, nil
}

func (r *sectionReader) uint() uint64 {
	if len(r.numbers) > 0 && r.numbers[0] < 0x80 {
		n := r.numbers[0]
		r.numbers = r.numbers[1:]
		return uint64(n)
	}
	n, size := binary.Uvarint(r.numbers)
	if size <= 0 {
		r.broken = true
		return 0
	}
	r.numbers = r.numbers[size:]
	return n
}

func (r *sectionReader) int() int64 {
	n := r.uint()
	return int64(n>>1) ^ -int64(n&1)
}

// below reads a count or an index.
func (r *sectionReader) below(limit int) int {
	n := r.uint()
	if n >= uint64(limit) {
		r.broken = true
		return 0
	}
	return int(n)
}

// bytes is valid until the next record is decoded.
func (r *sectionReader) bytes() []byte {
	n := r.below(len(r.text) + 1)
	taken := r.text[:n]
	r.text = r.text[n:]
	return taken
}

func (r *sectionReader) string() string {
	if len(r.copied) < len(r.text) {
		r.copied = string(r.text)
	}
	rest := r.copied[len(r.copied)-len(r.text):]
	return rest[:len(r.bytes())]
}

func (r *sectionReader) id() (id [16]byte) {
	n := copy(id[:], r.ids)
	r.ids, r.broken = r.ids[n:], r.broken || n < len(id)
	return id
}

func (r *sectionReader) finish() error {
	if r.broken || len(r.numbers)+len(r.text)+len(r.ids) > 0 {
		return errMalformed
	}
	return nil
}
