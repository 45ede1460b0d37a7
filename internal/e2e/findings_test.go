package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/kubetoll/kubetoll/internal/recordings"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

func TestAnAPIServerPutsANoisyCallerInItsFlowSchema(t *testing.T) {
	cli := testbed.Kubetoll(t)
	cli.Run("import", recordings.Path("operators", "audit.log.gz"), cli.File("markup.log", markupLog()))
	if text := cli.Run("findings", "--bill", "1000", "--kind", "error-loop", "--namespace", "clinic"); !strings.Contains(text, "1 finding,") ||
		!strings.Contains(text, "404 Not Found for get secrets clinic/bridge-tls") || !strings.Contains(text, "USD a month") {
		t.Errorf("findings prints:\n%s", text)
	}
	cluster := testbed.ControlPlane(t, testbed.ControlPlaneOptions{})
	cluster.Apply(t, cli.Run("findings", "--format", "flowcontrol")+cli.Run("findings", "--format", "flowcontrol", "--month", "2024-03"))

	wallboard := cluster.Client(cluster.ServiceAccount(t, "portal", "wallboard", "cluster-admin"))
	schemaOf := func(path string) string {
		response, err := wallboard.Open(t.Context(), http.MethodGet, path, "")
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		return response.Header.Get("X-Kubernetes-PF-FlowSchema-UID")
	}
	schemas := testbed.Output(t, cluster.Kubectl(t, "get", "flowschemas", "-l", "app.kubernetes.io/managed-by=kubetoll",
		"-o", `jsonpath={range .items[*]}{.metadata.uid} {.metadata.name}{"\n"}{end}`))
	testbed.Eventually(t, "the schema to match the poller's lists", func() error {
		if uid := schemaOf("/api/v1/pods"); !strings.Contains(schemas, uid+" kubetoll-portal-wallboard-") || uid == "" {
			return fmt.Errorf("they fall under %q, and ours are:\n%s", uid, schemas)
		}
		return nil
	})
	if uid := schemaOf("/api/v1/namespaces/portal/configmaps"); strings.Contains(schemas, uid) {
		t.Errorf("the poller's other calls are throttled too, by %q", uid)
	}
}
