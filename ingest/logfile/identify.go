package logfile

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// identifyBytes is how much of a file's start is kept, to say what it is if it is no audit log.
const identifyBytes = 4 << 10

const (
	rancherLog = "Rancher's own API audit log; import that of the cluster's kube-apiserver"
	ownLog     = "'s own audit log; import that of the kube-apiserver"
)

// isRancherRecord tells a log that shares auditID and requestURI with Kubernetes'.
func isRancherRecord(r record) bool {
	return r.has("auditID") && (r.has("method") && !r.has("verb") || hasPrefix(r.get("requestURI"), `"/v3`) && recordOf(r.get("user")).has("name"))
}

// identify says what a text without audit events looks like, and what to do instead, or returns "".
func identify(head []byte) string {
	for _, kind := range otherKinds() {
		if !slices.ContainsFunc(kind.signs, func(sign *regexp.Regexp) bool { return !sign.Match(head) }) {
			return kind.name
		}
	}
	return ""
}

// otherKind is a file whose start shows all of some signs.
type otherKind struct {
	name  string
	signs []*regexp.Regexp
}

var otherKinds = sync.OnceValue(func() (kinds []otherKind) {
	for _, kind := range []struct{ name, signs string }{
		{"audit events in YAML, which is not read; convert them with `yq -o=json`", `(?m)^[\s-]*auditID: `},
		{"Cloud Logging entries in YAML, which is not read; give gcloud --format=json", `(?m)^[\s-]*protoPayload:\s`},
		{"CloudWatch events in YAML, which is not read; give aws --output json", `(?m)^[\s-]*logStreamName: `},
		{"an audit policy, which says what to log; import the log itself", `audit\.k8s\.io/ && \bkind"?: *"?Policy`},
		{"Kubernetes Events, which say what happened to objects and not who asked; import the audit log", `involvedObject|LAST SEEN +TYPE`},
		{"Kubernetes objects in YAML, which is not read; give kubectl -o json", `(?m)^[\s-]*apiVersion: `},
		{"kubectl's JSON below a comment, a warning or a Markdown fence; remove all but the JSON", `^[^{\[]*[^{\[\s][^{\[]*\n\{\s*"(apiVersion|kind|items)"`},
		{"a table of kubectl get; give it -o json", `^(NAMESPACE +)?NAME {2,}[A-Z]`},
		{"Prometheus metrics; give them with --metrics", `(?m)^# (HELP|TYPE) `},
		{"traces; give them with --traces", `"resource_?[sS]pans"`},
		{"a web page, as a download gives after a sign-in has ended", `(?i)^\s*<(!doctype html|html)`},
		{"AWS CloudTrail, which logs calls to AWS; EKS writes its audit log to CloudWatch", `eventSource && eventName`},
		{"Azure's activity log, which logs calls to Azure; collect the category kube-audit", `(?i)operationName && (?i)correlationId`},
		{"Vault" + ownLog, `"auth" && client_token|mount_type`},
		{"Teleport" + ownLog, `"ei": && "event":`},
		{"GitHub" + ownLog, `_document_id && actor`},
		{"Okta" + ownLog, `eventType && displayMessage`},
		{"Falco's alerts, which hold only some requests; import the audit log that it reads", `"rule": && "priority":`},
		{"an export of audit events without auditID, which counts each once; add that field, or the whole event", `(?i)(\b|_)verb\b && (?i)user.?name|request.?URI|object.?Ref`},
		{"an export of GKE's entries without protoPayload.methodName; export whole entries", `principal_?[eE]mail|io\.k8s\.\w+\.v1`},
	} {
		var signs []*regexp.Regexp
		for sign := range strings.SplitSeq(kind.signs, " && ") {
			signs = append(signs, regexp.MustCompile(sign))
		}
		kinds = append(kinds, otherKind{kind.name, signs})
	}
	return kinds
})

// describeFields lets the user see which log a file of JSON records is, if it is none that is known.
func describeFields(head []byte) string {
	const most = 6
	head = bytes.TrimLeft(head, byteOrderMark+"[ \t\r\n")
	if first, _, _ := bytes.Cut(head, []byte("\n")); bytes.ContainsAny(first, ",;\t|") && headerLine.Match(first) {
		return ": a table needs a column of whole events, or columns for auditID, stage, verb and the rest"
	} else if !hasPrefix(head, "{") {
		return ""
	}
	fields, _, _ := scanRecord(head, nil)
	var names []string
	for _, f := range fields[:min(len(fields), most)] {
		names = append(names, fmt.Sprintf("%.30q", f.key))
	}
	if len(names) == 0 {
		return ""
	}
	return ": its first record starts with " + strings.Join(names, ", ") + ", and an event has auditID, stage and verb"
}
