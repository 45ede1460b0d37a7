// Package jsonscan walks JSON text without building values.
//
// What a caller reads is checked. What it skips is checked only for closed strings and balanced
// brackets, which is enough to find its end and several times faster than validation.
package jsonscan

import (
	"bytes"
	"errors"
	"fmt"
)

// MaxDepth is the deepest nesting accepted. It is the apiserver's own limit, plus room for wrappers.
const MaxDepth = 10_100

// ErrIncomplete means that the text ended inside a value.
var ErrIncomplete = errors.New("the JSON is cut short")

// SyntaxError says what should have stood at an offset. It never quotes the text.
type SyntaxError struct {
	Offset   int
	Expected string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("expected %s at byte %d", e.Expected, e.Offset+1)
}

// Cursor is a position in JSON text. After the first error every read returns nothing, so callers
// check Err once, at the end.
type Cursor struct {
	Data []byte
	At   int
	Err  error
}

func (c *Cursor) fail(expected string) {
	switch {
	case c.Err != nil:
	case c.At >= len(c.Data):
		c.Err = ErrIncomplete
	default:
		c.Err = &SyntaxError{Offset: c.At, Expected: expected}
	}
	c.At = len(c.Data)
}

// Peek passes white space and returns the next byte, or zero at the end.
func (c *Cursor) Peek() byte {
	for ; c.At < len(c.Data); c.At++ {
		if b := c.Data[c.At]; b > ' ' || !IsSpace(b) {
			return b
		}
	}
	return 0
}

// IsSpace reports whether JSON counts b as white space.
func IsSpace(b byte) bool { return b == ' ' || b == '\n' || b == '\r' || b == '\t' }

// End requires that only white space is left.
func (c *Cursor) End() {
	if c.Peek(); c.At < len(c.Data) {
		c.fail("the end of the value")
	}
}

// Object enters an object, or passes null, and reports whether a member follows:
//
//	for more := c.Object(); more; more = c.NextMember() { key := c.Key(); … }
func (c *Cursor) Object() bool { return c.open('{', "an object") }

// Array enters an array, or passes null, and reports whether an element follows.
func (c *Cursor) Array() bool { return c.open('[', "an array") }

func (c *Cursor) open(bracket byte, expected string) bool {
	if c.Peek() != bracket {
		c.null(expected)
		return false
	}
	c.At++
	if c.Peek() == bracket+2 { // In ASCII each closing bracket is two after its opening one.
		c.At++
		return false
	}
	return true
}

// NextMember reports whether the object has another member, and leaves it if not.
func (c *Cursor) NextMember() bool { return c.next('}') }

// NextElement reports whether the array has another element, and leaves it if not.
func (c *Cursor) NextElement() bool { return c.next(']') }

func (c *Cursor) next(bracket byte) bool {
	switch c.Peek() {
	case ',':
		// People who cut a record out of a file by hand leave a comma behind.
		if c.At++; c.Peek() != bracket {
			return true
		}
		c.At++
	case bracket:
		c.At++
	default:
		c.fail("a comma or a closing bracket")
	}
	return false
}

// Key reads a member's name, still escaped, and its colon.
func (c *Cursor) Key() []byte {
	if c.Peek() != '"' {
		c.fail("a field name")
		return nil
	}
	key := c.Text()
	if c.Peek() != ':' {
		c.fail("a colon")
		return nil
	}
	c.At++
	return key
}

// Expect passes literal if the text goes on with it. It is the fast way through a layout that is known.
func (c *Cursor) Expect(literal string) bool {
	if rest := c.Data[c.At:]; len(rest) < len(literal) || string(rest[:len(literal)]) != literal {
		return false
	}
	c.At += len(literal)
	return true
}

// Text reads a string and returns what stands between its quotes, still escaped. Null gives nil.
func (c *Cursor) Text() []byte {
	if c.Peek() != '"' {
		c.null("a string")
		return nil
	}
	start := c.At + 1
	end := closingQuote(c.Data, start)
	if end < 0 {
		c.At = len(c.Data)
		c.fail("")
		return nil
	}
	c.At = end + 1
	return c.Data[start:end]
}

// TextOrSkip reads a string as Text does, and skips any other value.
func (c *Cursor) TextOrSkip() []byte {
	if c.Peek() == '"' {
		return c.Text()
	}
	c.Skip()
	return nil
}

// closingQuote finds the end of the string whose text starts at start, or returns -1.
func closingQuote(data []byte, start int) int {
	at := start
	for {
		distance := bytes.IndexByte(data[at:], '"')
		if distance < 0 {
			return -1
		}
		at += distance
		escapes := 0
		for data[at-1-escapes] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return at
		}
		at++
	}
}

func (c *Cursor) null(expected string) {
	rest := c.Data[c.At:]
	switch {
	case bytes.HasPrefix(rest, []byte("null")):
		c.At += len("null")
		return
	case bytes.HasPrefix([]byte("null"), rest):
		c.At = len(c.Data)
	}
	c.fail(expected)
}

// Skip passes any value and returns its text.
func (c *Cursor) Skip() []byte {
	first := c.Peek()
	start := c.At
	switch first {
	case '"':
		c.Text()
	case '{', '[':
		c.At++
		c.Leave()
	default:
		c.scalar()
	}
	if c.Err != nil {
		return nil
	}
	return c.Data[start:c.At]
}

// Leave passes the rest of the object or array that the cursor is in.
func (c *Cursor) Leave() {
	end, tooDeep := closingBracket(c.Data, c.At)
	switch {
	case tooDeep:
		c.fail(fmt.Sprintf("at most %d levels of nesting", MaxDepth))
	case end < 0:
		c.At = len(c.Data)
		c.fail("")
	default:
		c.At = end + 1
	}
}

func (c *Cursor) scalar() {
	end := c.At
	for end < len(c.Data) && isScalarByte(c.Data[end]) {
		end++
	}
	word := c.Data[c.At:end]
	// Python writes NaN and Infinity.
	isNumber := len(word) > 0 && (word[0] == '-' || word[0]-'0' <= 9) || string(word) == "NaN" || string(word) == "Infinity"
	if isNumber || string(word) == "true" || string(word) == "false" || string(word) == "null" {
		c.At = end
		return
	}
	if end == len(c.Data) {
		c.At = end
	}
	c.fail("a value")
}

func isScalarByte(b byte) bool {
	return b-'0' <= 9 || b|0x20-'a' <= 'z'-'a' || b == '-' || b == '+' || b == '.'
}

// Uint reads a whole number up to limit, also as shippers rewrite it: "200" or 200.0. Null gives zero.
func (c *Cursor) Uint(limit uint32) uint32 {
	c.Peek()
	start := c.At
	digits := c.Skip()
	if len(digits) == 0 || digits[0] == 'n' {
		return 0
	}
	if digits[0] == '"' {
		digits = digits[1 : len(digits)-1]
	}
	var n uint64
	for _, digit := range bytes.TrimSuffix(digits, []byte(".0")) {
		if n = n*10 + uint64(digit-'0'); digit-'0' > 9 || n > uint64(limit) {
			c.At = start
			c.fail(fmt.Sprintf("a whole number up to %d", limit))
			return 0
		}
	}
	return uint32(n)
}
