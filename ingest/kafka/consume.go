package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/segmentio/kafka-go"

	"github.com/kubetoll/kubetoll/ingest/record"
	"github.com/kubetoll/kubetoll/internal/ground/pause"
	"github.com/kubetoll/kubetoll/internal/ground/retry"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	retryAfter = 500 * time.Millisecond
	lagEvery   = 5 * time.Second
	// A write that is under way gets this long when its partitions are taken away, or the process stops.
	lastWriteGrace = 8 * time.Second
)

// ConsumerOptions configure a Consumer.
type ConsumerOptions struct {
	Group string
	// SessionTimeout is how long a dead worker keeps its partitions.
	SessionTimeout time.Duration
	// Interval is how long records are gathered for one write, unless they fill it sooner.
	Interval time.Duration
	// Foreign says that another program fills the topic, so what expired before the group began is no gap.
	Foreign bool
	Log     *slog.Logger
	// Metrics may be nil.
	Metrics prometheus.Registerer
}

// Consumer reads a topic as a member of a consumer group.
type Consumer struct {
	topic   *Topic
	options ConsumerOptions
	encoder *record.Encoder
	lag     *prometheus.GaugeVec
	expired prometheus.Counter

	joined atomic.Bool
	// warnedAt keeps an outage from filling the log.
	warnedAt atomic.Int64
}

// NewConsumer returns a Consumer of the topic.
func (t *Topic) NewConsumer(options ConsumerOptions) *Consumer {
	metrics := promauto.With(options.Metrics)
	return &Consumer{
		topic: t, options: options, encoder: record.NewEncoder(),
		lag: metrics.NewGaugeVec(prometheus.GaugeOpts{
			Name: "kubetoll_kafka_lag_records", Help: "Records that are not stored yet, in this worker's partitions.",
		}, []string{"partition"}),
		expired: metrics.NewCounter(prometheus.CounterOpts{
			Name: "kubetoll_kafka_expired_records_total", Help: "Records that Kafka dropped before they were read.",
		}),
	}
}

// Ready returns an error unless the consumer is a member of its group.
func (c *Consumer) Ready() error {
	if !c.joined.Load() {
		return fmt.Errorf("not a member of consumer group %s", c.options.Group)
	}
	return nil
}

// Run hands records to next until ctx ends, and commits their offsets once next has them.
// It waits out failures of either side.
func (c *Consumer) Run(ctx context.Context, next record.Writer) error {
	if !c.awaitTopic(ctx) {
		return nil
	}
	t, timing := c.topic, c.topic.options.timing()
	session := max(c.options.SessionTimeout, timing.leastSession)
	group, err := kafka.NewConsumerGroup(kafka.ConsumerGroupConfig{
		ID: c.options.Group, Brokers: t.options.Brokers, Topics: []string{t.options.Topic},
		Dialer:                &kafka.Dialer{ClientID: clientID, Timeout: timing.request, TLS: t.options.TLS, SASLMechanism: t.transport.SASL},
		StartOffset:           kafka.FirstOffset,
		Timeout:               timing.request / 2,
		SessionTimeout:        session,
		HeartbeatInterval:     min(timing.heartbeat, session/4),
		JoinGroupBackoff:      retryAfter,
		WatchPartitionChanges: true,
	})
	if err != nil {
		return t.describe(err)
	}
	defer leave(group)
	for ctx.Err() == nil {
		generation, err := group.Next(ctx)
		if errors.Is(err, kafka.RebalanceInProgress) || errors.Is(err, kafka.GroupLoadInProgress) {
			continue
		} else if err != nil {
			c.warn(ctx, "cannot join the consumer group", err)
			continue
		}
		done := make(chan struct{})
		generation.Start(func(member context.Context) {
			defer close(done)
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(member, cancel)()
			c.consume(ctx, generation, next)
		})
		<-done
	}
	return nil
}

// leave does not wait for a broker that hangs. The session then simply times out.
func leave(group *kafka.ConsumerGroup) {
	left := make(chan struct{})
	go func() {
		_ = group.Close() // always nil
		close(left)
	}()
	select {
	case <-left:
	case <-time.After(3 * time.Second):
	}
}

func (c *Consumer) awaitTopic(ctx context.Context) bool {
	return c.persist(ctx, "waiting for Kafka", func() error {
		attempt, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		return c.topic.ensure(attempt)
	})
}

// persist reports whether attempt succeeded before ctx ended.
func (c *Consumer) persist(ctx context.Context, warning string, attempt func() error) bool {
	return retry.Policy{First: retryAfter}.Do(ctx, func() error {
		err := attempt()
		if err != nil {
			c.warn(ctx, warning, err)
		}
		return err
	}) == nil
}

func (c *Consumer) warn(ctx context.Context, message string, err error) {
	const quiet = 10 * time.Second
	now, last := time.Now().UnixNano(), c.warnedAt.Load()
	if ctx.Err() == nil && now-last > int64(quiet) && c.warnedAt.CompareAndSwap(last, now) {
		c.options.Log.Warn(message, "error", c.topic.describe(err))
	}
}

// consume reads the partitions of one generation of the group.
func (c *Consumer) consume(ctx context.Context, generation *kafka.Generation, next record.Writer) {
	assigned := generation.Assignments[c.topic.options.Topic]
	c.options.Log.Info("joined the consumer group", "group", c.options.Group, "partitions", len(assigned))
	c.joined.Store(true)
	defer c.joined.Store(false)
	defer c.lag.Reset()

	ctx, cancel := context.WithCancel(ctx)
	var readers sync.WaitGroup
	defer readers.Wait()
	defer cancel()
	runs := make(chan fetched)
	for _, partition := range assigned {
		readers.Go(func() { c.readPartition(ctx, partition.ID, partition.Offset, runs) })
	}
	readers.Go(func() { c.watchLag(ctx, assigned) })
	err := c.gather(ctx, runs, next, func(offsets map[int]int64) error {
		return generation.CommitOffsets(map[string]map[int]int64{c.topic.options.Topic: offsets})
	})
	if err != nil {
		c.warn(ctx, "records will be read again", err)
	}
}

// readPartition sends runs from offset on, which is negative if the group has committed none.
func (c *Consumer) readPartition(ctx context.Context, partition int, offset int64, runs chan<- fetched) {
	var run fetched
	read := func() (err error) {
		if offset >= 0 {
			run, err = c.topic.fetch(ctx, partition, offset, min(fetchWait, c.options.Interval))
		}
		if offset < 0 || errors.Is(err, kafka.OffsetOutOfRange) {
			run, err = c.restart(ctx, partition, offset)
		}
		return err
	}
	for c.persist(ctx, "cannot read a partition", read) {
		select {
		case runs <- run:
			offset = run.next
		case <-ctx.Done():
			return
		}
	}
}

// restart moves to a partition's first record, and reports those that expired unread.
func (c *Consumer) restart(ctx context.Context, partition int, offset int64) (fetched, error) {
	held, err := c.topic.bounds(ctx, partition)
	run := fetched{partition: partition, next: held.First, end: held.End}
	switch {
	case err != nil:
	case offset > held.End:
		c.options.Log.Warn("the partition is shorter than what was read of it; reading it from the start", "partition", partition)
	case offset >= held.First:
		run.next = offset
	case held.First > 0 && (offset >= 0 || !c.options.Foreign):
		gap := model.Offsets{Topic: c.topic.options.Topic, Partition: partition, From: max(offset, 0), To: held.First}
		reject := model.Reject{
			Place: gap.String(), Offsets: gap, Expired: true,
			Reason: fmt.Sprintf("Kafka dropped %d records before group %s read them", gap.To-gap.From, c.options.Group),
		}
		c.options.Log.Error("records expired unread", "place", reject.Place)
		c.expired.Add(float64(gap.To - gap.From))
		run.records = c.encoder.Encode(model.Batch{Rejects: []model.Reject{reject}})
	}
	return run, err
}

// watchLag asks the brokers, since fetching stops just when lag matters: while the store is down.
func (c *Consumer) watchLag(ctx context.Context, assigned []kafka.PartitionAssignment) {
	mine := map[int]bool{}
	for _, partition := range assigned {
		mine[partition.ID] = true
	}
	for again := true; again; again = pause.For(ctx, lagEvery) {
		positions, _ := c.topic.Positions(ctx, c.options.Group) // the readers report failures
		for _, position := range positions {
			if mine[position.Partition] {
				c.lag.WithLabelValues(strconv.Itoa(position.Partition)).Set(float64(position.Lag()))
			}
		}
	}
}
