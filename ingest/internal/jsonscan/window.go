package jsonscan

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

// MaxValueBytes is the largest value that is held in memory whole.
const MaxValueBytes = 64 << 20

const windowBytes = 256 << 10

// ErrTooLarge means that one value is over MaxValueBytes.
var ErrTooLarge = fmt.Errorf("an event is over the limit of %d MiB", MaxValueBytes>>20)

// Window is a Cursor over a stream. It holds little more than the value being read.
type Window struct {
	Cursor
	// Reserve, if set, is asked before the window grows by so many bytes. Its error ends the stream.
	Reserve func(bytes int) error

	source  io.Reader
	readErr error
	// lines is the number of line feeds before the offset counted.
	lines, counted int
	// noLineEnd is set once the rest of the window is known to hold no line feed.
	noLineEnd bool
}

// Reset starts on another stream, and lets go of memory that a large value needed.
func (w *Window) Reset(source io.Reader) {
	buffer := w.Data[:0]
	if cap(buffer) > windowBytes {
		buffer = nil
	}
	*w = Window{Cursor: Cursor{Data: buffer}, Reserve: w.Reserve, source: source}
}

// WindowOn returns a window that already holds all of its stream.
func WindowOn(text []byte) *Window { return &Window{Cursor: Cursor{Data: text}, readErr: io.EOF} }

// Rest is what the window holds from the cursor on.
func (w *Window) Rest() []byte { return w.Data[w.At:] }

// Exhausted reports whether the stream has no more than the window holds.
func (w *Window) Exhausted() bool { return w.readErr != nil }

// LineEnd is the offset of the first line feed in Rest, or -1.
func (w *Window) LineEnd() int {
	if w.noLineEnd {
		return -1
	}
	end := bytes.IndexByte(w.Rest(), '\n')
	w.noLineEnd = end < 0
	return end
}

// Line is the number of the cursor's line, from 1.
func (w *Window) Line() int {
	w.lines += bytes.Count(w.Data[w.counted:w.At], []byte("\n"))
	w.counted = w.At
	return w.lines + 1
}

// ReadErr is the stream's error, unless that is io.EOF.
func (w *Window) ReadErr() error {
	if w.readErr == io.EOF { //nolint:errorlint // A wrapped EOF is a failure.
		return nil
	}
	return w.readErr
}

// Fill drops what lies before the cursor and reads on. It reports whether anything was added.
// Slices of Data are void afterwards.
func (w *Window) Fill() bool {
	if w.readErr != nil {
		return false
	}
	kept, buffer := w.Data[w.At:], w.Data[:cap(w.Data)]
	// Doubling keeps the total work of retrying a large value linear.
	if size := min(max(2*len(kept), windowBytes), MaxValueBytes+windowBytes); size > len(buffer) {
		if w.Reserve != nil && size > windowBytes {
			if w.readErr = w.Reserve(size - len(buffer)); w.readErr != nil {
				return false
			}
		}
		buffer = make([]byte, size)
	}
	w.Line()
	filled := copy(buffer, kept)
	for filled < len(buffer) && w.readErr == nil {
		var n int
		n, w.readErr = w.source.Read(buffer[filled:])
		filled += n
	}
	w.Data, w.At, w.counted, w.noLineEnd = buffer[:filled], 0, 0, false
	return filled > len(kept)
}

// Next passes white space and returns the next byte. It reports false at the end of the stream.
func (w *Window) Next() (byte, bool) {
	for {
		if b := w.Peek(); w.At < len(w.Data) {
			return b, true
		}
		if !w.Fill() {
			return 0, false
		}
	}
}

// Read runs step, again and again with more of the stream until that is enough for it.
// After an error the cursor is where step began.
func (w *Window) Read(step func(*Cursor)) error {
	for {
		w.Next()
		start := w.At
		step(&w.Cursor)
		end, err := w.At, w.Err
		w.At, w.Err = start, nil
		// A step that stops at the very end may have seen only part of a number.
		short := errors.Is(err, ErrIncomplete) || err == nil && end == len(w.Data)
		if (short || err == nil) && end-start > MaxValueBytes {
			return ErrTooLarge
		}
		if short && w.readErr == nil {
			w.Fill()
			continue
		}
		var syntax *SyntaxError
		switch {
		case err == nil:
			w.At = end
		case errors.As(err, &syntax):
			syntax.Offset -= start
		case w.ReadErr() != nil:
			return w.readErr
		}
		return err
	}
}

// Each calls read for every member or element of the container at the cursor. Its first two arguments
// are Cursor's Object and NextMember, or Array and NextElement.
func (w *Window) Each(open, next func(*Cursor) bool, read func() error) error {
	for advance := open; ; advance = next {
		var more bool
		if err := w.Read(func(c *Cursor) { more = advance(c) }); err != nil || !more {
			return err
		}
		if err := read(); err != nil {
			return err
		}
	}
}
