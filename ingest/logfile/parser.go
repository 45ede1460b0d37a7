package logfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"

	"github.com/kubetoll/kubetoll/ingest/audit"
	"github.com/kubetoll/kubetoll/internal/ground/unpack"
	"github.com/kubetoll/kubetoll/internal/model"
)

var (
	// ErrNotAuditLog means that an input holds no audit event, and is no empty list of them either.
	ErrNotAuditLog = errors.New("not a Kubernetes audit log")
	// ErrDamaged means that an input is cut off or corrupt. What came before the damage was read.
	ErrDamaged = errors.New("damaged")
	// ErrTooLarge means that an input unpacks to more than Options.MaxBytes, or like a decompression bomb.
	ErrTooLarge = errors.New("too large")
)

// So many requests or rejects gather before Options.Flush is called.
const flushRequests, flushRejects = 4096, 256

// Options limit one call of Parse. The zero value suits files.
type Options struct {
	// MaxBytes, if set, bounds the input's size after each layer of decompression.
	MaxBytes int64
	// Reserve, if set, is asked before a buffer grows by so many bytes. Its error ends the call.
	Reserve func(bytes int) error
	// Flush, if set, is given the batch whenever it holds some thousand requests, which are then
	// dropped from it. Its error ends the call.
	Flush func(*model.Batch) error
}

// Parser reads audit logs of any shape. It keeps its caches and buffers between calls, so keep it
// for many. It serves one goroutine at a time, and starts none.
type Parser struct {
	Options Options

	decoder *audit.Decoder
	layers  [maxLayers]layer
	// fields and scratch hold a record's members and a string's text at each depth of the search.
	fields  [maxSearchDepth]record
	scratch [maxSearchDepth][]byte
	// origins holds what each resource ID of late stood for. Nil is no cluster.
	origins map[string]*model.Origin
	// share may take whole lines for another Parser to read.
	share func(block) bool
	// divert may take the members of archives that are no logs.
	divert unpack.Diverter
	// firstStages wait for their requests' next events. Those that go on alone have noCaller and noCall.
	firstStages []firstStage
	noCaller    *model.Caller
	noCall      *model.Call

	run
}

// run is the state of one call of Parse.
type run struct {
	ctx     context.Context
	batch   *model.Batch
	summary Summary
	meter   meter
	file    *file
	// noted is the origin that was last added to the summary.
	noted *model.Origin
	// handled counts events, rejects and passed lines, to tell whether a search found anything.
	handled int64
	// archives counts those around the text being read, and diverted their members that went elsewhere.
	archives, diverted int
	isWorkbook         bool
	// err ends the call. Damage does not, and gathers in the summary.
	err error
}

// NewParser returns a Parser with empty caches.
func NewParser() *Parser {
	return &Parser{decoder: audit.NewDecoder(), noCaller: &model.Caller{}, noCall: &model.Call{}}
}

// Parse appends the requests in source to the batch, and a reject for each event that it cannot read.
// Messages call the input name. A few may be at the stage RequestReceived, and only carry their length.
//
// The error wraps ErrNotAuditLog, ErrDamaged or ErrTooLarge, or that of source, ctx or a function in
// Options. The batch and the summary then hold what was read before.
func (p *Parser) Parse(ctx context.Context, name string, source io.Reader, batch *model.Batch) (Summary, error) {
	p.start(ctx, batch)
	p.meter.source = source
	if problem := p.unpack(&p.meter, name, 0); problem != nil {
		p.summary.note(name, problem)
	}
	return p.finish(name)
}

// ParseBytes is Parse for input that is in memory.
func (p *Parser) ParseBytes(ctx context.Context, name string, input []byte, batch *model.Batch) (Summary, error) {
	return p.Parse(ctx, name, bytes.NewReader(input), batch)
}

func (p *Parser) start(ctx context.Context, batch *model.Batch) {
	p.run = run{ctx: ctx, batch: batch}
}

func (p *Parser) finish(name string) (Summary, error) {
	p.releaseFirstStages()
	summary, err := p.summary, p.err
	if unnamed := summary.Rejected - maxRejects; unnamed > 0 {
		p.batch.Mark(nil)
		// The store counts this reject by the number that starts its reason.
		p.batch.Rejects = append(p.batch.Rejects, model.Reject{Place: name, Reason: fmt.Sprintf("%d more events are unreadable, beyond the %d that are named", unnamed, maxRejects)})
	}
	switch {
	case err != nil:
	case len(summary.Failed) > 0:
		err = summary.Failed[0]
	case p.diverted > 0:
	case summary.Files == 0 && p.isWorkbook:
		err = Problem{name, fmt.Errorf("%w that can be read: it is a workbook; save its sheet as CSV", ErrNotAuditLog)}
		summary.Skipped, summary.SkippedCount = nil, 0
	case summary.Files == 0 && summary.SkippedCount == 1 && summary.Skipped[0].Name == name:
		err, summary.Skipped, summary.SkippedCount = summary.Skipped[0], nil, 0
	case summary.Files == 0:
		err = Problem{name, fmt.Errorf("%w: none of the archive's %d files holds an audit event%s", ErrNotAuditLog, summary.SkippedCount, firstCause(summary.Skipped))}
		summary.Skipped, summary.SkippedCount = nil, 0
	}
	p.run = run{}
	p.release()
	return summary, err
}

// firstCause says what was wrong with an archive's first file that is not empty.
func firstCause(skipped []Problem) string {
	for _, problem := range skipped {
		if !errors.Is(problem, errEmpty) {
			return fmt.Sprintf(" (%q is %v)", path.Base(problem.Name), problem.Err)
		}
	}
	return ""
}

// release drops every reference to the input, and the memory that an unusually large record needed.
func (p *Parser) release() {
	const keptBytes = 64 << 10
	p.decoder.Release()
	for depth := range maxSearchDepth {
		clear(p.fields[depth][:cap(p.fields[depth])])
		if cap(p.scratch[depth]) > keptBytes {
			p.scratch[depth] = nil
		}
	}
}

// stop ends the call with its first error.
func (p *Parser) stop(err error) {
	if p.err == nil {
		p.err = err
	}
}

// ReadAll returns the requests of a log that is small enough to hold in memory, in the log's order.
// A request logged at two stages appears twice. An unreadable event is an error.
func ReadAll(source io.Reader) ([]model.Request, error) { return readAll("input", source) }

// ReadFile is ReadAll for the file at path.
func ReadFile(path string) ([]model.Request, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readAll(path, file)
}

func readAll(name string, source io.Reader) ([]model.Request, error) {
	var batch model.Batch
	if _, err := NewParser().Parse(context.Background(), name, source, &batch); err != nil {
		return nil, err
	}
	if len(batch.Rejects) > 0 {
		return nil, fmt.Errorf("%s: %s", batch.Rejects[0].Place, batch.Rejects[0].Reason)
	}
	return slices.DeleteFunc(batch.Requests, func(r model.Request) bool { return r.Stage == model.RequestReceived }), nil
}
