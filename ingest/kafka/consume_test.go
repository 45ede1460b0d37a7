package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/kubetoll/kubetoll/ingest/record"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

func TestConsumer(t *testing.T) {
	t.Parallel()
	broker := testbed.Kafka(t, testbed.KafkaOptions{Properties: []string{"log.retention.check.interval.ms=200", "log.initial.task.delay.ms=0"}})
	for name, test := range map[string]func(*testing.T, *testTopic){
		"commits-only-what-is-stored":    testCommitsOnlyWhatIsStored,
		"hands-its-partitions-over":      testHandsItsPartitionsOver,
		"reports-what-expired-unread":    testReportsWhatExpiredUnread,
		"waits-for-another-writer-topic": testWaitsForATopic,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			topic, err := Open(Options{Brokers: []string{broker.Addr}, Topic: name})
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(topic.Close)
			test(t, &testTopic{topic, t})
		})
	}
}

func testCommitsOnlyWhatIsStored(t *testing.T, topic *testTopic) {
	topic.create(1)
	topic.produce("a", "b")
	first := topic.join(ConsumerOptions{}, errors.New("the store is down"))
	testbed.Eventually(t, "a second attempt", func() error { return first.sees(func() bool { return first.refusals > 1 }) })
	if lag := topic.lag(); lag != 2 {
		t.Errorf("%d records wait while none is stored, want 2", lag)
	}
	first.mend()
	topic.awaitCommit()
	first.stop()

	topic.produce("c")
	second := topic.join(ConsumerOptions{}, nil)
	topic.awaitCommit()
	second.stop()
	if got := fmt.Sprint(first.values, second.values); got != "[a b] [c]" {
		t.Errorf("the two consumers stored %s", got)
	}
	if len(second.Progress) == 0 || second.Progress[len(second.Progress)-1].Waiting != 0 {
		t.Errorf("a drained partition is noted as %+v", second.Progress)
	}
}

func testHandsItsPartitionsOver(t *testing.T, topic *testTopic) {
	topic.create(2)
	leaving, staying := topic.join(ConsumerOptions{}, nil), topic.join(ConsumerOptions{}, nil)
	var sent []string
	send := func() {
		values := []string{fmt.Sprint(len(sent)), fmt.Sprint(len(sent) + 1)}
		topic.produce(values...)
		sent = append(sent, values...)
	}
	testbed.Eventually(t, "both to have a partition", func() error {
		send()
		return errors.Join(leaving.sees(func() bool { return len(leaving.values) > 0 }), staying.sees(func() bool { return len(staying.values) > 0 }))
	})
	leaving.stop()
	if leaving.Ready() == nil {
		t.Error("a consumer that has left is ready")
	}
	send()
	topic.awaitCommit()
	staying.stop()
	// A commit that meets a rebalance is refused, so a record may come twice.
	stored := slices.Compact(slices.Sorted(slices.Values(append(leaving.values, staying.values...))))
	if slices.Sort(sent); !slices.Equal(stored, sent) {
		t.Errorf("sent %v, and stored %v", sent, stored)
	}
}

func testReportsWhatExpiredUnread(t *testing.T, topic *testTopic) {
	topic.create(1)
	topic.produce("read")
	before := topic.join(ConsumerOptions{}, nil)
	topic.awaitCommit()
	before.stop()

	topic.produce("lost", "lost", "lost")
	topic.retain("1")
	topic.awaitCommit()
	topic.retain("-1")
	topic.produce("kept")
	for name, c := range map[string]struct {
		options ConsumerOptions
		gaps    string
	}{
		"the group that had begun":          {ConsumerOptions{Foreign: true}, "[1 to 4]"},
		"a new group":                       {ConsumerOptions{Group: "new"}, "[0 to 4]"},
		"a new group of another's messages": {ConsumerOptions{Group: "guest", Foreign: true}, "[]"},
	} {
		m := topic.join(c.options, nil)
		testbed.Eventually(t, "the record that is kept", func() error { return m.sees(func() bool { return len(m.values) > 0 }) })
		m.stop()
		var gaps []string
		for _, reject := range m.Rejects {
			if reject.Expired {
				gaps = append(gaps, fmt.Sprint(reject.Offsets.From, " to ", reject.Offsets.To))
			}
		}
		if fmt.Sprint(gaps) != c.gaps || !slices.Equal(m.values, []string{"kept"}) {
			t.Errorf("%s stored %v with the gaps %v, want %s", name, m.values, gaps, c.gaps)
		}
	}
}

func testWaitsForATopic(t *testing.T, topic *testTopic) {
	m := topic.join(ConsumerOptions{Foreign: true}, nil)
	if err := topic.Ping(t.Context()); !errors.Is(err, ErrNoTopic) || m.Ready() == nil {
		t.Fatalf("without the topic, a ping gives %v and readiness %v", err, m.Ready())
	}
	topic.create(1)
	topic.produce("first")
	topic.awaitCommit()
	if err := m.Ready(); err != nil {
		t.Error(err)
	}
	m.stop()
	if want := (model.Offsets{Topic: topic.options.Topic, To: 1}); len(m.origins) != 1 || m.origins[0] != want {
		t.Errorf("the record's origin is %v, want %v", m.origins, want)
	}
}

// testTopic is read by the group of its own name.
type testTopic struct {
	*Topic
	t *testing.T
}

func (tt *testTopic) create(partitions int) {
	_, err := tt.client.CreateTopics(tt.t.Context(), &kafka.CreateTopicsRequest{
		Topics: []kafka.TopicConfig{{Topic: tt.options.Topic, NumPartitions: partitions, ReplicationFactor: 1}},
	})
	if err != nil {
		tt.t.Fatal(err)
	}
	testbed.Eventually(tt.t, "the topic", func() error { return tt.Ping(tt.t.Context()) })
}

func (tt *testTopic) produce(values ...string) {
	var records []record.Record
	for _, value := range values {
		records = append(records, record.Record{Value: []byte(value)})
	}
	if err := tt.WriteRecords(tt.t.Context(), records); err != nil {
		tt.t.Fatal(err)
	}
}

func (tt *testTopic) retain(milliseconds string) {
	_, err := tt.client.IncrementalAlterConfigs(tt.t.Context(), &kafka.IncrementalAlterConfigsRequest{
		Resources: []kafka.IncrementalAlterConfigsRequestResource{{
			ResourceType: kafka.ResourceTypeTopic, ResourceName: tt.options.Topic,
			Configs: []kafka.IncrementalAlterConfigsRequestConfig{{Name: "retention.ms", Value: milliseconds}},
		}},
	})
	if err != nil {
		tt.t.Fatal(err)
	}
}

func (tt *testTopic) lag() (lag int64) {
	var positions []Position
	testbed.Eventually(tt.t, "the group's positions", func() (err error) {
		positions, err = tt.Positions(tt.t.Context(), tt.options.Topic)
		return err
	})
	for _, position := range positions {
		lag += position.Lag()
	}
	return lag
}

func (tt *testTopic) awaitCommit() {
	testbed.Eventually(tt.t, "no record to wait", func() error {
		if lag := tt.lag(); lag > 0 {
			return fmt.Errorf("%d do", lag)
		}
		return nil
	})
}

// member is a running consumer, and what it has handed on. Its fields may be read freely once it has stopped.
type member struct {
	*Consumer
	stop func()

	mu       sync.Mutex
	failure  error
	refusals int
	values   []string
	origins  []model.Offsets
	record.Contents
}

// join starts a consumer whose writes fail with failure, until mend.
func (tt *testTopic) join(options ConsumerOptions, failure error) *member {
	if options.Group == "" {
		options.Group = tt.options.Topic
	}
	options.SessionTimeout, options.Interval, options.Log = 30*time.Second, 50*time.Millisecond, slog.New(slog.NewTextHandler(tt.t.Output(), nil))
	ctx, cancel := context.WithCancel(tt.t.Context())
	var running sync.WaitGroup
	m := &member{Consumer: tt.NewConsumer(options), failure: failure, stop: func() { cancel(); running.Wait() }}
	running.Go(func() {
		if err := m.Run(ctx, m); err != nil {
			tt.t.Error(err)
		}
	})
	tt.t.Cleanup(m.stop)
	return m
}

func (m *member) WriteRecords(_ context.Context, records []record.Record) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.failure != nil {
		m.refusals++
		return m.failure
	}
	for _, r := range records {
		if r.Kind == record.Foreign {
			m.values, m.origins = append(m.values, string(r.Value)), append(m.origins, r.Origin)
		} else if err := record.NewDecoder().Decode(r, &m.Contents); err != nil {
			return err
		}
	}
	return nil
}

func (m *member) mend() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.failure = nil
}

func (m *member) sees(condition func() bool) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !condition() {
		return fmt.Errorf("it has stored %v", m.values)
	}
	return nil
}
