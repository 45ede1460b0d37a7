package record

import (
	"errors"
	"fmt"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Contents collects what records hold.
type Contents struct {
	Requests []model.Request
	Spans    []model.Span
	Rejects  []model.Reject
	Progress []model.Progress
	Refused  []model.RefusedPosts
}

// Decoder reads records, and shares equal callers and calls between them. It is not safe for concurrent use.
type Decoder struct {
	zstd    *zstd.Decoder
	plain   []byte
	callers interned[model.Caller]
	calls   interned[model.Call]
}

// NewDecoder returns a Decoder.
func NewDecoder() *Decoder {
	decompressor, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxPlainBytes))
	if err != nil {
		panic(err) // the options are constants
	}
	return &Decoder{zstd: decompressor, callers: newInterned[model.Caller](), calls: newInterned[model.Call]()}
}

// Decode appends a record's facts to into, or none of them if it fails. The error quotes no content.
func (d *Decoder) Decode(r Record, into *Contents) error {
	if r.Format < 1 || r.Format > Format {
		return fmt.Errorf("the record has format %d, and this release reads up to format %d", r.Format, Format)
	}
	if r.Cluster != "" || r.Kind == Requests || r.Kind == Spans {
		if err := model.CheckClusterName(r.Cluster); err != nil {
			return err
		}
	}
	plain, err := d.zstd.DecodeAll(r.Value, d.plain[:0])
	if errors.Is(err, zstd.ErrDecoderSizeExceeded) || len(plain) > maxPlainBytes {
		return fmt.Errorf("the record expands to more than %d bytes", maxPlainBytes)
	} else if err != nil {
		return fmt.Errorf("the record is not valid zstd: %w", err)
	}
	d.plain = plain
	in, err := newSectionReader(plain)
	if err != nil {
		return err
	}
	in.format = r.Format
	switch r.Kind {
	case Requests:
		return decode(in, &into.Requests, d.readRequests)
	case Spans:
		return decode(in, &into.Spans, readSpans)
	case Rejects:
		return decode(in, &into.Rejects, readRejects)
	case Progress:
		return decode(in, &into.Progress, readProgress)
	case refused:
		return decode(in, &into.Refused, readRefused)
	default:
		return fmt.Errorf("this release does not know records of kind %.40q", r.Kind)
	}
}

func decode[T any](in *sectionReader, into *[]T, read func(*sectionReader, []T)) error {
	had, count := len(*into), in.below(maxFacts+1)
	all := slices.Grow(*into, count)[:had+count]
	read(in, all[had:])
	if err := in.finish(); err != nil {
		return err
	}
	*into = all
	return nil
}
