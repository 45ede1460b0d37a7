package logfile

import (
	"bytes"

	"github.com/kubetoll/kubetoll/ingest/internal/jsonscan"
)

// eventStart is how the apiserver begins every event in a log file.
const eventStart = `{"kind":"Event","apiVersion":"audit.k8s.io/`

// line reads a line of a file, or the text that a wrapper carries.
func (p *Parser) line(text []byte, s scope) {
	if len(text) == 0 {
		return
	}
	if !startsJSON(text) && !hasPrefix(text, `"{`) {
		p.prefixedLine(text, s)
		return
	}
	// Some writers put no line feed between records.
	for text = trimEnd(text); len(text) > 0 && p.err == nil; {
		text = text[p.unit(text, s):]
		text = text[findObject(text):]
	}
}

// startsJSON tells JSON from other text in brackets, such as `[pod/name]` or `{job="audit"}`.
func startsJSON(text []byte) bool {
	if len(text) == 0 || text[0] != '{' && text[0] != '[' {
		return false
	}
	c := jsonscan.Cursor{Data: text, At: 1}
	next := c.Peek()
	return next == '"' || next == text[0]+2 || c.At == len(text) || text[0] == '[' && (next == '{' || next == '[')
}

// findObject returns the offset of the first JSON object in text, or else text's length.
func findObject(text []byte) int {
	for at := 0; ; at++ {
		distance := bytes.IndexByte(text[at:], '{')
		if distance < 0 {
			return len(text)
		}
		at += distance
		if c := (jsonscan.Cursor{Data: text, At: at + 1}); c.Peek() == '"' {
			return at
		}
	}
}

// prefixedLine reads a record that follows a time, a node's name, a tag or labels.
func (p *Parser) prefixedLine(text []byte, s scope) {
	if p.criLine(text, s) || p.base64Line(text, s) {
		return
	}
	start := findObject(text)
	if escaped := bytes.Index(text[:start], []byte(`"{\"`)); escaped >= 0 {
		start = escaped // As logfmt and Spark's CSV quote it.
	}
	prefix := text[:min(start, 256)]
	if kind := otherLog(prefix); kind != "" {
		// Clients choose some of what these logs print, so nothing in them is taken for an event.
		p.unrelated(kind)
		return
	}
	if fits(prefix, "dddd-dd-dd") {
		s.mixed = true
	}
	if start == len(text) {
		// A header, or a title, may stand above events that need no columns.
		s.mixed = s.mixed || !p.file.isLog && p.file.line() <= maxTitleLines && headerLine.Match(prefix)
		p.stray(s, errStray)
		return
	}
	if s.format == "" {
		s.format = "lines with a prefix"
	}
	if len(s.loggedAt) == 0 {
		s.loggedAt = prefix
	}
	p.line(text[start:], s)
}

// otherLog names the log that a line belongs to, if its start is well known.
func otherLog(start []byte) string {
	for len(start) > 0 { // A time, a node's name or labels may come first.
		switch {
		case bytes.IndexByte([]byte("IWEF"), start[0]) >= 0 && fits(start[1:], "dddd dd:dd:dd"),
			hasPrefix(start, "Trace["):
			return "a component's own log (klog)"
		case hasPrefix(start, "type=") && bytes.Contains(start, []byte(" msg=audit(")):
			return "a Linux auditd log"
		case hasPrefix(start, `time="`):
			return "a component's own log"
		}
		gap := bytes.IndexAny(start, " \t")
		if gap < 0 {
			break
		}
		start = start[gap+1:]
	}
	return ""
}

// fits reports whether text starts with pattern, in which d stands for any digit.
func fits(text []byte, pattern string) bool {
	if len(text) < len(pattern) {
		return false
	}
	for i := range len(pattern) {
		if pattern[i] == 'd' && text[i]-'0' > 9 || pattern[i] != 'd' && text[i] != pattern[i] {
			return false
		}
	}
	return true
}

func mentionsEvent(text []byte) bool {
	return hasPrefix(text, `{"kind":"Event"`) || bytes.Contains(text, []byte(`auditID`))
}
