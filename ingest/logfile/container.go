package logfile

import (
	"bytes"

	"github.com/kubetoll/kubetoll/ingest/audit"
	"github.com/kubetoll/kubetoll/ingest/internal/jsonscan"
)

const containerFormat = "container log"

// pieces joins the lines that a container runtime split, for stdout and stderr apart.
type pieces struct {
	// seen is set once the file has shown a runtime's line. Its lines must then be read in order.
	seen    bool
	streams [2]partialLine
}

type partialLine struct {
	text  []byte
	scope scope
	// line is where the first piece stood, or zero if none is waiting.
	line int
}

// firstLine is where the earliest event that waits for more pieces began, or zero.
func (p *pieces) firstLine() (first int) {
	for _, waiting := range p.streams {
		if hasPrefix(waiting.text, "{") && (first == 0 || waiting.line < first) {
			first = waiting.line
		}
	}
	return first
}

// criLine reads a line of the form `TIME stdout F TEXT`, and reports false for any other.
func (p *Parser) criLine(line []byte, s scope) bool {
	if !fits(line, "dddd-dd-ddT") {
		return false
	}
	loggedAt, rest, _ := bytes.Cut(line, []byte(" "))
	stream, rest, _ := bytes.Cut(rest, []byte(" "))
	tag, text, _ := bytes.Cut(rest, []byte(" "))
	if string(stream) != "stdout" && string(stream) != "stderr" || string(tag) != "F" && string(tag) != "P" {
		return false
	}
	s.loggedAt = loggedAt
	p.piece(text, string(stream) == "stderr", string(tag) == "F", s)
	return true
}

// containerRecord is a line of Docker's json-file, or a CRI line that a shipper has split into fields.
func containerRecord() shape {
	return shape{
		name: containerFormat,
		matches: func(r record) bool {
			return hasPrefix(r.get("stream"), `"std`) && hasPrefix(r.get("log", "message"), `"`)
		},
		read: func(p *Parser, r record, s scope) {
			if s.depth >= maxSearchDepth {
				return
			}
			text := jsonscan.Unescape(&p.scratch[s.depth], unquote(r.get("log", "message")))
			last := bytes.HasSuffix(text, []byte("\n"))
			if tag := r.get("logtag", "_p"); tag != nil {
				last = string(tag) != `"P"`
			}
			p.piece(text, string(r.get("stream")) == `"stderr"`, last, s)
		},
	}
}

func (p *Parser) piece(text []byte, stderr, last bool, s scope) {
	p.handled++
	p.file.pieces.seen = true
	if s.depth++; s.depth >= maxSearchDepth {
		return
	}
	if s.mixed = true; s.format == "" {
		s.format = containerFormat
	}
	waiting := &p.file.pieces.streams[0]
	if stderr {
		waiting = &p.file.pieces.streams[1]
	}
	// The buffers of lesser depths are in use by this piece's own record.
	waiting.scope.depth, waiting.scope.layer = s.depth, s.layer
	if hasPrefix(text, eventStart) || len(waiting.text) > audit.MaxEventBytes {
		p.endLine(waiting) // Its last piece was lost.
	}
	// Shippers strip the line feed that tells Docker's last piece.
	if waiting.line == 0 && (last || startsJSON(text) && isWhole(text)) {
		p.lines(text, s)
		return
	}
	if waiting.line == 0 {
		s.loggedAt = bytes.Clone(s.loggedAt)
		waiting.scope, waiting.line = s, p.file.line()
	}
	if p.Options.Reserve != nil {
		p.stop(p.Options.Reserve(len(text)))
	}
	if waiting.text = append(waiting.text, text...); last {
		p.endLine(waiting)
	}
}

func (p *Parser) endLine(waiting *partialLine) {
	line := *waiting
	*waiting = partialLine{}
	p.lines(line.text, line.scope)
}

// flushPieces reads the lines whose last piece never came.
func (p *Parser) flushPieces() {
	for i := range p.file.pieces.streams {
		p.endLine(&p.file.pieces.streams[i])
	}
}
