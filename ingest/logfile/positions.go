package logfile

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/kubetoll/kubetoll/internal/ground/atomicfile"
)

const (
	positionsVersion = 1
	// anchorBytes of a log hold at least one audit ID or microsecond time.
	anchorBytes = 4096
)

// position is how far a log has been delivered. It is tied to the text before it and not to a name
// or an inode, so it finds its log again after a rename, a copy or compression.
type position struct {
	Offset int64 `json:"offset"`
	Lines  int   `json:"lines"`
	// Anchor is a hash of up to anchorBytes before Offset.
	Anchor []byte `json:"anchor"`
}

func (p position) anchorOffset() int64 { return max(p.Offset-anchorBytes, 0) }

// follows reports whether before, the text from anchorOffset to Offset, is that of p's log.
func (p position) follows(before []byte) bool {
	return p.Offset == 0 || bytes.Equal(anchorOf(before), p.Anchor)
}

func anchorOf(before []byte) []byte {
	sum := sha256.Sum256(before[max(len(before)-anchorBytes, 0):])
	return sum[:16]
}

// positions is the file that a follower resumes from. To lose one only makes it read a log again.
type positions struct {
	path    string
	Version int `json:"version"`
	// Logs is in the order of last change.
	Logs []position `json:"logs"`
}

func loadPositions(path string) (*positions, error) {
	p := &positions{path: path, Version: positionsVersion}
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return p, nil
	} else if err != nil {
		return nil, err
	}
	p.Version = 0
	if json.Unmarshal(content, p) != nil || p.Version != positionsVersion || slices.ContainsFunc(p.Logs, func(log position) bool { return log.Offset < 0 }) {
		return nil, fmt.Errorf("%s is not a position file of version %d; without it the logs are read from their start, which changes no total", path, positionsVersion)
	}
	return p, nil
}

// advance replaces one position by another, and saves the newest so many.
func (p *positions) advance(from, to position, keep int) error {
	p.Logs = slices.DeleteFunc(p.Logs, func(log position) bool {
		return log.Offset == from.Offset && bytes.Equal(log.Anchor, from.Anchor)
	})
	p.Logs = append(p.Logs, to)
	p.Logs = p.Logs[max(len(p.Logs)-keep, 0):]
	return atomicfile.Write(p.path, 0o600, func(w io.Writer) error { return json.NewEncoder(w).Encode(p) })
}

// find returns the furthest position that lies in a log. It calls read with rising offsets.
func (p *positions) find(read func(from, to int64) ([]byte, error)) (found position, err error) {
	for _, candidate := range slices.SortedFunc(slices.Values(p.Logs), func(a, b position) int { return cmp.Compare(a.Offset, b.Offset) }) {
		before, err := read(candidate.anchorOffset(), candidate.Offset)
		if err != nil {
			return found, err
		}
		if candidate.follows(before) {
			found = candidate
		}
	}
	return found, nil
}
