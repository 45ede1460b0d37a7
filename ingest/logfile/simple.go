// Package logfile reads audit logs.
package logfile

import (
	"bufio"
	"compress/gzip"
	"fmt"
	"io"
	"os"

	"github.com/kubetoll/kubetoll/ingest/audit"
	"github.com/kubetoll/kubetoll/internal/model"
)

// ReadAll returns the requests of a log that is small enough to hold in memory, in the log's order.
// A request logged at two stages appears twice. A malformed event is an error.
func ReadAll(source io.Reader) ([]model.Request, error) {
	buffered := bufio.NewReader(source)
	source = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, err
		}
		source = unzipped
	}
	lines := bufio.NewScanner(source)
	lines.Buffer(nil, audit.MaxEventBytes)
	decoder := audit.NewDecoder()
	var requests []model.Request
	for line := 1; lines.Scan(); line++ {
		var request model.Request
		counts, err := decoder.Decode(lines.Bytes(), &request)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		if counts {
			requests = append(requests, request)
		}
	}
	return requests, lines.Err()
}

// ReadFile is ReadAll for the file at path.
func ReadFile(path string) ([]model.Request, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadAll(file)
}
