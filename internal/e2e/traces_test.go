package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

// Before 1.34 a request's server span has its size, and only spans below it have the audit ID.
func TestTracesOfKubernetes131MeasureEachResponse(t *testing.T) {
	t.Parallel()
	cli, addr, otlp := onServer(testbed.Kubetoll(t), testbed.ClickHouse(t)), testbed.FreeAddr(t), testbed.FreeAddr(t)
	hook := newAuditHook(t, cli, "prod", addr, "--tracing-endpoint", otlp)
	serve := startListening(t, cli, "serve", addr, "--otlp", otlp)
	serve.WaitForPort(t, otlp)
	export, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, "https://"+otlp+"/v1/traces", strings.NewReader(
		`{"resourceSpans": [{"scopeSpans": [{"spans": [{"kind": 2, "name": "another program's"}]}]}]}`))
	export.Header = http.Header{"Authorization": {"Bearer " + hook.token}, "Content-Type": {"application/json"}}
	answerOf(hook.client.Do(export)).must(t, http.StatusOK)
	serve.WaitForOutput(t, "the trace exports measure nothing")

	environment, err := os.ReadFile(filepath.Join(hook.dir, "tracing.env"))
	if err != nil {
		t.Fatal(err)
	}
	cluster := testbed.ControlPlane(t, testbed.ControlPlaneOptions{
		Version: "1.31.4", AuditPolicy: hook.policy(), AuditWebhook: hook.kubeconfig(), Users: []string{"traced,system:masters"},
		Flags: []string{"--tracing-config-file=" + filepath.Join(hook.dir, "tracing.yaml")},
		// Small exports part most requests' spans.
		Env: append(strings.Split(strings.TrimSpace(string(environment)), "\n"),
			"OTEL_BSP_SCHEDULE_DELAY=100", "OTEL_BSP_MAX_EXPORT_BATCH_SIZE=7", "OTEL_BSP_MAX_QUEUE_SIZE=100000"),
	})
	proxy := cluster.CountingProxy(t)
	client := cluster.ClientAt(proxy.URL, cluster.Token(t, "traced"))
	client.Header.Set("Accept-Encoding", "gzip")

	const maps = "/api/v1/namespaces/default/configmaps"
	var answers []testbed.Answer
	for i := range 4 {
		object := fmt.Sprintf("%s/c%d", maps, i)
		answers = append(answers,
			client.Try(http.MethodGet, object, ""),
			client.Do(t, http.MethodPost, maps, fmt.Sprintf(`{"metadata": {"name": "c%d"}, "data": {"text": %q}}`, i, strings.Repeat("x", 30_000*i))),
			client.Do(t, http.MethodPatch, object, `{"data": {"more": "text"}}`),
			client.Do(t, http.MethodGet, object, ""),
			// The last list is large enough to be compressed.
			client.Do(t, http.MethodGet, maps, ""))
	}
	answers = append(answers, client.Do(t, http.MethodDelete, maps+"/c0", ""))
	serve.WaitUntil(t, "every response to be measured", func() error {
		var bytes int64
		for _, answer := range answers {
			bytes += proxy.Bytes()[answer.AuditID]
		}
		got := cli.Run("sql", "--format", "tsv",
			"SELECT toInt64(sum(requests)), sum(response_bytes) FROM usage_hourly WHERE user = 'traced' AND evidence = 'measured'")
		if want := fmt.Sprintf("%d\t%d\n", len(answers), bytes); got != want {
			time.Sleep(300 * time.Millisecond)
			return fmt.Errorf("requests and bytes are %q, want %q", got, want)
		}
		return nil
	})
}
