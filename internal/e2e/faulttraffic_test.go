package e2e

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kubetoll/kubetoll/internal/recordings"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

// faultClusters take the batches in turns.
const faultClusters = 3

func faultCluster(batch int) string { return fmt.Sprint("cluster-", batch%faultClusters) }

// faultHooks has each cluster's hook.
type faultHooks map[string]*auditHook

func newFaultHooks(t *testing.T, cli *testbed.CLI, addr string) faultHooks {
	hooks := faultHooks{}
	for i := range faultClusters {
		hooks[faultCluster(i)] = newAuditHook(t, cli, faultCluster(i), addr)
	}
	return hooks
}

func (h faultHooks) of(batch int) *auditHook { return h[faultCluster(batch)] }

// faultTraffic plays a recording over and over, each time earlier and with other audit IDs.
type faultTraffic struct {
	events    []recordedEvent
	batchSize int
}

type recordedEvent struct {
	id              string
	received, ended time.Time
	// rest is the other members, and the closing brace.
	rest []byte
}

func newFaultTraffic(t *testing.T, batchSize int) *faultTraffic {
	t.Helper()
	file, err := os.Open(recordings.Path("metadata", "audit.log.gz"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	log, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	traffic := &faultTraffic{batchSize: batchSize}
	for decoder := json.NewDecoder(log); decoder.More(); {
		var (
			members map[string]json.RawMessage
			event   recordedEvent
		)
		if err := decoder.Decode(&members); err != nil {
			t.Fatal(err)
		}
		for key, into := range map[string]any{"auditID": &event.id, "requestReceivedTimestamp": &event.received, "stageTimestamp": &event.ended} {
			if err := json.Unmarshal(members[key], into); err != nil {
				t.Fatal(err)
			}
			delete(members, key)
		}
		if string(members["stage"]) != `"RequestReceived"` {
			object, _ := json.Marshal(members)
			event.rest = object[1:]
			traffic.events = append(traffic.events, event)
		}
	}
	return traffic
}

// event returns the nth event of the endless play.
func (f *faultTraffic) event(n int) recordedEvent {
	event, play := f.events[n%len(f.events)], n/len(f.events)
	earlier := time.Duration(-play) * 5 * time.Minute
	event.id, event.received, event.ended = fmt.Sprintf("%08x%s", play, event.id[8:]), event.received.Add(earlier), event.ended.Add(earlier)
	return event
}

func (f *faultTraffic) batch(number int) []byte {
	events := make([]string, f.batchSize)
	for i := range events {
		e := f.event(number*f.batchSize + i)
		events[i] = fmt.Sprintf(`{"auditID":%q,"requestReceivedTimestamp":%q,"stageTimestamp":%q,%s`,
			e.id, e.received.Format(time.RFC3339Nano), e.ended.Format(time.RFC3339Nano), e.rest)
	}
	return auditList(events...)
}

// keys returns the requests of the first batches, as cluster, audit ID and time: a client in the recording reuses an ID.
func (f *faultTraffic) keys(batches int) map[string]bool {
	keys := map[string]bool{}
	for n := range batches * f.batchSize {
		event := f.event(n)
		keys[fmt.Sprint(faultCluster(n/f.batchSize), "/", event.id, "@", event.received.UnixMicro())] = true
	}
	return keys
}

// batchesFor is how many batches hold at least so many requests. A watch has two events.
func (f *faultTraffic) batchesFor(requests int) int {
	perPlay := len(f.keys(len(f.events) / f.batchSize))
	return requests*len(f.events)/perPlay/f.batchSize + 1
}

// retryingSender retries as the apiserver's webhook does, twenty times as fast, through a load balancer.
type retryingSender struct {
	hooks   faultHooks
	addrs   []string
	traffic *faultTraffic

	sending sync.WaitGroup
	resent  atomic.Int64
	mu      sync.Mutex
	// dropped holds the batches that an apiserver would have given up.
	dropped []int
}

// send does not wait: an apiserver's batches go out side by side.
func (s *retryingSender) send(t *testing.T, seed uint64, batch int) {
	const attempts, resends, haste = 5, 10, 20
	s.sending.Go(func() {
		dice, body, backoff := rand.New(rand.NewPCG(seed, uint64(batch))), s.traffic.batch(batch), 10*time.Second
		for range attempts {
			for range 1 + resends {
				answer := s.hooks.of(batch).postTo(s.addrs[dice.IntN(len(s.addrs))], s.hooks.of(batch).token, body)
				if answer.status == http.StatusOK {
					return
				}
				s.resent.Add(1)
				if answer.status != 0 && answer.status != http.StatusServiceUnavailable && answer.status != http.StatusRequestTimeout {
					t.Errorf("a good batch got %d: %s", answer.status, answer.body)
				}
				seconds, err := strconv.Atoi(answer.retryAfter)
				if err != nil {
					break
				}
				time.Sleep(time.Duration(seconds) * time.Second / haste)
			}
			time.Sleep(backoff / haste)
			backoff = backoff * 3 / 2
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.dropped = append(s.dropped, batch)
	})
}
