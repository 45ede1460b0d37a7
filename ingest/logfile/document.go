package logfile

import (
	"bytes"
	"cmp"
	"errors"

	"github.com/kubetoll/kubetoll/ingest/audit"
	"github.com/kubetoll/kubetoll/ingest/internal/jsonscan"
)

// usualListStart is how the apiserver's webhook begins every body.
const usualListStart = `{"kind":"EventList","apiVersion":"audit.k8s.io/v1","metadata":{},"items":[`

// opensList reports whether text, the start of a JSON value, breaks off inside a list of records.
// Such a value may be of any size, and is streamed. Any other is held in memory whole.
func opensList(text []byte) bool {
	if text[0] == '[' {
		return true
	}
	fields, _, err := scanRecord(text, nil)
	if !errors.Is(err, jsonscan.ErrIncomplete) || len(fields) == 0 || fields.isEvent() {
		return false
	}
	return fields[len(fields)-1].isList()
}

// document reads the JSON value at the cursor, which spans lines or is larger than the window.
// After damage it moves on to where a record may start.
func (p *Parser) document(w *jsonscan.Window, s scope, oneLine bool) {
	d := documentReader{Parser: p, w: w, oneLine: oneLine, usual: oneLine && s.depth == 0 && hasPrefix(w.Rest(), usualListStart)}
	firstLine := w.Line()
	err := d.value(s)
	if err == nil {
		return
	}
	p.file.brokenDocuments++
	before := w.Data[bytes.LastIndexByte(w.Data[:w.At], '\n')+1 : w.At]
	indent := indentOf(before)
	var syntax *jsonscan.SyntaxError
	if !errors.As(err, &syntax) {
		p.file.damaged(err)
	} else {
		p.file.damaged(errors.New("the JSON is malformed: expected " + syntax.Expected))
		if indent == len(before) && w.Line() > firstLine && w.Peek() == '{' {
			return // Only a comma is missing.
		}
	}
	skipRecord(w, indent)
}

// skipRecord moves past the lines of an indented record, so that nothing in its bodies is taken for an event.
func skipRecord(w *jsonscan.Window, indent int) {
	for skipLine(w); w.At < len(w.Data); skipLine(w) {
		if w.At++; len(w.Rest()) < minSharedBytes {
			w.Fill()
		}
		line := w.Rest()
		if at := indentOf(line); at <= indent && at < len(line) && bytes.IndexByte([]byte("\"}]\r\n"), line[at]) < 0 {
			return
		}
	}
}

func indentOf(line []byte) int { return len(line) - len(bytes.TrimLeft(line, " \t")) }

type documentReader struct {
	*Parser
	w *jsonscan.Window
	// oneLine says that a line feed can only mean that the document was cut short.
	oneLine bool
	// usual is set for a webhook's body, which is streamed without first looking for its end.
	usual bool
}

func (d *documentReader) value(s scope) error {
	w := d.w
	for d.err == nil {
		first, ok := w.Next()
		if !ok {
			return jsonscan.ErrIncomplete
		}
		rest := w.Rest()
		if first == '{' && s.item > 0 {
			if size, err := d.event(rest, &s); err == nil {
				w.At += size
				return nil
			}
		}
		if d.usual && (s.depth == 0 || s.depth == 1 && first == '[') {
			return d.container(s)
		}
		c := jsonscan.Cursor{Data: rest}
		c.Skip()
		if d.oneLine {
			if end := bytes.IndexByte(rest[:c.At], '\n'); end >= 0 {
				d.unit(trimEnd(rest[:end]), s)
				w.At += end
				return jsonscan.ErrIncomplete
			}
		}
		switch {
		case c.Err != nil && !errors.Is(c.Err, jsonscan.ErrIncomplete):
			return c.Err
		case c.Err == nil && (c.At < len(rest) || w.Exhausted()):
			d.unit(rest[:c.At], s)
			w.At += c.At
			return nil
		case len(rest) < minSharedBytes && !w.Exhausted():
			w.Fill()
		case s.depth < maxSearchDepth-1 && (first == '{' || first == '[') && opensList(rest):
			return d.container(s)
		case w.Exhausted():
			// Either the file is cut off here, or this record is and whole ones follow.
			d.unit(trimEnd(rest), s)
			return jsonscan.ErrIncomplete
		case len(rest) > audit.MaxEventBytes:
			d.tooLarge(rest, s)
			return audit.ErrTooLarge
		default:
			w.Fill()
		}
	}
	return nil
}

func (d *documentReader) container(s scope) error {
	s.depth++
	if d.w.Peek() == '[' {
		s.item = 0
		return d.w.Each((*jsonscan.Cursor).Array, (*jsonscan.Cursor).NextElement, func() error {
			s.item++
			return cmp.Or(d.value(s), d.err)
		})
	}
	head := d.w.Rest()
	if d.usual && s.depth == 1 {
		head = head[:len(usualListStart)]
	}
	fields, _, _ := scanRecord(head, nil)
	d.recognise(fields, &s)
	s.loggedAt = nil // It would point into the window, which moves on.
	return d.w.Each((*jsonscan.Cursor).Object, (*jsonscan.Cursor).NextMember, func() error {
		var member field
		err := d.w.Read(func(c *jsonscan.Cursor) {
			member.key = bytes.Clone(c.Key())
			member.value = []byte{c.Peek()}
		})
		if err != nil {
			return err
		}
		if member.isList() {
			return cmp.Or(d.value(s), d.err)
		}
		return d.w.Read(func(c *jsonscan.Cursor) { c.Skip() })
	})
}
