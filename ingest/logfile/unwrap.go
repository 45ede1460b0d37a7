package logfile

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/kubetoll/kubetoll/ingest/audit"
	"github.com/kubetoll/kubetoll/ingest/internal/jsonscan"
)

// maxSearchDepth bounds how deep in its wrappers an event is looked for.
const maxSearchDepth = 24

// unit reads a line's record or a list's element, which is accounted for even if it holds no event.
// It returns the size of the value that text starts with, which is at least one.
func (p *Parser) unit(text []byte, s scope) (size int) {
	handled := p.handled
	size, mixed := p.search(text, s)
	if p.handled == handled {
		s.mixed = s.mixed || mixed
		p.stray(s, errStray)
	}
	return max(size, min(1, len(text)))
}

// search looks for events anywhere in the value that text starts with, except inside an event, whose
// bodies are a client's to write. It reports whether the value is a wrapper that carries other logs too.
func (p *Parser) search(text []byte, s scope) (size int, mixed bool) {
	switch {
	case len(text) == 0:
		return 0, false
	case s.depth >= maxSearchDepth:
	case text[0] == '{':
		return p.object(text, s)
	case text[0] == '[':
		return p.array(text, s, s.depth == 0), false
	case text[0] == '"':
		if content := unquote(text); hasPrefix(content, "{") || mentionsEvent(content) {
			p.payload(text, s)
		}
	}
	return extent(text), false
}

// extent is the size of the value that text starts with, or all of text if it has no end.
func extent(text []byte) int {
	c := jsonscan.Cursor{Data: text}
	c.Skip()
	return c.At
}

func (p *Parser) object(text []byte, s scope) (size int, mixed bool) {
	size, eventErr := p.event(text, &s)
	if eventErr == nil {
		return size, false
	}
	fields, size, err := scanRecord(text, p.fields[s.depth][:0])
	p.fields[s.depth] = fields
	malformed := err != nil && !errors.Is(err, jsonscan.ErrIncomplete)
	if malformed {
		size = extent(text)
	}
	text = text[:size]
	if err == nil && !errors.Is(eventErr, audit.ErrTooLarge) && p.reshapedEvent(fields, s) {
		return size, false
	}
	listed := err != nil && slices.ContainsFunc(fields, field.isList)
	if fields.isEvent() || malformed && !listed && mentionsEvent(text) || err != nil && hasPrefix(text, `{"kind":"Event"`) {
		p.brokenEvent(text, s, eventErr)
		return size, false
	}
	if malformed && !listed {
		return size, false
	}

	s.depth++
	if shape := p.recognise(fields, &s); shape != nil && shape.read != nil {
		shape.read(p, fields, s)
	} else {
		p.members(fields, s)
	}
	if listed {
		p.file.damaged(err)
	}
	return size, s.mixed
}

// reshapedEvent reads a record that has an event's fields and does not decode as one, and reports false for any other.
func (p *Parser) reshapedEvent(fields record, s scope) bool {
	row := eventColumns(fields)
	switch {
	case row == nil:
		return false
	case isRancherRecord(row):
		p.unrelated(rancherLog)
		return true
	}
	// A shipper may keep the line beside its fields, and only that has lost nothing.
	if line := fields.get("event.original", "@message", "message", "log", "_raw"); hasPrefix(line, `"{`) && bytes.HasSuffix(line, []byte(`}"`)) && mentionsEvent(line) {
		s.format = cmp.Or(s.format, "JSON records")
		s.depth++
		p.payload(line, s)
	} else {
		p.readColumns(row, fields, s)
	}
	return true
}

// members searches each field of a record.
func (p *Parser) members(fields record, s scope) {
	if s.format == "" {
		s.format = "JSON records"
	}
	for _, f := range fields {
		if f.isList() && f.value[0] == '[' && s.depth < maxSearchDepth {
			p.array(f.value, s, true)
			continue
		}
		// A shipper may keep both the line and its parsed fields.
		handled := p.summary.Events + p.summary.Rejected
		if p.search(f.value, s); p.summary.Events+p.summary.Rejected > handled {
			return
		}
	}
}

// array reads a list of records, or else the parts of one record, such as a time and a line.
func (p *Parser) array(text []byte, s scope, isList bool) (size int) {
	if row, ok := insightsRow(text); ok {
		s.depth++
		p.search(row, s)
		return extent(text)
	}
	c := jsonscan.Cursor{Data: text}
	more := c.Array()
	if !more && c.Err == nil && s.depth == 0 {
		// What a query prints when nothing matches.
		p.handled++
		p.file.isLog = true
	}
	s.depth++
	for index := 0; more && p.err == nil; index, more = index+1, c.NextElement() {
		first := c.Peek()
		element := text[c.At:]
		switch {
		case len(element) == 0:
		case isList && (first == '{' || first == '[' || !s.mixed):
			s.item = index + 1
			c.At += p.unit(element, s)
		default:
			size, _ := p.search(element, s)
			if c.At += size; index == 0 && first != '{' {
				s.loggedAt = unquote(element[:size])
			}
		}
	}
	if c.Err != nil && isList {
		p.file.damaged(c.Err)
	}
	return c.At
}

// payload reads the line or lines that a JSON string carries.
func (p *Parser) payload(value []byte, s scope) {
	if s.depth >= maxSearchDepth || len(value) == 0 {
		return
	}
	if value[0] != '"' {
		p.search(value, s)
		return
	}
	text := jsonscan.Unescape(&p.scratch[s.depth], unquote(value))
	s.depth++
	p.lines(text, s)
}

func (p *Parser) lines(text []byte, s scope) {
	if text = bytes.TrimSpace(text); startsJSON(text) {
		p.line(text, s) // It may be indented.
		return
	}
	for line := range bytes.Lines(text) {
		p.line(bytes.TrimSpace(line), s)
	}
}

// brokenEvent saves what it can of an event that did not decode, and else rejects it.
func (p *Parser) brokenEvent(text []byte, s scope, cause error) {
	if s.depth == 0 && s.format == "" {
		// A writer that died in the middle of a line goes on with its next event on the same line.
		if at := bytes.LastIndex(text, []byte(eventStart)); at > 0 && !isWhole(text) && isWhole(text[at:]) && extent(text[at:]) == len(text)-at {
			p.brokenEvent(text[:at], s, jsonscan.ErrIncomplete)
			p.unit(text[at:], s)
			return
		}
	}
	// CloudWatch's mark may follow any byte, so it can look like a syntax error.
	if at := bytes.LastIndex(text, []byte("[Truncated")); at >= 0 && len(text)-at <= 64 && !isWhole(text) {
		text, cause = bytes.TrimRight(text[:at], ". "), jsonscan.ErrIncomplete
	}
	if errors.Is(cause, jsonscan.ErrIncomplete) {
		var counts bool
		if counts, cause = p.decoder.Recover(text, wrapperTime(s.loggedAt), p.slot()); cause == nil {
			if counts {
				p.summary.Recovered++
			}
			p.accept(counts, &s)
			return
		}
	}
	p.reject(text, s, cause)
}
