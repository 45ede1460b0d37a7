package kafka

import (
	"strings"
	"testing"

	"github.com/segmentio/kafka-go"

	"github.com/kubetoll/kubetoll/ingest/record"
)

// These are the headers as format 1 was released. record's testdata has the value.
func TestFormat1HeadersStayReadable(t *testing.T) {
	got := withHeaders(record.Record{}, []kafka.Header{
		{Key: "kubetoll-cluster", Value: []byte("prod")},
		{Key: "kubetoll-kind", Value: []byte("requests")},
		{Key: "kubetoll-format", Value: []byte("1")},
		{Key: "traceparent", Value: []byte("another program's")},
	})
	if got.Cluster != "prod" || got.Kind != record.Requests || got.Format != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestOpenNamesTheMistakeAndNoPassword(t *testing.T) {
	brokers := []string{"127.0.0.1:9092"}
	for want, options := range map[string]Options{
		"host:port":     {Brokers: []string{"kafka://user:s3cr3t@127.0.0.1:9092"}, Topic: "t"},
		"letters":       {Brokers: brokers, Topic: "a b"},
		"together":      {Brokers: brokers, Topic: "t", User: "u", Password: "s3cr3t"},
		"scram-sha-512": {Brokers: brokers, Topic: "t", Mechanism: "gssapi", User: "u", Password: "s3cr3t"},
		"SCRAM forbids": {Brokers: brokers, Topic: "t", Mechanism: "SCRAM-SHA-256", User: "u", Password: "s3cr3t\x07"},
	} {
		if _, err := Open(options); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cr3t") {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
