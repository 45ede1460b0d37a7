package inventory

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

// The end-to-end tests read a real apiserver. This one stages what that cannot: many pages, and failures among them.
func TestCountsAreWholeForEachResourceThatTheyMention(t *testing.T) {
	stored := func(name string, namespaced bool) string {
		return fmt.Sprintf(`{"name": %q, "namespaced": %t, "verbs": ["list", "watch"]}`, name, namespaced)
	}
	const inWeb, inDB = `{"metadata": {"namespace": "web"}}`, `{"metadata": {"namespace": "db"}}`
	answers := map[string]string{
		"/apis": `{"groups": [{"name": "apps", "preferredVersion": {"version": "v1"}}, {"name": "down.example.org", "preferredVersion": {"version": "v1"}}]}`,
		"/api/v1": `{"resources": [` + strings.Join([]string{
			stored("pods", true), stored("nodes", false), stored("secrets", true), stored("services", true), stored("events", true),
			`{"name": "componentstatuses", "verbs": ["list"]}`,
		}, ",") + "]}",
		"/apis/apps/v1":                         `{"resources": [` + stored("deployments", true) + "]}",
		"/api/v1/pods?limit=500":                `{"metadata": {"continue": "a+b"}, "items": [` + inWeb + "," + inDB + "]}",
		"/api/v1/pods?continue=a%2Bb&limit=500": `{"items": [` + inWeb + "]}",
		"/api/v1/nodes?limit=1":                 `{"metadata": {"continue": "x", "remainingItemCount": 4999}, "items": [{}]}`,
		"/api/v1/services?limit=500":            `{"items": []}`,
		"/apis/apps/v1/deployments?limit=500":   `{"metadata": {"continue": "expired"}, "items": [` + inWeb + "]}",
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery != "" && !strings.Contains(r.Header.Get("Accept"), "as=PartialObjectMetadataList") {
			t.Errorf("%s asked for whole objects", r.URL)
		}
		if answer, known := answers[r.URL.String()]; known {
			if r.URL.RawQuery != "" {
				answer = `{"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadataList", ` + answer[1:]
			}
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, answer)
		} else if r.URL.Path == "/api/v1/secrets" {
			w.WriteHeader(http.StatusForbidden)
		} else {
			w.WriteHeader(http.StatusGone)
		}
	}))
	defer server.Close()
	reader, err := NewReader(model.Cluster{Kubeconfig: testbed.WriteFile(t, filepath.Join(t.TempDir(), "kubeconfig"),
		fmt.Sprintf("current-context: c\ncontexts: [{name: c, context: {cluster: c}}]\nclusters: [{name: c, cluster: {server: %q}}]", server.URL))})
	if err != nil {
		t.Fatal(err)
	}

	var warned []string
	counts, err := reader.Counts(t.Context(), func(warning model.Reject) { warned = append(warned, warning.Place) })
	want := []model.ObjectCount{
		{Resource: "pods", Namespace: "db", Objects: 1}, {Resource: "pods", Namespace: "web", Objects: 2},
		{Resource: "nodes", Objects: 5000}, {Resource: "services"},
	}
	if diff := cmp.Diff(want, counts) + cmp.Diff([]string{"/apis/down.example.org/v1", "deployments.apps"}, warned); diff != "" || err != nil {
		t.Errorf("error %v, (-want +got):\n%s", err, diff)
	}
}
