// Package codec holds the primitives of the stored summary and census: varints, strings and sections.
package codec

import (
	"encoding/binary"
	"math"
)

// Writer appends values to a buffer.
type Writer struct{ Data []byte }

// Int writes a signed number.
func (w *Writer) Int(n int64) { w.Data = binary.AppendVarint(w.Data, n) }

// Count writes a length or an index.
func (w *Writer) Count(n int) { w.Data = binary.AppendUvarint(w.Data, uint64(n)) }

// Hash writes a value that uses all its bits.
func (w *Writer) Hash(h uint64) { w.Data = binary.LittleEndian.AppendUint64(w.Data, h) }

// ShortHash is Hash for 32 bits.
func (w *Writer) ShortHash(h uint32) { w.Data = binary.LittleEndian.AppendUint32(w.Data, h) }

// Fraction writes a non-negative number to a thousandth.
func (w *Writer) Fraction(x float64) { w.Int(int64(math.Round(x * 1000))) }

// Text writes a string.
func (w *Writer) Text(s string) {
	w.Count(len(s))
	w.Data = append(w.Data, s...)
}

// Sparse writes a mask of the values that are not zero, and then those.
func (w *Writer) Sparse(values []int64) {
	mask := 0
	for i, value := range values {
		if value != 0 {
			mask |= 1 << i
		}
	}
	w.Count(mask)
	for _, value := range values {
		if value != 0 {
			w.Int(value)
		}
	}
}

// Section writes what fill writes behind its length, so that a reader can skip it.
func (w *Writer) Section(fill func(*Writer)) {
	var section Writer
	fill(&section)
	w.Count(len(section.Data))
	w.Data = append(w.Data, section.Data...)
}

// Reader takes values from a buffer. Past the end, or after damage, it yields zeros.
type Reader struct{ Data []byte }

// Int reads a signed number.
func (r *Reader) Int() int64 {
	n, size := binary.Varint(r.Data)
	if size <= 0 {
		r.Data = nil
		return 0
	}
	r.Data = r.Data[size:]
	return n
}

// Count reads a length or an index, which is at most limit.
func (r *Reader) Count(limit int) int {
	n, size := binary.Uvarint(r.Data)
	if size <= 0 || n > uint64(max(limit, 0)) {
		r.Data = nil
		return 0
	}
	r.Data = r.Data[size:]
	return int(n)
}

// Length reads how many values follow. Each takes a byte at least, which bounds what damage can ask for.
func (r *Reader) Length() int { return r.Count(len(r.Data) - 1) }

// Hash reads what Writer.Hash wrote.
func (r *Reader) Hash() uint64 {
	if raw := r.take(8); raw != nil {
		return binary.LittleEndian.Uint64(raw)
	}
	return 0
}

// ShortHash reads what Writer.ShortHash wrote.
func (r *Reader) ShortHash() uint32 {
	if raw := r.take(4); raw != nil {
		return binary.LittleEndian.Uint32(raw)
	}
	return 0
}

// Fraction reads what Writer.Fraction wrote.
func (r *Reader) Fraction() float64 { return float64(max(r.Int(), 0)) / 1000 }

// Text reads a string.
func (r *Reader) Text() string { return string(r.take(r.Length())) }

// Sparse fills values, which must be zero, with what Writer.Sparse wrote.
func (r *Reader) Sparse(values []int64) {
	mask := r.Count(1<<len(values) - 1)
	for i := range values {
		if mask&(1<<i) != 0 {
			values[i] = r.Int()
		}
	}
}

// Section returns the next section without decoding it.
func (r *Reader) Section() Reader { return Reader{r.take(r.Length())} }

func (r *Reader) take(n int) []byte {
	if n > len(r.Data) {
		r.Data = nil
		return nil
	}
	taken := r.Data[:n]
	r.Data = r.Data[n:]
	return taken
}

// Dictionary writes each distinct string once, and its index after that.
type Dictionary struct {
	index map[string]int
	texts []string
}

// Write writes s or its index.
func (d *Dictionary) Write(w *Writer, s string) {
	if i, ok := d.index[s]; ok {
		w.Count(i + 1)
		return
	}
	if d.index == nil {
		d.index = map[string]int{}
	}
	d.index[s] = len(d.index)
	w.Count(0)
	w.Text(s)
}

// Read reads what Write wrote.
func (d *Dictionary) Read(r *Reader) string {
	if i := r.Count(len(d.texts)); i > 0 {
		return d.texts[i-1]
	}
	d.texts = append(d.texts, r.Text())
	return d.texts[len(d.texts)-1]
}
