package logfile

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

func gkeLogEntry(method, resourceName, status, operation string) string {
	return `{"insertId":"insert","labels":{"k8s.io/deprecated":"false"},"operation":` + operation + `,"protoPayload":{` +
		`"authenticationInfo":{"principalEmail":"ana@example.com"},"methodName":"` + method + `",` +
		`"requestMetadata":{"callerSuppliedUserAgent":"kubectl/v1.34"},"resourceName":"` + resourceName + `","serviceName":"k8s.io","status":` + status + `},` +
		`"resource":{"labels":{"cluster_name":"prod"}},"timestamp":"2026-01-05T10:00:00.123456Z"}`
}

var gkeExec = gkeLogEntry("io.k8s.core.v1.pods.exec.create", "core/v1/namespaces/web/pods/shop/exec/shop", `{"code":2}`, `{"id":"op","first":true}`)

func TestGKEEntriesBecomeRequests(t *testing.T) {
	const whole = `{"id":"op","first":true,"last":true}`
	for entry, want := range map[string]string{
		gkeExec: "op create pods/exec web/shop 101 started named",
		strings.Replace(gkeExec, "first", "last", 1):                                                                           "op create pods/exec web/shop 500 weak named",
		gkeLogEntry("io.k8s.apps.v1.deployments.create", "apps/v1/namespaces/web/deployments/shop", "{}", whole):               "op create deployments.apps web/shop 201",
		gkeLogEntry("io.k8s.core.v1.pods.list", "core/v1/pods", `{"code":7}`, "null"):                                          "insert list pods / 403",
		gkeLogEntry("io.k8s.core.v1.pods.watch", "core/v1/namespaces/web/pods", "null", whole):                                 "op watch pods web/ 200",
		gkeLogEntry("io.k8s.core.v1.namespaces.get", "core/v1/namespaces/web", `{"code":5}`, whole):                            "op get namespaces web/web 404 named",
		gkeLogEntry("io.k8s.core.v1.namespaces.delete", "core/v1/namespaces/web/namespaces/web", "{}", whole):                  "op delete namespaces web/web 200 named",
		gkeLogEntry("io.k8s.core.v1.namespaces.finalize.update", "core/v1/namespaces/web/finalize", "{}", whole):               "op update namespaces/finalize web/web 200 named",
		gkeLogEntry("io.k8s.core.v1.nodes.status.patch", "core/v1/nodes/n1/status", `{"code":10}`, whole):                      "op patch nodes/status /n1 409 named",
		gkeLogEntry("io.k8s.get", "apis/apps/v1", "{}", whole):                                                                 "op get /apis/apps/v1 / 200",
		gkeLogEntry("com.coreos.monitoring.v1.probes.update", "monitoring.coreos.com/v1/namespaces/web/probes/p", "{}", whole): "op update probes.monitoring.coreos.com web/p 200 named",
	} {
		batch, summary, err := parse(t, indented(`[{"protoPayload":{"serviceName":"container.googleapis.com"}},`+entry+`]`))
		if err != nil || len(batch.Requests) != 1 || summary.Unrelated != 1 {
			t.Fatalf("%s: the summary %+v, the rejects %v and the error %v", want, summary, batch.Rejects, err)
		}
		r := batch.Requests[0]
		got := fmt.Sprintf("%v %s %s%s %s/%s %d", r.ID, r.Call.Verb, r.Call.ResourceName(), r.Call.Path, r.Namespace, r.Name, r.Code) +
			map[bool]string{true: " started"}[r.Stage == model.ResponseStarted] + map[bool]string{true: " weak"}[r.Weak()] +
			map[bool]string{true: " named"}[r.Call.Traits == model.NamedInPath]
		if got != want || r.Caller.User != "ana@example.com" || r.Caller.UserAgent != "kubectl/v1.34" || r.Received != 1767607200_123456 || r.Call.Traits&^model.NamedInPath != 0 {
			t.Errorf("got %s from %+v at %d, want %s", got, *r.Caller, r.Received, want)
		}
	}
}

func TestGKEEntriesFromATable(t *testing.T) {
	batch, _, err := parse(t, "insertId,operation.first,operation.id,protoPayload.authenticationInfo.principalEmail,protoPayload.methodName,"+
		"protoPayload.requestMetadata.callerSuppliedUserAgent,protoPayload.resourceName,protoPayload.serviceName,protoPayload.status.code,timestamp\n"+
		"insert,TRUE,op,ana@example.com,io.k8s.core.v1.pods.exec.create,kubectl/v1.34,core/v1/namespaces/web/pods/shop/exec/shop,k8s.io,2,2026-01-05T10:00:00.123456Z\n")
	want, _, _ := parse(t, gkeExec)
	if err != nil {
		t.Fatal(err)
	}
	mustMatch(t, describe(batch.Requests), describe(want.Requests))
}

func TestOnlyPossibleSecondLoggingsAreWeak(t *testing.T) {
	pod := event(0, 0)
	route := strings.Replace(pod, `"apiVersion":"v1"`, `"apiGroup":"route.openshift.io","apiVersion":"v1"`, 1)
	for _, c := range []struct {
		path, line string
		weak       bool
	}{
		{"audit_logs/openshift-apiserver/node-audit.log", pod, true},
		{"audit_logs/oauth-apiserver/node-audit.log", pod, true},
		{"audit_logs/kube-apiserver/node-audit.log", route, false},
		{"openshift-apiserver", pod, false},
		{"audit.log", route, true},
		{"audit.log", strings.Replace(route, "route.openshift", "config.openshift", 1), false},
		{"audit.log", strings.Replace(route, "route.openshift.io", "apps", 1), false},
		{"audit.log", strings.Replace(route, "00000000-", "mine-", 1), false},
		{"audit.log", `{"kind":"EventList","items":[` + route + `]}`, false},
	} {
		if batch, _, err := parse(t, tarred(c.path, c.line)); err != nil || batch.Requests[0].Weak() != c.weak {
			t.Errorf("%s with %s: %v", c.path, c.line, err)
		}
	}
}

func TestWrittenTimes(t *testing.T) {
	for text, want := range map[string]string{
		"2026-01-05T10:00:00.1234567Z":     "2026-01-05T10:00:00.1234567Z",
		"2026-01-05 10:00:00.123":          "2026-01-05T10:00:00.123Z",
		"2026/01/05 10:00":                 "2026-01-05T10:00:00Z",
		"2026-01-05 10:00:00 -0330":        "2026-01-05T13:30:00Z",
		"1/5/2026, 12:00:00.123 AM":        "2026-01-05T00:00:00.123Z",
		"1/5/2026, 12:00:00.123\u202fPM":   "2026-01-05T12:00:00.123Z",
		"25/01/2026, 10:00:00.123 pm":      "2026-01-25T22:00:00.123Z",
		"01/25/2026 10:00:00":              "2026-01-25T10:00:00Z",
		"5.1.2026, 10:00:00,123":           "2026-01-05T10:00:00.123Z",
		"05/01/2026, 10:00:00.123":         errAmbiguousDate.Error(),
		"05/01/2026, 10:00:00.123 am":      errAmbiguousDate.Error(),
		"31.2.2026, 10:00:00":              errNoTime.Error(),
		"25/01/26 10:00:00":                errNoTime.Error(),
		"2026-01-05 10:00:00 Europe/Paris": errZoneName.Error(),
		"2026-01-05 10:00:00.123456 UTC":   "2026-01-05T10:00:00.123456Z",
		"2026-01-05 11:00:00 +0100 CET":    "2026-01-05T10:00:00Z",
		"2026-01-05 10:00:00+00":           "2026-01-05T10:00:00Z",
		"Jan 5, 2026 @ 10:00:00.123":       "2026-01-05T10:00:00.123Z",
		"January 5th 2026, 10:00:00.123":   "2026-01-05T10:00:00.123Z",
		"Mon, 05 Jan 2026 10:00:00 GMT":    "2026-01-05T10:00:00Z",
		"05-JAN-2026 10:00":                "2026-01-05T10:00:00Z",
		"1767607200":                       "2026-01-05T10:00:00Z",
		"1767607200,5":                     "2026-01-05T10:00:00.5Z",
		"1,767,607,200,123":                "2026-01-05T10:00:00.123Z",
		"1.767607200123456E9":              "2026-01-05T10:00:00.123456Z",
		"1767607200123456000":              "2026-01-05T10:00:00.123456Z",
		"46027.50000":                      "2026-01-05T12:00:00Z",
		"46027.4166666667":                 "2026-01-05T10:00:00Z",
		"46027":                            errRounded.Error(),
		"1.76761E+12":                      errRounded.Error(),
		"00:01.1":                          errNoTime.Error(),
	} {
		parsed, err := parseTime(text)
		got := parsed.UTC().Format(time.RFC3339Nano)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%q gives %q, not %q", text, got, want)
		}
	}
}

func TestAKSAuditRowsThatCannotBeTrusted(t *testing.T) {
	const header, row = "AuditId,Stage,Verb,RequestUri,User,RequestReceivedTime", `1,ResponseComplete,get,/healthz,"{""username"":""ana""}",`
	for input, want := range map[string]string{
		header + " [UTC]\n" + row + "05/01/2026 10:00:00":                 "day first or month first",
		header + " [Local Time]\n" + row + "2026-01-05 10:00:00":          "unknown time zone",
		header + "\n1,ResponseComplete,get,/healthz,,2026-01-05 10:00:00": "user.username is missing",
	} {
		if batch, _, _ := parse(t, input); len(batch.Rejects) != 1 || !strings.Contains(batch.Rejects[0].Reason, want) || batch.Rejects[0].Place != "log:2" {
			t.Errorf("the rejects are %v, and should speak of %q", batch.Rejects, want)
		}
	}
}
