package auditsetup_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apiserver/pkg/apis/audit"
	"k8s.io/apiserver/pkg/audit/policy"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/kubetoll/kubetoll/internal/ground/auditsetup"
)

func TestTheAPIServerLogsEveryRequestAndNoBody(t *testing.T) {
	loaded, err := policy.LoadPolicyFromBytes([]byte(auditsetup.Policy))
	if err != nil {
		t.Fatal(err)
	}
	evaluator := policy.NewPolicyRuleEvaluator(loaded)
	for _, request := range []authorizer.AttributesRecord{
		{User: &user.DefaultInfo{Name: "alice"}, Verb: "create", Resource: "secrets", Namespace: "web", ResourceRequest: true},
		{User: &user.DefaultInfo{Name: "system:kube-proxy"}, Verb: "watch", Resource: "endpoints", ResourceRequest: true},
		{Verb: "get", Path: "/healthz"},
	} {
		got := evaluator.EvaluatePolicyRule(request)
		if got.Level != audit.LevelMetadata || !slices.Equal(got.OmitStages, []audit.Stage{audit.StageRequestReceived}) {
			t.Errorf("%+v is logged as %+v", request, got)
		}
	}
}

func TestHidden(t *testing.T) {
	const start = "apiVersion: audit.k8s.io/v1\nkind: Policy\n"
	for file, want := range map[string][]string{
		auditsetup.Policy: nil,
		start + `rules:
- {level: None, users: [system:kube-proxy], verbs: [watch], resources: [{group: "", resources: [endpoints, services]}]}
- {level: None, userGroups: [system:nodes], namespaces: [""], resources: [{group: apps}]}
- {level: None, nonResourceURLs: ["/healthz*"]}
- {level: RequestResponse, verbs: [create], omitStages: [ResponseStarted]}`: {
			"Rule 1 leaves out requests to watch on endpoints, services by system:kube-proxy.",
			"Rule 2 leaves out requests on all of API group apps in (cluster scope) by members of system:nodes.",
			"Rule 3 leaves out requests for /healthz*.",
			"No rule catches all requests, so those that match none are not logged.",
		},
		start + "omitStages: [ResponseStarted]\nrules: [{level: Metadata}, {level: None}]": {
			"Rule 1 omits ResponseStarted, and so 401s and watches that never end cleanly, for all requests that reach it.",
		},
		start + "rules: [{level: Request, verbs: [get], omitStages: [ResponseComplete]}, {level: None}]": {
			"Rule 1 omits ResponseComplete, and so all but the start of long requests, for requests to get.",
			"Rule 2 leaves out all requests that reach it.",
		},
	} {
		loaded, err := auditsetup.LoadAuditPolicy([]byte(file))
		if err != nil {
			t.Fatal(err)
		}
		if difference := cmp.Diff(want, loaded.Hidden()); difference != "" || loaded.Ignored != "" {
			t.Errorf("%s\n%s", loaded.Ignored, difference)
		}
	}
	misspelt, err := auditsetup.LoadAuditPolicy([]byte(start + "rules: [{level: None, user: [ann]}, {level: Metadata}]"))
	if err != nil || !strings.Contains(misspelt.Ignored, "rules[0].user") || !slices.Equal(misspelt.Hidden(), []string{"Rule 1 leaves out all requests that reach it."}) {
		t.Errorf("a misspelt key gives %+v, %v", misspelt, err)
	}
	for _, file := range []string{"", "[", "kind: Pod", start, start + "rules: [{level: Everything}]", start + "rules: [{verbs: [get]}]",
		start + "rules: [{level: None, nonResourceURLs: [healthz]}]", start + "omitStages: [Received]\nrules: [{level: None}]",
	} {
		_, theirs := policy.LoadPolicyFromBytes([]byte(file))
		if _, ours := auditsetup.LoadAuditPolicy([]byte(file)); ours == nil || theirs == nil {
			t.Errorf("both should refuse %q: %v; %v", file, ours, theirs)
		}
	}
}

func TestReceiverURL(t *testing.T) {
	for _, bad := range []string{"", "host:8443", "http://host:8443", "https://host/audit/prod", "https://u:p@host", "https://0.0.0.0:8443", "https://:8443"} {
		if _, err := auditsetup.ParseReceiverURL(bad); err == nil {
			t.Errorf("%q was taken", bad)
		}
	}
	receiver, err := auditsetup.ParseReceiverURL("https://[fd00::1]:8443/")
	if err != nil {
		t.Fatal(err)
	}
	if got := string(auditsetup.Webhook{Receiver: receiver, Cluster: "prod"}.Kubeconfig()); !strings.Contains(got, "server: https://[fd00::1]:8443/audit/prod\n") {
		t.Error(got)
	}
}
