package kafka

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/segmentio/kafka-go"

	"github.com/kubetoll/kubetoll/internal/ground/retry"
)

// ErrNoTopic means that the brokers answer, but do not have the topic.
const ErrNoTopic = kafka.UnknownTopicOrPartition

// Position is where a consumer group stands in one partition.
type Position struct {
	Partition int
	// First and End bound the offsets that Kafka holds. Committed is -1 if the group has read none.
	First, End, Committed int64
}

// Lag counts the records that wait to be read.
func (p Position) Lag() int64 { return max(0, p.End-max(p.First, p.Committed)) }

// Ping reports whether every partition's leader answers. It creates a missing topic.
func (t *Topic) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := t.ensure(ctx)
	if err == nil {
		_, err = t.allBounds(ctx)
	}
	return t.describe(err)
}

// Positions returns where a group stands, by partition. Without a group, it gives only the bounds.
func (t *Topic) Positions(ctx context.Context, group string) (positions []Position, err error) {
	err = retry.Policy{First: retryAfter}.Do(ctx, func() (err error) {
		positions, err = t.positions(ctx, group)
		// A new cluster chooses a group's coordinator when it is first asked for.
		if errors.Is(err, kafka.GroupCoordinatorNotAvailable) || errors.Is(err, kafka.NotCoordinatorForGroup) ||
			errors.Is(err, kafka.GroupLoadInProgress) {
			return err
		}
		return retry.Final(err)
	})
	return positions, t.describe(err)
}

func (t *Topic) positions(ctx context.Context, group string) ([]Position, error) {
	positions, err := t.allBounds(ctx)
	if err != nil || group == "" {
		return positions, err
	}
	ids := make([]int, len(positions))
	for i, p := range positions {
		ids[i] = p.Partition
	}
	response, err := t.client.OffsetFetch(ctx, &kafka.OffsetFetchRequest{GroupID: group, Topics: map[string][]int{t.options.Topic: ids}})
	if err != nil {
		return nil, err
	}
	err = response.Error
	for _, p := range response.Topics[t.options.Topic] {
		if i := slices.Index(ids, p.Partition); i >= 0 {
			positions[i].Committed, err = p.CommittedOffset, cmp.Or(err, p.Error)
		}
	}
	return positions, err
}

func (t *Topic) allBounds(ctx context.Context) ([]Position, error) {
	partitions, _, err := t.metadata(ctx)
	if err != nil {
		return nil, err
	}
	positions := make([]Position, len(partitions))
	for i, partition := range partitions {
		if positions[i], err = t.bounds(ctx, partition.ID); err != nil {
			return nil, err
		}
	}
	return positions, nil
}

func (t *Topic) bounds(ctx context.Context, partition int) (Position, error) {
	response, err := t.client.ListOffsets(ctx, &kafka.ListOffsetsRequest{Topics: map[string][]kafka.OffsetRequest{
		t.options.Topic: {kafka.FirstOffsetOf(partition), kafka.LastOffsetOf(partition)},
	}})
	if err != nil {
		return Position{}, err
	}
	found := response.Topics[t.options.Topic]
	if len(found) != 1 || found[0].Error == nil && (found[0].FirstOffset < 0 || found[0].LastOffset < 0) {
		return Position{}, errors.New("the broker did not tell a partition's offsets")
	}
	return Position{Partition: partition, First: found[0].FirstOffset, End: found[0].LastOffset, Committed: -1}, found[0].Error
}
