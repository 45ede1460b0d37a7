package record

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Each compressor holds a few megabytes, and a few keep up with any receiver.
const maxCompressors = 4

// Encoder makes records. It is safe for concurrent use.
type Encoder struct {
	turns chan struct{}
	mutex sync.Mutex
	// idle ends with the one used last, whose tables may still be in the processor's cache.
	idle []*compressor
}

type compressor struct {
	sectionWriter
	zstd   *zstd.Encoder
	packed []byte
}

// NewEncoder returns an Encoder.
func NewEncoder() *Encoder { return &Encoder{turns: make(chan struct{}, maxCompressors)} }

func (e *Encoder) borrow() (c *compressor) {
	e.turns <- struct{}{}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if last := len(e.idle) - 1; last >= 0 {
		c, e.idle = e.idle[last], e.idle[:last]
		return c
	}
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<20),
		zstd.WithEncoderConcurrency(1), zstd.WithLowerEncoderMem(true), zstd.WithAllLitEntropyCompression(true))
	if err != nil {
		panic(err) // the options are constants
	}
	return &compressor{zstd: encoder}
}

// giveBack drops a compressor that an unusual batch has made large.
func (e *Encoder) giveBack(c *compressor) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if cap(c.text) <= maxPlainBytes/2 {
		e.idle = append(e.idle, c)
	}
	<-e.turns
}

// Encode makes records of a batch's requests, spans, rejects and refused posts. A request that no record can hold
// becomes a reject, and such a span is dropped, so that neither spoils the record of its neighbours.
func (e *Encoder) Encode(batch model.Batch) []Record {
	records, unfit := encode(e, batch.Cluster, Requests, batch.Requests, writeRequests)
	spans, _ := encode(e, batch.Cluster, Spans, batch.Spans, writeSpans)
	rejects := slices.Clip(batch.Rejects)
	for _, request := range unfit {
		rejects = append(rejects, model.Reject{
			Place:  "audit ID " + request.ID.String(),
			Reason: fmt.Sprintf("its times or its stage are out of range, or its fields take more than %d bytes", MaxBytes),
		})
	}
	rejected, _ := encode(e, batch.Cluster, Rejects, rejects, writeRejects)
	posts, _ := encode(e, "", refused, batch.Refused, writeRefused)
	return slices.Concat(records, spans, rejected, posts)
}

// EncodeProgress makes records of notes on how far queues have been drained.
func (e *Encoder) EncodeProgress(notes ...model.Progress) []Record {
	records, _ := encode(e, "", Progress, notes, writeProgress)
	return records
}

// encode halves a run of facts until it fits.
func encode[T any](e *Encoder, cluster string, kind Kind, facts []T, write func(*sectionWriter, []T)) (records []Record, unfit []T) {
	if len(facts) == 0 {
		return nil, nil
	}
	if len(facts) <= maxFacts {
		c := e.borrow()
		c.reset()
		c.uint(uint64(len(facts)))
		write(&c.sectionWriter, facts)
		value, fits := c.compress()
		e.giveBack(c)
		if fits {
			return []Record{{Cluster: cluster, Kind: kind, Format: Format, Value: value}}, nil
		}
	}
	if len(facts) == 1 {
		return nil, slices.Clone(facts)
	}
	records, unfit = encode(e, cluster, kind, facts[:len(facts)/2], write)
	more, moreUnfit := encode(e, cluster, kind, facts[len(facts)/2:], write)
	return append(records, more...), append(unfit, moreUnfit...)
}

func (c *compressor) compress() (value []byte, fits bool) {
	w := &c.sectionWriter
	lengths := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(len(w.numbers))), uint64(len(w.text)))
	w.numbers = slices.Insert(w.numbers, 0, lengths...)
	if w.invalid || len(w.numbers)+len(w.text)+len(w.ids) > maxPlainBytes {
		return nil, false
	}
	c.packed = c.packed[:0]
	for _, section := range [][]byte{w.numbers, w.text, w.ids} {
		if len(section) > 0 {
			c.packed = c.zstd.EncodeAll(section, c.packed)
		}
	}
	return bytes.Clone(c.packed), len(c.packed) <= MaxBytes
}

type sink struct {
	encoder *Encoder
	next    Writer
}

// NewSink returns a sink that writes requests, spans and rejects to next as records.
func NewSink(next Writer) model.Sink { return sink{NewEncoder(), next} }

func (s sink) Write(ctx context.Context, batches ...model.Batch) error {
	var records []Record
	for _, batch := range batches {
		if len(batch.Scrapes)+len(batch.Inventories) > 0 {
			return errors.New("records cannot carry scrapes or inventories")
		}
		records = append(records, s.encoder.Encode(batch)...)
	}
	if len(records) == 0 {
		return nil
	}
	return s.next.WriteRecords(ctx, records)
}
