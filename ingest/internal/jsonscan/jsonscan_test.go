package jsonscan

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"
)

// walk reads a value token by token, where Skip takes the fast way.
func walk(c *Cursor) {
	switch c.Peek() {
	case '{':
		for more := c.Object(); more; more = c.NextMember() {
			c.Key()
			walk(c)
		}
	case '[':
		for more := c.Array(); more; more = c.NextElement() {
			walk(c)
		}
	default:
		c.Skip()
	}
}

// FuzzCursor holds the scanner to encoding/json, and the assembly to the portable code.
func FuzzCursor(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,-2.5e+3,true,null,{"b":"]}\"\\"}],"c":{}}`, ` [ "\u00e9\ud83d\ude00\ud83d\/\n" , [ ] ] `, `"\u12`, `{"a":tru`, `nul`, "\"\xff\"", `12`,
	} {
		f.Add([]byte(seed))
	}
	// Runs of backslashes across every position of a block's edge.
	for padding := 56; padding < 66; padding++ {
		for pairs := range 4 {
			f.Add([]byte(`[{"` + strings.Repeat("x", padding) + strings.Repeat(`\\`, pairs) + `\"]}` + strings.Repeat(`\\`, pairs) + `":[[]]},[]]`))
		}
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var block [blockBytes]byte
		copy(block[:], text)
		var got, want [4]uint64
		got[0], got[1], got[2], got[3] = classify(&block)
		want[0], want[1], want[2], want[3] = classifyPortable(&block)
		if got != want {
			t.Fatalf("classify gives %x, and the portable code %x", got, want)
		}

		skipped, walked := Cursor{Data: text}, Cursor{Data: text}
		value := skipped.Skip()
		walk(&walked)
		unescaped := AppendUnescaped(nil, text)
		if back := AppendQuoted(nil, unescaped); !bytes.Equal(AppendUnescaped(nil, back[1:len(back)-1]), unescaped) {
			t.Fatalf("%q does not survive quoting", unescaped)
		}
		var compact bytes.Buffer
		if json.Compact(&compact, text) != nil {
			return
		}

		if trimmed := bytes.Trim(text, " \t\r\n"); !bytes.Equal(value, trimmed) || walked.Err != nil || walked.At != skipped.At {
			t.Fatalf("Skip gives %q (%v), and a walk ends at %d (%v)", value, skipped.Err, walked.At, walked.Err)
		}
		if got := CompactLen(value); got != compact.Len() {
			t.Fatalf("CompactLen is %d, not %d", got, compact.Len())
		}
		var decoded string
		if value[0] == '"' && utf8.Valid(value) && json.Unmarshal(value, &decoded) == nil {
			if got := AppendUnescaped(nil, value[1:len(value)-1]); string(got) != decoded {
				t.Fatalf("the string is %q, not %q", got, decoded)
			}
		}
		if value[0] == '{' || value[0] == '[' {
			cut := Cursor{Data: value[:len(value)/2]}
			if walk(&cut); !errors.Is(cut.Err, ErrIncomplete) {
				t.Fatalf("half of the value gives %v", cut.Err)
			}
		}
	})
}

func TestNestingIsLimited(t *testing.T) {
	nested := func(depth int) error {
		c := Cursor{Data: []byte(strings.Repeat("[", depth) + strings.Repeat("]", depth))}
		c.Skip()
		return c.Err
	}
	if err := nested(MaxDepth); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	if err := nested(MaxDepth + 2*blockBytes); err == nil || !strings.Contains(err.Error(), "nesting") {
		t.Errorf("past the limit: %v", err)
	}
}

func TestWindowStreamsValuesLargerThanItself(t *testing.T) {
	elements := []string{"12345", `"` + strings.Repeat("x", 3*windowBytes) + `"`, `{"a":[1]}`}
	var w Window
	reserved := 0
	w.Reserve = func(bytes int) error { reserved += bytes; return nil }
	w.Reset(iotest.HalfReader(strings.NewReader(strings.Repeat("\n", windowBytes-3) + "[" + strings.Join(elements, ",\n") + "]")))
	read := 0
	err := w.Each((*Cursor).Array, (*Cursor).NextElement, func() error {
		var value []byte
		err := w.Read(func(c *Cursor) { value = c.Skip() })
		if string(value) != elements[read] || w.Line() != windowBytes-2+read {
			t.Errorf("element %d has %d bytes, on line %d", read, len(value), w.Line())
		}
		read++
		return err
	})
	if err != nil || read != len(elements) || reserved != cap(w.Data)-windowBytes {
		t.Errorf("read %d elements and reserved %d of %d bytes: %v", read, reserved, cap(w.Data), err)
	}
}
