// Package kafka carries records between receivers and workers.
package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"

	"github.com/kubetoll/kubetoll/internal/ground/retry"
)

const (
	clientID       = "kubetoll"
	requestTimeout = 10 * time.Second
	wantedReplicas = 3
	// maxRequestBytes leaves room for a request's own fields under Event Hubs' limit of 1,046,528.
	maxRequestBytes = 1_040_000
)

// Options say how to reach a topic.
type Options struct {
	Brokers []string
	Topic   string
	// Partitions is how many a missing topic is created with. With zero, it is not created.
	Partitions int
	// TLS is nil for plain text.
	TLS *tls.Config
	// Mechanism is "", "plain", "scram-sha-256" or "scram-sha-512", or else "azure" or "aws", which need no user and password.
	Mechanism, User, Password string
	// Role is an AWS role to sign in as.
	Role string
}

// Topic is a connection pool to one topic. It is safe for concurrent use.
type Topic struct {
	options   Options
	transport *kafka.Transport
	client    *kafka.Client
	writer    *kafka.Writer
	exists    atomic.Bool
}

// Open checks the options. It does not connect, so that a receiver can start while Kafka is down.
func Open(options Options) (*Topic, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	mechanism, err := options.mechanism()
	if err != nil {
		return nil, err
	}
	t := &Topic{options: options, transport: &kafka.Transport{
		ClientID: clientID, TLS: options.TLS, SASL: mechanism, MetadataTopics: []string{options.Topic},
		MetadataTTL: 4 * time.Second,
	}}
	t.client = &kafka.Client{Addr: kafka.TCP(options.Brokers...), Transport: t.transport, Timeout: options.timing().request}
	t.writer = newWriter(t)
	return t, nil
}

// Close closes the connections. It does not wait for writes that were given up.
func (t *Topic) Close() {
	go t.writer.Close()
	t.transport.CloseIdleConnections()
}

func (o Options) check() error {
	if len(o.Brokers) == 0 {
		return errors.New("no Kafka broker is named")
	}
	for _, broker := range o.Brokers {
		if _, port, err := net.SplitHostPort(broker); err != nil || port == "" || strings.Contains(broker, "/") {
			return errors.New("each Kafka broker must be a host:port, such as kafka:9092")
		}
	}
	const legal = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	if o.Topic == "" || len(o.Topic) > 249 || strings.Trim(o.Topic, legal) != "" {
		return fmt.Errorf("topic %.260q: use 1 to 249 letters, digits, '.', '_' or '-'", o.Topic)
	}
	return nil
}

func (o Options) mechanism() (sasl.Mechanism, error) {
	if tokens := o.tokens(); tokens != nil {
		if o.User+o.Password != "" || o.TLS == nil {
			return nil, fmt.Errorf("SASL mechanism %s needs TLS, and takes no user or password", o.Mechanism)
		}
		return bearer{tokens}, nil
	}
	if given := o.User != ""; given != (o.Mechanism != "") || given != (o.Password != "") {
		return nil, errors.New("SASL needs a mechanism, a user and a password together")
	}
	algorithm := scram.SHA256
	switch strings.ToLower(o.Mechanism) {
	case "":
		return nil, nil
	case "plain":
		return plain.Mechanism{Username: o.User, Password: o.Password}, nil
	case "scram-sha-256":
	case "scram-sha-512":
		algorithm = scram.SHA512
	default:
		return nil, fmt.Errorf("SASL mechanism %q: use plain, scram-sha-256, scram-sha-512, azure or aws", o.Mechanism)
	}
	mechanism, err := scram.Mechanism(algorithm, o.User, o.Password)
	if err != nil {
		// The library's error quotes the password.
		return nil, errors.New("the SASL user or password holds a character that SCRAM forbids")
	}
	return mechanism, nil
}

// describe names the topic in an error.
func (t *Topic) describe(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("topic %s at %s: %w", t.options.Topic, strings.Join(t.options.Brokers, ","), err)
}

// metadata answers from a cache, so it does not show that a broker is up.
func (t *Topic) metadata(ctx context.Context) (partitions []kafka.Partition, brokers int, err error) {
	response, err := t.client.Metadata(ctx, &kafka.MetadataRequest{Topics: []string{t.options.Topic}})
	if err != nil {
		return nil, 0, err
	}
	if len(response.Topics) != 1 {
		return nil, len(response.Brokers), kafka.UnknownTopicOrPartition
	}
	return response.Topics[0].Partitions, len(response.Brokers), response.Topics[0].Error
}

// ensure creates the topic if it is missing.
func (t *Topic) ensure(ctx context.Context) error {
	if t.exists.Load() {
		return nil
	}
	_, brokers, err := t.metadata(ctx)
	if errors.Is(err, kafka.UnknownTopicOrPartition) && t.options.Partitions > 0 {
		err = t.create(ctx, min(brokers, wantedReplicas))
	}
	t.exists.Store(err == nil)
	return err
}

func (t *Topic) create(ctx context.Context, replicas int) error {
	config := kafka.TopicConfig{Topic: t.options.Topic, NumPartitions: t.options.Partitions, ReplicationFactor: replicas}
	if replicas == wantedReplicas {
		// Or "all replicas" may mean the leader alone.
		config.ConfigEntries = []kafka.ConfigEntry{{ConfigName: "min.insync.replicas", ConfigValue: "2"}}
	}
	response, err := t.client.CreateTopics(ctx, &kafka.CreateTopicsRequest{Topics: []kafka.TopicConfig{config}})
	if err == nil {
		err = response.Errors[t.options.Topic]
	}
	if err != nil && !errors.Is(err, kafka.TopicAlreadyExists) {
		return fmt.Errorf("create it: %w", err)
	}
	// If another process has just created it, the cache does not know it yet.
	return retry.Policy{First: 50 * time.Millisecond}.Do(ctx, func() error {
		_, _, err := t.metadata(ctx)
		return err
	})
}
