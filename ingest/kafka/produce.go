package kafka

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/kubetoll/kubetoll/ingest/record"
)

const (
	clusterHeader = "kubetoll-cluster"
	kindHeader    = "kubetoll-kind"
	formatHeader  = "kubetoll-format"
)

func newWriter(t *Topic) *kafka.Writer {
	return &kafka.Writer{
		Addr: t.client.Addr, Transport: t.transport, Topic: t.options.Topic,
		// Copies of a request meet in the store, so any partition will do, and one busy cluster fills all.
		Balancer:     &kafka.RoundRobin{},
		RequiredAcks: kafka.RequireAll,
		// A record is already a batch, and its sender is waiting.
		BatchTimeout: time.Millisecond,
		MaxAttempts:  3,
		BatchBytes:   maxRequestBytes,
		WriteTimeout: t.options.timing().request,
	}
}

// WriteRecords returns once all in-sync replicas have the records. It creates a missing topic.
func (t *Topic) WriteRecords(ctx context.Context, records []record.Record) error {
	messages := make([]kafka.Message, len(records))
	for i, r := range records {
		messages[i] = kafka.Message{Value: r.Value, Headers: []kafka.Header{
			{Key: clusterHeader, Value: []byte(r.Cluster)},
			{Key: kindHeader, Value: []byte(r.Kind)},
			{Key: formatHeader, Value: []byte(strconv.Itoa(r.Format))},
		}}
	}
	err := t.ensure(ctx)
	if err == nil {
		err = t.writer.WriteMessages(ctx, messages...)
	}
	if each, ok := errors.AsType[kafka.WriteErrors](err); ok {
		for _, one := range each {
			if one != nil {
				err = one
			}
		}
	}
	if err != nil {
		t.exists.Store(false) // it may have been deleted
	}
	return t.describe(err)
}

// withHeaders fills in what a record's headers say. Without a kind, it stays foreign.
func withHeaders(r record.Record, headers []kafka.Header) record.Record {
	for _, header := range headers {
		switch header.Key {
		case clusterHeader:
			r.Cluster = string(header.Value)
		case kindHeader:
			r.Kind = record.Kind(header.Value)
		case formatHeader:
			r.Format, _ = strconv.Atoi(string(header.Value)) // the decoder refuses zero
		}
	}
	return r
}
