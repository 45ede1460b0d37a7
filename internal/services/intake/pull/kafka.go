package pull

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/kubetoll/kubetoll/ingest/kafka"
	"github.com/kubetoll/kubetoll/ingest/record"
	"github.com/kubetoll/kubetoll/internal/ground/credentials"
	"github.com/kubetoll/kubetoll/internal/ground/plaintext"
	"github.com/kubetoll/kubetoll/internal/model"
)

// kafkaReader joins no consumer group, so it needs only the right to read, and its offsets go with the store's backups.
type kafkaReader struct {
	*job
	gatherer *gatherer
	topic    *kafka.Topic
}

func openKafka(j *job) (_ reader, err error) {
	source := j.source.Kafka
	options := kafka.Options{Brokers: source.BrokerList(), Topic: source.Topic, Mechanism: source.Auth, User: source.User, Role: j.source.Role}
	if source.PasswordFile != "" {
		if options.Password, err = plaintext.ReadSecret(source.PasswordFile); err != nil {
			return nil, fmt.Errorf("password_file: %w", err)
		}
	} else if source.PasswordEnv != "" {
		if options.Password = j.Getenv(source.PasswordEnv); options.Password == "" {
			return nil, errors.New("the variable that password_env names is not set")
		}
	}
	if source.TLS == nil && source.Auth+source.CAFile != "" || source.TLS != nil && *source.TLS {
		if options.TLS, err = credentials.ClientTLS(source.CAFile, credentials.KeyPair{}); err != nil {
			return nil, fmt.Errorf("ca_file: %w", err)
		}
	}
	topic, err := kafka.Open(options)
	if err != nil {
		return nil, err
	}
	return &kafkaReader{j, newGatherer(j), topic}, nil
}

func (k *kafkaReader) close() { k.topic.Close() }

func (k *kafkaReader) read(ctx context.Context, _ model.Micros) (pass, error) {
	checkpoints, err := k.checkpoints(ctx, k.shelf)
	if err != nil {
		return pass{}, err
	}
	asking, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	partitions, err := k.topic.Positions(asking, "")
	if err != nil {
		return pass{}, err
	}
	return pass{lateness: model.Hour, rest: restOfStream}, readAll(ctx, k.gatherer, partitions, func(partition kafka.Position) error {
		key := strconv.Itoa(partition.Partition)
		offset, err := k.start(ctx, partition, checkpoints[key])
		for err == nil && offset < partition.End {
			if offset, err = k.fetch(ctx, partition.Partition, offset); err == nil {
				k.gatherer.reach(key, offset)
			}
		}
		return err
	})
}

// start says where to go on, and lists as a reject what expired unread.
func (k *kafkaReader) start(ctx context.Context, partition kafka.Position, checkpoint model.Checkpoint) (int64, error) {
	switch offset := checkpoint.Position; {
	case checkpoint.Key != "" && offset >= partition.First && offset <= partition.End:
		return offset, nil
	case checkpoint.Key != "" && offset < partition.First:
		gap := model.Offsets{Topic: k.source.Kafka.Topic, Partition: partition.Partition, From: offset, To: partition.First}
		k.Log.Error("records expired unread", "place", gap.String())
		if err := k.router.Write(ctx, model.Batch{Rejects: []model.Reject{{
			Place: gap.String(), Offsets: gap, Expired: true, Reason: fmt.Sprintf("Kafka dropped %d records before they were pulled", gap.To-gap.From),
		}}}); err != nil {
			return 0, err
		}
	}
	// The partition is new, or its topic was made anew.
	k.gatherer.reach(strconv.Itoa(partition.Partition), partition.First)
	return partition.First, nil
}

func (k *kafkaReader) fetch(ctx context.Context, partition int, offset int64) (next int64, err error) {
	asking, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	records, next, err := k.topic.ReadFrom(asking, partition, offset)
	for i := 0; err == nil && i < len(records); i++ {
		r := records[i]
		if r.Kind != record.Foreign {
			return 0, errors.New("kubetoll's own receivers fill this topic: read it with `work --kafka`, not as a source")
		}
		err = k.gatherer.add(ctx, message{place: r.Origin.String(), content: r.Value, offsets: r.Origin})
	}
	return next, err
}
