package traces

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/ground/plaintext"
	"github.com/kubetoll/kubetoll/internal/ground/unpack"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	spansPerEmit       = 100_000
	maxWarningsPerFile = 5
	lengthPrefixBytes  = 4
)

// ReadFile reads what the OpenTelemetry Collector's file exporter writes: OTLP exports as JSON lines, or
// in protobuf behind 4-byte lengths. A file that holds one bare export is read too, and a folder file by
// file. emit must not keep its slice. Damage is passed to warn, and whatever can be read still is.
func ReadFile(path string, emit func([]model.Span) error, warn func(model.Reject)) error {
	r := fileReader{emit: emit}
	if err := r.readPath(path, warn); err != nil {
		return err
	}
	return r.finish(func(reason string) { warn(model.Reject{Place: path, Reason: reason}) })
}

// fileReader reads files as one stream, since rotation may part a request's spans.
type fileReader struct {
	emit    func([]model.Span) error
	joiner  joiner
	spans   []model.Span
	emitted int
	damaged bool
}

func (r *fileReader) readPath(path string, warn func(model.Reject)) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return filepath.WalkDir(path+string(filepath.Separator), func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
				return err
			}
			return r.readPath(name, warn)
		})
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return r.read(file, func(reason string) { warn(model.Reject{Place: path, Reason: reason}) })
}

func (r *fileReader) read(file io.Reader, warn func(reason string)) error {
	content, err := unpack.Open(file)
	if err != nil {
		r.damaged = true
		warn(fmt.Sprintf("the file cannot be decompressed, so no spans are used: %v", err))
		return nil
	}
	defer content.Close()
	next := exportsOf(bufio.NewReaderSize(plaintext.Reader(content), 1<<16))
	before, damaged := r.measured(), 0
	for number := 1; ; number++ {
		export, err := next()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a failure.
			break
		}
		if err != nil {
			damaged++
			warn(fmt.Sprintf("export %d: %v; only the %d spans before it are used", number, err, r.measured()-before))
			break
		}
		pieces, err := decodeAny(export)
		if err != nil {
			if damaged++; damaged <= maxWarningsPerFile {
				warn(fmt.Sprintf("export %d is left out: %v", number, err))
			}
		}
		if err := r.add(pieces); err != nil {
			return err
		}
	}
	if r.damaged = r.damaged || damaged > 0; damaged > maxWarningsPerFile {
		warn(fmt.Sprintf("%d exports in all could not be read", damaged))
	}
	return nil
}

func (r *fileReader) measured() int { return r.emitted + len(r.spans) }

func (r *fileReader) add(export []piece) error {
	done := r.joiner.join("", export)
	r.joiner.forget(done)
	if r.spans = append(r.spans, done.spans...); len(r.spans) < spansPerEmit {
		return nil
	}
	full := r.spans
	r.emitted, r.spans = r.measured(), r.spans[:0]
	return r.emit(full)
}

func (r *fileReader) finish(warn func(reason string)) error {
	if r.measured() == 0 && !r.damaged {
		warn(nothingMeasured)
	}
	if len(r.spans) == 0 {
		return nil
	}
	return r.emit(r.spans)
}

// exportsOf tells the framing from the first byte: a length under the limit starts with 0 or 1.
func exportsOf(content *bufio.Reader) (next func() ([]byte, error)) {
	head, _ := content.Peek(2) // A read error comes back on the next read.
	switch {
	case len(head) > 0 && head[0] <= maxExportBytes>>24:
		return lengthPrefixed(content)
	case bytes.HasPrefix(head, []byte(`{"`)):
		return jsonLines(content)
	}
	done := false
	return func() ([]byte, error) {
		if done {
			return nil, io.EOF
		}
		done = true
		return readExport(content)
	}
}

var (
	errTooLarge = fmt.Errorf("over the limit of %d MiB", maxExportBytes>>20)
	errCutOff   = errors.New("the file is cut off")
)

func lengthPrefixed(content io.Reader) func() ([]byte, error) {
	var export []byte
	return func() ([]byte, error) {
		var prefix [lengthPrefixBytes]byte
		_, err := io.ReadFull(content, prefix[:])
		if err == io.EOF {
			return nil, err
		}
		if err == nil {
			length := binary.BigEndian.Uint32(prefix[:])
			if length > maxExportBytes {
				return nil, errTooLarge
			}
			export = slices.Grow(export[:0], int(length))[:length]
			_, err = io.ReadFull(content, export)
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = errCutOff
		}
		return export, err
	}
}

func jsonLines(content io.Reader) func() ([]byte, error) {
	lines := bufio.NewScanner(content)
	lines.Buffer(nil, maxExportBytes)
	return func() ([]byte, error) {
		switch {
		case lines.Scan():
			return bytes.TrimSpace(lines.Bytes()), nil
		case errors.Is(lines.Err(), bufio.ErrTooLong):
			return nil, errTooLarge
		case lines.Err() != nil:
			return nil, lines.Err()
		}
		return nil, io.EOF
	}
}

// readExport reads one whole export, which may be compressed.
func readExport(source io.Reader) ([]byte, error) {
	content, err := unpack.Open(source)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return readBounded(content)
}

func readBounded(content io.Reader) ([]byte, error) {
	export, err := io.ReadAll(io.LimitReader(content, maxExportBytes+1))
	if len(export) > maxExportBytes {
		return nil, errTooLarge
	}
	return export, err
}

// decodeAny decodes an export in either encoding. The file exporter may compress each by itself.
func decodeAny(export []byte) (_ []piece, err error) {
	if len(export) > 0 && export[0] != '{' && export[0] != exportResourceSpans<<3|2 {
		if export, err = readExport(bytes.NewReader(export)); err != nil {
			return nil, err
		}
	}
	// A line feed is also how protobuf starts, so JSON is told by its first name.
	if len(export) > 0 && export[0] == '{' || bytes.Contains(export[:min(len(export), 256)], []byte(`"resourceSpans"`)) {
		return decodeJSON(export)
	}
	return decodeProtobuf(export)
}
