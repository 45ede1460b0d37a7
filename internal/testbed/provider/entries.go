package provider

import (
	"fmt"
	"strings"
	"time"
)

// AuditStream is one of an EKS cluster's audit streams.
const AuditStream = "kube-apiserver-audit-0a1b"

// Event is an apiserver's audit event of the request with a number.
func Event(n int, at time.Time) string {
	return fmt.Sprintf(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","auditID":"id-%d","stage":"ResponseComplete","requestURI":"/version","verb":"get",`+
		`"user":{"username":"alice"},"responseStatus":{"code":200},"requestReceivedTimestamp":%q}`, n, at.UTC().Format("2006-01-02T15:04:05.000000Z"))
}

// GKEEntry makes Cloud Logging's entries for a project's cluster.
func GKEEntry(project, cluster string) func(int, time.Time) string {
	return func(n int, at time.Time) string {
		return fmt.Sprintf(`{"protoPayload":{"serviceName":"k8s.io","methodName":"io.k8s.core.v1.nodes.get","resourceName":"core/v1/nodes/a",`+
			`"authenticationInfo":{"principalEmail":"alice"}},"insertId":"id-%d","timestamp":%q,`+
			`"resource":{"labels":{"project_id":%q,"location":"europe-west1","cluster_name":%q}}}`, n, at.UTC().Format(time.RFC3339Nano), project, cluster)
	}
}

// AKSEntry makes Azure's diagnostics records for a cluster.
func AKSEntry(cluster string) func(int, time.Time) string {
	return func(n int, at time.Time) string {
		return fmt.Sprintf(`{"category":"kube-audit","resourceId":"/SUBSCRIPTIONS/AB12/RESOURCEGROUPS/RG/PROVIDERS/MICROSOFT.CONTAINERSERVICE/MANAGEDCLUSTERS/%s",`+
			`"properties":{"log":%q}}`, strings.ToUpper(cluster), Event(n, at))
	}
}

// Lines are the entries of the requests with the numbers from first up to end.
func Lines(entry func(int, time.Time) string, first, end int, at time.Time) (lines []byte) {
	for n := first; n < end; n++ {
		lines = append(append(lines, entry(n, at)...), '\n')
	}
	return lines
}
