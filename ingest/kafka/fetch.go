package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"

	"github.com/kubetoll/kubetoll/ingest/record"
	"github.com/kubetoll/kubetoll/internal/model"
)

// kafka.Reader skips expired offsets in silence, so partitions are fetched here.

const (
	fetchBytes = maxRequestBytes
	fetchWait  = 500 * time.Millisecond
)

// fetched is a run of one partition's records.
type fetched struct {
	partition int
	records   []record.Record
	// next is the offset to read after these, and end the partition's.
	next, end int64
	// drained is a time before which every record of the partition has been fetched, or zero.
	drained time.Time
}

func (t *Topic) fetch(ctx context.Context, partition int, offset int64, wait time.Duration) (fetched, error) {
	began := time.Now()
	response, err := t.client.Fetch(ctx, &kafka.FetchRequest{
		Topic: t.options.Topic, Partition: partition, Offset: offset,
		// Waiting for a good part of a fetch saves most of the round trips.
		MinBytes: fetchBytes / 4, MaxBytes: fetchBytes, MaxWait: wait,
	})
	if err == nil {
		err = response.Error
	}
	if err != nil {
		return fetched{}, err
	}
	f := fetched{partition: partition, next: offset, end: response.HighWatermark}
	for {
		message, err := response.Records.ReadRecord()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return fetched{}, err
		}
		value, err := protocol.ReadAll(message.Value)
		release(message.Key, message.Value)
		if err != nil {
			return fetched{}, err
		}
		if message.Offset < f.next {
			continue // a batch may start before the offset that was asked for
		}
		f.next, f.drained = message.Offset+1, message.Time
		origin := model.Offsets{Topic: t.options.Topic, Partition: partition, From: message.Offset, To: f.next}
		f.records = append(f.records, withHeaders(record.Record{Value: value, Origin: origin}, message.Headers))
	}
	f.next = max(f.next, afterMarkers(response.Records))
	if f.next >= f.end {
		f.drained = began
	}
	return f, nil
}

func release(buffers ...protocol.Bytes) {
	for _, buffer := range buffers {
		if buffer != nil {
			_ = buffer.Close() // returns its pages to a pool
		}
	}
}

// afterMarkers steps over the ends of other producers' transactions, which take an offset each.
func afterMarkers(records kafka.RecordReader) (next int64) {
	if stream, ok := records.(*protocol.RecordStream); ok {
		for _, batch := range stream.Records {
			if marker, ok := batch.(*protocol.ControlBatch); ok {
				next = marker.BaseOffset + 1
			}
		}
	}
	return next
}

// Read fetches one record again.
func (t *Topic) Read(ctx context.Context, partition int, offset int64) (record.Record, error) {
	f, err := t.fetch(ctx, partition, offset, time.Millisecond)
	if errors.Is(err, kafka.OffsetOutOfRange) || err == nil && (len(f.records) == 0 || f.records[0].Origin.From != offset) {
		err = fmt.Errorf("partition %d no longer holds offset %d", partition, offset)
	}
	if err != nil {
		return record.Record{}, t.describe(err)
	}
	return f.records[0], nil
}

// ReadFrom fetches some records from an offset that the partition holds, and returns the offset after them.
func (t *Topic) ReadFrom(ctx context.Context, partition int, offset int64) (records []record.Record, next int64, err error) {
	f, err := t.fetch(ctx, partition, offset, fetchWait/10)
	if err == nil && f.next == offset {
		err = fmt.Errorf("partition %d gives no record at offset %d", partition, offset)
	}
	return f.records, f.next, t.describe(err)
}
