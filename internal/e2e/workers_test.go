package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

func testWorkersDivideClusters(t *testing.T, broker *testbed.Broker) {
	const clusters = 12
	cli, addr := onTopic(t, broker, "divided"), testbed.FreeAddr(t)
	var hooks []*auditHook
	for i := range clusters {
		hooks = append(hooks, newAuditHook(t, cli, fmt.Sprint("c", i), addr))
	}
	startListening(t, cli, "receive", addr)
	var workers []*testbed.Process
	for range 3 {
		workers = append(workers, cli.Start("work", "--status-listen", "127.0.0.1:0", "--log-level", "debug"))
	}
	for _, worker := range workers {
		worker.WaitForOutput(t, "workers=3")
	}
	billed := map[string]float64{}
	postAndAwait := func(user string) {
		for _, hook := range hooks {
			hook.post(auditBatch(user, 1)).must(t, http.StatusOK)
		}
		billed[user] = clusters
		awaitBilled(t, cli, billed)
	}
	postAndAwait("before")

	computed := func(worker *testbed.Process) []string {
		return slices.Compact(slices.Sorted(slices.Values(regexp.MustCompile(`recomputed usage"? cluster=c\d+`).FindAllString(worker.Output(), -1))))
	}
	testbed.Eventually(t, "each cluster in one worker's log", func() error {
		if all := slices.Concat(computed(workers[0]), computed(workers[1]), computed(workers[2])); len(all) != clusters {
			return fmt.Errorf("the logs have:\n%s", strings.Join(all, "\n"))
		}
		return nil
	})

	slices.MaxFunc(workers, func(a, b *testbed.Process) int { return len(computed(a)) - len(computed(b)) }).Kill()
	killed := time.Now()
	postAndAwait("after")
	t.Logf("the dead worker's clusters were up to date again after %.0f s", time.Since(killed).Seconds())
}
