package logfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/kubetoll/kubetoll/ingest/audit"
	"github.com/kubetoll/kubetoll/internal/model"
)

// maxRejects bounds the rejects that one input adds to a batch. More are only counted.
const maxRejects = 10_000

var (
	errStray = errors.New("not an audit event")
	errEmpty = fmt.Errorf("%w: it is empty", ErrNotAuditLog)
)

// file is what is known of the text being read: a whole input, or a member of an archive.
type file struct {
	name   string
	server server
	// line gives the number of the line being read.
	line   func() int
	pieces pieces
	// head is the text's start.
	head []byte
	// isLog is set by the first sign that this is an audit log.
	isLog bool
	// hasHeader is set for a table that names its columns.
	hasHeader bool
	// Lines that belong to no log are rejects in an audit log, and nothing in any other file.
	strays     []model.Reject
	strayCount int64
	unrelated  int64
	// looksLike says what else the file may be.
	looksLike       string
	damage          error
	brokenDocuments int
}

// scope is what the records around a value say about it.
type scope struct {
	// format is the outermost wrapper, or empty.
	format string
	// mixed is set inside a wrapper that may carry other logs too.
	mixed bool
	// loggedAt is the nearest wrapper's time, unparsed because it is seldom needed.
	loggedAt []byte
	// origin is the cluster that the nearest wrapper names, or nil.
	origin *model.Origin
	// entryBytes is the length of a provider's entry that is logged in place of the event, or zero.
	entryBytes int
	// item is one more than the index in the nearest list, or zero.
	item int
	// depth counts the records around the value, and layer the encodings.
	depth, layer int
}

func (p *Parser) openFile(name string, line func() int) {
	p.file = &file{name: name, server: serverOf(name), line: line}
}

// closeFile settles what the file was, and returns what was wrong with it.
func (p *Parser) closeFile() error {
	f := p.file
	if !f.isLog {
		if isEmpty := f.strayCount+f.unrelated == 0 && f.damage == nil; isEmpty && f.hasHeader {
			return fmt.Errorf("%w but for its header", errEmpty)
		} else if isEmpty {
			return errEmpty
		}
		if kind := cmp.Or(f.looksLike, identify(f.head)); kind != "" {
			return fmt.Errorf("%w: it looks like %s", ErrNotAuditLog, kind)
		}
		return fmt.Errorf("%w: it holds no audit event%s", ErrNotAuditLog, describeFields(f.head))
	}
	p.summary.Files++
	p.summary.Unrelated += f.unrelated
	p.summary.Rejected += f.strayCount
	p.batch.Mark(nil)
	p.batch.Rejects = append(p.batch.Rejects, f.strays...)
	return f.damage
}

func (f *file) place(s scope) string {
	if s.item > 0 {
		return fmt.Sprintf("%s:%d item %d", f.name, f.line(), s.item-1)
	}
	return fmt.Sprintf("%s:%d", f.name, f.line())
}

// damaged notes that an unknown number of records is lost at this place.
func (f *file) damaged(cause error) {
	if f.damage == nil {
		f.damage = fmt.Errorf("%w at line %d: %w", ErrDamaged, f.line(), cause)
	}
}

// event takes the event that text starts with, if it does start with a sound one.
func (p *Parser) event(text []byte, s *scope) (size int, err error) {
	size, counts, err := p.decoder.DecodeFirst(text, p.slot())
	if err == nil {
		p.accept(counts, s)
	}
	return size, err
}

// slot is where the next request is decoded: just past the end of the batch, which saves a copy.
func (p *Parser) slot() *model.Request {
	requests := slices.Grow(p.batch.Requests, 1)
	p.batch.Requests = requests
	return &requests[:len(requests)+1][len(requests)]
}

// accept counts an event, and keeps the request in the slot if the event's stage counts.
func (p *Parser) accept(counts bool, s *scope) {
	p.handled++
	p.summary.Events++
	p.file.isLog = true
	format := s.format
	if format == "" {
		format = "audit events"
	}
	p.summary.Formats = union(p.summary.Formats, format)
	if !counts {
		p.holdFirstStage(s.origin)
		return
	}
	request := p.slot()
	p.joinFirstStage(request)
	if mayBeRelogged(request, p.file.server, format) {
		request.Flaws |= model.Relogged
	}
	p.summary.count(request)
	p.batch.Mark(s.origin)
	p.batch.Requests = p.batch.Requests[:len(p.batch.Requests)+1]
	if p.Options.Flush != nil && len(p.batch.Requests) >= flushRequests {
		p.flush()
	}
}

func (p *Parser) flush() {
	if p.releaseFirstStages(); p.err == nil {
		p.err = p.Options.Flush(p.batch)
	}
	p.batch.Requests, p.batch.Rejects = p.batch.Requests[:0], p.batch.Rejects[:0]
}

// reject names an audit event that cannot be read.
func (p *Parser) reject(event []byte, s scope, reason error) {
	p.handled++
	p.file.isLog = true
	if p.summary.Rejected++; p.summary.Rejected <= maxRejects {
		p.batch.Mark(s.origin)
		p.batch.Rejects = append(p.batch.Rejects, model.Reject{Place: p.file.place(s), Reason: reason.Error(), Event: audit.Redact(event)})
	}
	if p.Options.Flush != nil && len(p.batch.Rejects) >= flushRejects {
		p.flush()
	}
}

// stray names a line or record that should have been an event, unless other logs share the stream.
func (p *Parser) stray(s scope, reason error) {
	if s.mixed {
		p.unrelated("")
		return
	}
	p.handled++
	if p.file.strayCount++; p.summary.Rejected+p.file.strayCount <= maxRejects {
		p.file.strays = append(p.file.strays, model.Reject{Place: p.file.place(s), Reason: reason.Error()})
	}
}

// unrelated passes a line or record of another log, whose kind may be known.
func (p *Parser) unrelated(kind string) {
	p.handled++
	p.file.unrelated++
	if p.file.looksLike == "" {
		p.file.looksLike = kind
	}
}
