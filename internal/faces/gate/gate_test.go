package gate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	admission "k8s.io/api/admission/v1"

	"github.com/kubetoll/kubetoll/internal/model"
)

func post(options Options, body string) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	NewHandler(options).ServeHTTP(answer, httptest.NewRequest(http.MethodPost, Path, strings.NewReader(body)))
	return answer
}

func TestOnlyNewWorkloadsOfTenantsAreHeldBack(t *testing.T) {
	for name, c := range map[string]struct {
		operation, group, resource, subresource, namespace, user, owners string
		open, warnMode                                                   bool
		want                                                             Decision
	}{
		"a pod":                  {want: Denied},
		"a deployment":           {group: "apps", resource: "deployments", want: Denied},
		"an operator's job":      {group: "batch", resource: "jobs", owners: `{"controller": true}`, want: Denied},
		"in warn mode":           {warnMode: true, want: Warned},
		"while open":             {open: true, want: Allowed},
		"a delete":               {operation: "DELETE", want: Allowed},
		"an update":              {operation: "UPDATE", want: Allowed},
		"an eviction":            {subresource: "eviction", want: Allowed},
		"a config map":           {resource: "configmaps", want: Allowed},
		"a system namespace":     {namespace: "kube-system", want: Allowed},
		"its own namespace":      {namespace: "kubetoll", want: Allowed},
		"an exempt namespace":    {namespace: "infra-dns", want: Allowed},
		"a controller's request": {user: "system:serviceaccount:kube-system:cronjob-controller", group: "batch", resource: "jobs", want: Allowed},
		"an operator's pod":      {owners: `{"controller": true}`, want: Allowed},
	} {
		settings := model.GateSettings{Mode: model.GateDenies, ExemptNamespaces: []string{"infra-*"}}
		if c.warnMode {
			settings.Mode = ""
		}
		var observed Decision
		answer := post(Options{
			State:    func() model.GateState { return model.GateState{Closed: !c.open, Reasons: []string{"it is slow"}} },
			Settings: func() model.GateSettings { return settings }, Namespace: "kubetoll", Observe: func(d Decision) { observed = d },
		}, fmt.Sprintf(`{"request": {"uid": "7", "operation": %q, "resource": {"group": %q, "resource": %q}, "subResource": %q,
			"namespace": %q, "userInfo": {"username": %q}, "object": {"metadata": {"ownerReferences": [%s]}}}}`,
			cmp.Or(c.operation, "CREATE"), c.group, cmp.Or(c.resource, "pods"), c.subresource, cmp.Or(c.namespace, "web"), cmp.Or(c.user, "alice"), c.owners))
		var review admission.AdmissionReview
		if err := json.Unmarshal(answer.Body.Bytes(), &review); err != nil {
			t.Fatal(err)
		}
		got := review.Response
		if observed != c.want || got.UID != "7" || got.Allowed == (c.want == Denied) || len(got.Warnings) > 0 != (c.want == Warned) ||
			strings.Contains(answer.Body.String(), "it is slow") == (c.want == Allowed) {
			t.Errorf("%s was %s, want %s: %s", name, observed, c.want, answer.Body)
		}
	}
}

func TestWhatIsNoReviewIsRefused(t *testing.T) {
	for _, body := range []string{"", "{}", "[", `{"request": {"uid": "` + strings.Repeat("a", maxReviewBytes) + `"}}`} {
		if answer := post(Options{}, body); answer.Code != http.StatusBadRequest {
			t.Errorf("%.20q got %d", body, answer.Code)
		}
	}
}
