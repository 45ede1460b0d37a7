package logfile

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/kubetoll/kubetoll/ingest/internal/jsonscan"
	"github.com/kubetoll/kubetoll/internal/ground/plaintext"
)

const (
	gzipMagic, zstdMagic = "\x1f\x8b", "\x28\xb5\x2f\xfd"

	// maxLayers bounds how deep compression, archives and encodings nest.
	maxLayers = 8
	// headBytes is how much of a stream decides what it is.
	headBytes = 32 << 10
	// The window of `zstd --long`, and a smaller one where memory is limited.
	zstdWindowBytes, smallZstdWindowBytes = 128 << 20, 16 << 20
)

// layer holds what one level of nesting reuses from stream to stream.
type layer struct {
	buffered *bufio.Reader
	gzip     gzip.Reader
	window   jsonscan.Window
	head     []byte
}

// unpack reads a stream that may be compressed, an archive or text, and returns what was wrong with it.
func (p *Parser) unpack(source io.Reader, name string, depth int) error {
	return p.unpackInto(source, name, depth, func(text *bufio.Reader, depth int) error {
		if p.archives > 0 && p.divert != nil && p.divert.Divert(name, text) {
			p.diverted++
			return nil
		}
		window := p.windowOn(text, depth)
		defer window.Reset(nil)
		p.openFile(name, window.Line)
		head, _ := text.Peek(identifyBytes) // An error comes back after the bytes before it.
		p.layers[depth].head = append(p.layers[depth].head[:0], head...)
		p.file.head = p.layers[depth].head
		readErr := p.text(text, window, scope{layer: depth})
		p.flushPieces()
		if problem := p.closeFile(); readErr == nil {
			return problem
		}
		return readErr
	})
}

// unpackInto takes off layers until it has text, and gives that to read.
func (p *Parser) unpackInto(source io.Reader, name string, depth int, read func(text *bufio.Reader, depth int) error) error {
	if depth == maxLayers {
		p.stop(Problem{name, fmt.Errorf("%w: it is packed more than %d layers deep", ErrTooLarge, maxLayers-1)})
		return nil
	}
	l := &p.layers[depth]
	if l.buffered == nil {
		l.buffered = bufio.NewReaderSize(nil, headBytes)
	}
	in := l.buffered
	in.Reset(&stickyReader{source: &metered{parser: p, source: source, name: name, level: depth + 1}})
	defer in.Reset(nil)
	head, _ := in.Peek(headBytes) // An error comes back after the bytes before it.
	inner := func(source io.Reader) error { return p.unpackInto(source, name, depth+1, read) }

	switch {
	case hasPrefix(head, gzipMagic):
		if err := l.gzip.Reset(in); err != nil {
			return damage(err)
		}
		return inner(&l.gzip)
	case hasPrefix(head, zstdMagic), len(head) > 4 && head[0]>>4 == 5 && hasPrefix(head[1:], "\x2a\x4d\x18"):
		return p.unzstd(in, head, inner)
	case hasPrefix(head, "BZh") && len(head) > 4 && hasPrefix(head[4:], "1AY&SY"):
		return inner(bzip2.NewReader(in))
	case hasPrefix(head, "\xff\xfe"), hasPrefix(head, "\xfe\xff"):
		// UTF-16 is a layer, as compression is, so that other logs are read without a copy.
		return inner(plaintext.Reader(in))
	case isTar(head):
		return p.archive(newTarReader(in), name, depth)
	case hasPrefix(head, zipMemberMagic):
		return p.archive(&zipReader{in: in}, name, depth)
	case bytes.IndexByte(head, '\n') < 0 && bytes.Count(head, []byte("\r")) > 1 && refuseBinary(head) == nil:
		return inner(carriageReturnReader{in})
	}
	if err := refuseBinary(head); err != nil {
		return err
	}
	return read(in, depth)
}

func (p *Parser) unzstd(in io.Reader, head []byte, inner func(io.Reader) error) error {
	window := uint64(zstdWindowBytes)
	if p.Options.MaxBytes > 0 {
		window = smallZstdWindowBytes
	}
	if header := new(zstd.Header); p.Options.Reserve != nil && header.Decode(head) == nil {
		p.stop(p.Options.Reserve(int(min(max(header.WindowSize, header.FrameContentSize), window))))
	}
	decoder, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window))
	if err != nil {
		return damage(err)
	}
	defer decoder.Close()
	return inner(decoder)
}

// archiveReader gives an archive's files in turn, and then io.EOF.
type archiveReader interface {
	next() (name string, content io.Reader, err error)
}

func (p *Parser) archive(members archiveReader, name string, depth int) error {
	// A member may arrive inside another file's record, whose reading goes on afterwards.
	defer func(outer *file) { p.file, p.archives = outer, p.archives-1 }(p.file)
	p.archives++
	member, content, err := members.next()
	for err == nil && p.err == nil {
		inside := name + "!" + strings.ToValidUTF8(member[:min(len(member), 1024)], "?")
		p.isWorkbook = p.isWorkbook || strings.HasPrefix(member, "xl/") || member == "content.xml"
		problem := p.unpack(content, inside, depth+1)
		if problem != nil && !strings.HasSuffix(member, "/") {
			p.summary.note(inside, problem)
		}
		// The rest of a member that was refused must be unpacked too, and so be metered. Its error
		// comes back from next.
		_, _ = io.Copy(io.Discard, &metered{parser: p, source: content, name: inside, level: depth + 2})
		if member, content, err = members.next(); errors.Is(err, io.ErrUnexpectedEOF) && errors.Is(problem, ErrDamaged) {
			return nil // The member's problem has named the cut.
		}
	}
	if err == io.EOF { //nolint:errorlint // A wrapped EOF is a failure.
		return nil
	}
	return damage(err)
}

func (p *Parser) windowOn(text io.Reader, depth int) *jsonscan.Window {
	window := &p.layers[depth].window
	window.Reserve = nil
	if reserve := p.Options.Reserve; reserve != nil {
		window.Reserve = func(bytes int) error {
			p.stop(reserve(bytes))
			return p.err
		}
	}
	window.Reset(text)
	return window
}

// damage describes an error of a decompressor or an archive reader.
func damage(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return fmt.Errorf("%w: it is cut off", ErrDamaged)
	}
	return fmt.Errorf("%w: %w", ErrDamaged, err)
}

// namesEvents tells a log that has a stray NUL.
var namesEvents = regexp.MustCompile(`(?i)audit_?id|proto_?payload`)

func refuseBinary(head []byte) error {
	for magic, kind := range map[string]string{
		"\xfd7zXZ": "xz", "\x04\x22\x4d\x18": "LZ4", "7z\xbc\xaf": "7z", "PAR1": "Parquet", "Obj\x01": "Avro",
	} {
		if hasPrefix(head, magic) {
			return fmt.Errorf("%w that can be read: it is in the %s format; pipe its text into `kubetoll import -`", ErrNotAuditLog, kind)
		}
	}
	// A log that was truncated under its writer starts with zeros.
	head = bytes.TrimLeft(head, "\x00")
	kind := http.DetectContentType(head)
	if strings.HasPrefix(kind, "text/") || namesEvents.Match(head) {
		return nil
	}
	return fmt.Errorf("%w: it is a binary file (%s), or text that must be saved as UTF-8", ErrNotAuditLog, kind)
}

// carriageReturnReader reads text whose lines end as in a Macintosh CSV file.
type carriageReturnReader struct{ source io.Reader }

func (r carriageReturnReader) Read(buffer []byte) (int, error) {
	n, err := r.source.Read(buffer)
	for i, b := range buffer[:n] {
		if b == '\r' {
			buffer[i] = '\n'
		}
	}
	return n, err
}

// stickyReader repeats its source's first error, which bufio.Reader would report only once.
type stickyReader struct {
	source io.Reader
	err    error
}

func (r *stickyReader) Read(buffer []byte) (n int, err error) {
	if r.err == nil {
		n, r.err = r.source.Read(buffer)
	}
	return n, r.err
}

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}
