package logfile

import (
	"bufio"
	"bytes"
	"context"
	"math"

	"github.com/kubetoll/kubetoll/ingest/audit"
	"github.com/kubetoll/kubetoll/ingest/internal/jsonscan"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	byteOrderMark = "\xef\xbb\xbf"
	// minSharedBytes is the least that is worth handing to another Parser.
	minSharedBytes = 64 << 10
	// Each broken document may cost a scan of the whole window. After so many, a line is only a line.
	maxBrokenDocuments = 100
)

// text reads unpacked text, as a table or else through the window, and returns the stream's error.
func (p *Parser) text(text *bufio.Reader, window *jsonscan.Window, s scope) error {
	head, _ := text.Peek(headBytes)
	if table, ok := sniffTable(head); ok {
		return damage(p.table(text, table, s))
	}
	p.frame(window, s)
	return damage(window.ReadErr())
}

// frame splits text into lines, and into JSON documents that span lines.
func (p *Parser) frame(w *jsonscan.Window, s scope) {
	// Each filling of the window is offered to the other Parsers once. This is where the last line began.
	for previous := math.MaxInt; p.err == nil && skipFiller(w); {
		rest, end := w.Rest(), w.LineEnd()
		if end < 0 {
			if !w.Exhausted() {
				p.longLine(w, s)
				continue
			}
			end = len(rest)
		}
		line := trimEnd(rest[:end])
		if isOpen(line) && p.file.brokenDocuments < maxBrokenDocuments {
			next := bytes.TrimLeft(rest[end:], " \t\r\n")
			if len(next) == 0 && !w.Exhausted() && len(rest) < audit.MaxEventBytes {
				w.Fill()
				continue
			}
			if len(next) > 0 && continues(line, next[0]) {
				p.document(w, s, false)
				continue
			}
		}
		first, events := w.At <= previous, p.summary.Events
		previous = w.At
		// A container's piece may end in a space that belongs to the event.
		p.line(bytes.TrimSuffix(rest[:end], []byte("\r")), s)
		w.At += end
		if p.share != nil && first && p.summary.Events > events {
			p.shareLines(w, s)
		}
	}
}

// skipFiller passes what may stand between records, and reports whether a record follows.
func skipFiller(w *jsonscan.Window) bool {
	const recordSeparator = 0x1e
	for {
		switch b, ok := w.Next(); {
		case !ok:
			return false
		case b == 0 || b == ',' || b == recordSeparator:
			for w.At < len(w.Data) && w.Data[w.At] == b {
				w.At++
			}
		case b == byteOrderMark[0] && hasPrefix(w.Rest(), byteOrderMark):
			w.At += len(byteOrderMark)
		default:
			return true
		}
	}
}

func trimEnd(text []byte) []byte {
	for len(text) > 0 && text[len(text)-1] <= ' ' {
		text = text[:len(text)-1]
	}
	return text
}

// isOpen reports whether a line starts a JSON value and does not end it.
func isOpen(line []byte) bool {
	if !startsJSON(line) || line[0] == '{' && line[len(line)-1] == '}' {
		return false
	}
	return !isWhole(line)
}

func isWhole(text []byte) bool {
	c := jsonscan.Cursor{Data: text}
	return c.Skip() != nil
}

// continues tells the first line of a document from a line that was cut short, by how the next starts.
func continues(line []byte, next byte) bool {
	switch last := line[len(line)-1]; next {
	case '{', '[':
		return (last == '[' || last == ',' || last == ':') && opensList(line)
	case '"':
		return last == '{' || last == '[' || last == ',' || last == ':'
	}
	return next == ',' || next == ']' || next == '}'
}

// longLine makes progress on a line whose end is not in the window.
func (p *Parser) longLine(w *jsonscan.Window, s scope) {
	switch rest := w.Rest(); {
	case len(rest) < minSharedBytes:
		w.Fill()
	case hasPrefix(rest, usualListStart), startsJSON(rest) && (opensList(rest) || isWhole(rest)):
		p.document(w, s, true)
	case len(rest) <= audit.MaxEventBytes:
		w.Fill()
	default:
		p.tooLarge(rest, s)
		skipLine(w)
	}
}

func (p *Parser) tooLarge(start []byte, s scope) {
	if mentionsEvent(start[:headBytes]) {
		p.reject(start, s, audit.ErrTooLarge)
	} else {
		s.mixed = false
		p.stray(s, audit.ErrTooLarge)
	}
}

func skipLine(w *jsonscan.Window) {
	for {
		if end := w.LineEnd(); end >= 0 {
			w.At += end
			return
		}
		if w.At = len(w.Data); !w.Fill() {
			return
		}
	}
}

// block is a run of whole lines from a file.
type block struct {
	name      string
	firstLine int
	text      []byte
}

// shareLines offers the window's whole lines to another Parser, if they stand alone.
func (p *Parser) shareLines(w *jsonscan.Window, s scope) {
	rest := w.Rest()
	lines := rest[:max(bytes.LastIndexByte(rest, '\n'), 0)]
	last := trimEnd(lines[bytes.LastIndexByte(lines, '\n')+1:])
	standAlone := len(last) > 2 && !jsonscan.IsSpace(last[0]) && last[len(last)-1] == '}' && !p.file.pieces.seen && s.depth == 0
	if len(lines) >= minSharedBytes && standAlone && p.share(block{p.file.name, w.Line(), lines}) {
		w.At += len(lines)
	}
}

// parseBlock reads part of a file that is known to be a log. Unless the block is the last, pieces of
// a line may be waiting for the rest; unfinished is then the number of the line where they begin.
func (p *Parser) parseBlock(ctx context.Context, b block, last bool, batch *model.Batch) (summary Summary, unfinished int, err error) {
	p.start(ctx, batch)
	window := jsonscan.WindowOn(b.text)
	p.openFile(b.name, func() int { return b.firstLine - 1 + window.Line() })
	p.file.isLog = true
	p.frame(window, scope{})
	if last {
		p.flushPieces()
	}
	unfinished = p.file.pieces.firstLine()
	if problem := p.closeFile(); problem != nil {
		p.summary.note(b.name, problem)
	}
	err = p.err
	summary, _ = p.finish(b.name) // Its error is either p.err or in the summary.
	summary.Files = 0
	return summary, unfinished, err
}
