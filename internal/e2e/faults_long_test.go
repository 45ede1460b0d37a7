//go:build long

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

func TestFaultsLong(t *testing.T) {
	runFaults(t, faultPlan{faults: 200, rounds: 5, requests: 1_000_000, batchSize: 400, longest: 2 * time.Second})
}

// An apiserver gives a batch up after about a minute and a half.
func TestAPIServerOutlastsKafkaOutage(t *testing.T) {
	broker := testbed.Kafka(t)
	path := startLivePath(t, broker, "outage")
	client := path.cluster.Client(path.cluster.ServiceAccount(t, "shop", "poller", "cluster-admin"))
	poll := func(duration time.Duration) {
		for end := time.Now().Add(duration); time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
			client.Do(t, http.MethodGet, "/api/v1/namespaces/shop/configmaps", "")
		}
	}
	poll(10 * time.Second)
	broker.Kill()
	poll(5 * time.Minute)
	spooled := metricSum(path.hook.get("/metrics").body, "kubetoll_spool_bytes")
	broker.Start(t)
	poll(10 * time.Second)

	requests := path.requireSameAsLog(t)
	lost := metricSum(path.cluster.APIServers[0].Metrics(t), "apiserver_audit_error_total")
	if spooled == 0 || lost > 0 {
		t.Errorf("%v bytes were spooled, and the apiserver lost %v events", spooled, lost)
	}
	t.Logf("all %d requests in the apiserver's log were stored; %.0f bytes had waited in the spool", requests, spooled)
}

func TestReceiverMemoryUnderLargePosts(t *testing.T) {
	for _, load := range []struct {
		name                        string
		senders, events, eventBytes int
	}{
		{"400 events of 100 KB", 20, 400, 100_000},
		{"one event of 60 MB", 20, 1, 60_000_000},
		{"70 events of 100 KB", 100, 70, 100_000},
	} {
		t.Run(load.name, func(t *testing.T) {
			cli, addr := testbed.Kubetoll(t), testbed.FreeAddr(t)
			hook, serve := newAuditHook(t, cli, "prod", addr), startListening(t, cli, "serve", addr)
			padding := `,"responseObject":{"data":"` + strings.Repeat("x", load.eventBytes) + `"}`
			want := map[string]float64{}
			var senders sync.WaitGroup
			for sender := range load.senders {
				user, events := fmt.Sprint("sender-", sender), make([]string, load.events)
				for i := range events {
					events[i] = auditEvent(user, i, padding)
				}
				body := auditList(events...)
				want[user] = float64(load.events)
				senders.Go(func() {
					answer := hook.post(body)
					for answer.status == http.StatusServiceUnavailable {
						answer = hook.post(body)
					}
					if err := answer.is(http.StatusOK); err != nil {
						t.Error(err)
					}
				})
			}
			senders.Wait()
			awaitBilled(t, cli, want)
			status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", serve.PID()))
			if err != nil {
				t.Fatal(err)
			}
			kilobytes, _ := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
			t.Logf("%d senders: peak resident memory %d MB", load.senders, kilobytes*1024/1e6)
			if kilobytes*1024 > 512e6 {
				t.Error("that is over 512 MB")
			}
		})
	}
}
