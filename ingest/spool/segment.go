package spool

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/kubetoll/kubetoll/ingest/record"
)

// A segment is a header line, then frames. A frame is a marker, the length and CRC-32C of the rest,
// and then the kind, a NUL, the cluster, a NUL and the record's value.
const (
	headerStart      = "kubetoll spool, format "
	frameMarker      = "\xffKT\xfe"
	frameHeaderBytes = len(frameMarker) + 8
)

var errNewerFormat = errors.New("it was written by a newer release")

func segmentHeader() []byte { return fmt.Appendf(nil, "%s%d\n", headerStart, record.Format) }

func checksum(payload []byte) uint32 {
	return crc32.Checksum(payload, crc32.MakeTable(crc32.Castagnoli))
}

func appendFrame(out []byte, r record.Record) []byte {
	start := len(out) + frameHeaderBytes
	out = append(out, frameMarker+"________"...)
	out = append(append(out, r.Kind...), 0)
	out = append(append(out, r.Cluster...), 0)
	out = append(out, r.Value...)
	binary.BigEndian.PutUint32(out[start-8:], uint32(len(out)-start))
	binary.BigEndian.PutUint32(out[start-4:], checksum(out[start:]))
	return out
}

// segment is what could be read of a file.
type segment struct {
	records []record.Record
	// damaged counts the unreadable bytes that come before a whole record.
	damaged int
	// torn counts those after the last. A crash leaves them, of a write that was never acknowledged.
	torn int
}

func parseSegment(content []byte) (segment, error) {
	var s segment
	format := record.Format
	if line, rest, whole := bytes.Cut(content, []byte("\n")); whole && bytes.HasPrefix(line, []byte(headerStart)) {
		if _, err := fmt.Sscan(string(line[len(headerStart):]), &format); err == nil && format > record.Format {
			return s, errNewerFormat
		}
		content = rest
	}
	for len(content) > 0 {
		r, size := parseFrame(content)
		if size > 0 {
			r.Format = format
			s.records, s.damaged, s.torn = append(s.records, r), s.damaged+s.torn, 0
		} else {
			if size = 1 + bytes.Index(content[1:], []byte(frameMarker)); size == 0 {
				size = len(content)
			}
			s.torn += size
		}
		content = content[size:]
	}
	return s, nil
}

// parseFrame returns a size of zero unless content starts with a whole frame.
func parseFrame(content []byte) (r record.Record, size int) {
	if len(content) < frameHeaderBytes || string(content[:len(frameMarker)]) != frameMarker {
		return r, 0
	}
	payload, length := content[frameHeaderBytes:], binary.BigEndian.Uint32(content[frameHeaderBytes-8:])
	if int64(length) > int64(len(payload)) || checksum(payload[:length]) != binary.BigEndian.Uint32(content[frameHeaderBytes-4:]) {
		return r, 0
	}
	fields := bytes.SplitN(payload[:length], []byte{0}, 3)
	if len(fields) != 3 {
		return r, 0
	}
	return record.Record{Kind: record.Kind(fields[0]), Cluster: string(fields[1]), Value: fields[2]}, frameHeaderBytes + int(length)
}
