package dumps

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	web    = `{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"web","labels":{"team":"café"}}}`
	search = `{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"search"}}`
)

func secret(namespace, name string) string {
	return fmt.Sprintf(`{"apiVersion":"v1","data":{"key":"aHVudGVyMg=="},"kind":"Secret","metadata":{"name":%q,"namespace":%q}}`, name, namespace)
}

func list(items ...string) string {
	return `{"apiVersion":"v1","items":[` + strings.Join(items, ",") + `],"kind":"List","metadata":{"resourceVersion":""}}`
}

func inventoryOf(t *testing.T, files ...string) model.Inventory {
	t.Helper()
	var dump Dump
	for _, file := range files {
		if isDump, _ := Recognize([]byte(file)); !isDump {
			t.Errorf("not recognized: %.80q", file)
		}
		if err := dump.Read(strings.NewReader(file)); err != nil {
			t.Fatal(err)
		}
	}
	return dump.Inventory()
}

func TestEveryWayOfSavingADumpGivesTheSameInventory(t *testing.T) {
	items := []string{web, search, secret("web", "a"), secret("web", "b"), secret("search", "a")}
	want := model.Inventory{
		Namespaces: []model.NamespaceLabels{{Name: "search"}, {Name: "web", Labels: map[string]string{"team": "café"}}},
		Counts: []model.ObjectCount{
			{Resource: "namespaces", Objects: 2, MeanBytes: int64(len(web)+len(search)) / 2},
			{Resource: "secrets", Namespace: "search", Objects: 1, MeanBytes: int64(len(secret("search", "a")))},
			{Resource: "secrets", Namespace: "web", Objects: 2, MeanBytes: int64(len(secret("web", "a")))},
		},
	}
	var indented, packed bytes.Buffer
	if err := json.Indent(&indented, []byte(list(items...)), "", "    "); err != nil {
		t.Fatal(err)
	}
	powerShell, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(indented.String(), "\n", "\r\n"))
	packer := gzip.NewWriter(&packed)
	if _, writeErr := io.WriteString(packer, powerShell); err != nil || writeErr != nil || packer.Close() != nil {
		t.Fatal(err, writeErr)
	}
	for name, files := range map[string][]string{
		"kubectl":           {indented.String()},
		"PowerShell 5":      {powerShell},
		"a byte order mark": {"\ufeff" + indented.String()},
		"gzip":              {packed.String()},
		"an array":          {"[\n" + strings.Join(items, ",") + "]"},
		"one after another": {strings.Join(items, "\n")},
		"appended lists":    {list(items[:2]...) + "\n" + list() + list(items[2:]...)},
		"overlapping files": {list(items[:4]...), list(items[1:]...), items[2]},
	} {
		if diff := cmp.Diff(want, inventoryOf(t, files...)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestResourcesAreNamedAsInTheLog(t *testing.T) {
	definition := `{"apiVersion":"apiextensions.k8s.io/v1","kind":"CustomResourceDefinition","metadata":{"name":"mice.example.com"},
		"spec":{"group":"example.com","names":{"kind":"Mouse","plural":"mice"}}}`
	for typed, want := range map[string]string{
		"v1 Endpoints": "endpoints", "networking.k8s.io/v1 Ingress": "ingresses.networking.k8s.io", "example.com/v1 Mouse": "mice.example.com",
		"networking.k8s.io/v1 NetworkPolicy": "networkpolicies.networking.k8s.io", "gateway.networking.k8s.io/v1 Gateway": "gateways.gateway.networking.k8s.io",
		"monitoring.coreos.com/v1 Prometheus": "prometheuses.monitoring.coreos.com", "example.com/v1 Elasticsearch": "elasticsearches.example.com",
		"events.k8s.io/v1 Event": "events", "metrics.k8s.io/v1beta1 PodMetrics": "",
	} {
		version, kind, _ := strings.Cut(typed, " ")
		// The apiserver's own lists name the kind only once.
		raw := fmt.Sprintf(`{"apiVersion":%q,"items":[{"metadata":{"name":"a","namespace":"web"}}],"kind":"%sList"}`, version, kind)
		got := ""
		for _, count := range inventoryOf(t, raw, definition).Counts {
			if count.Namespace == "web" {
				got = model.GroupResource(count.Group, count.Resource)
			}
		}
		if got != want {
			t.Errorf("%s is counted as %q, want %q", typed, got, want)
		}
	}
}

func TestOneNamespaceOrOneObjectSaysNothingOfTheOthers(t *testing.T) {
	for _, count := range inventoryOf(t, list(web, secret("web", "a"), secret("web", "b"))).Counts {
		if !count.Partial {
			t.Errorf("%+v is taken for complete", count)
		}
	}
}

func TestHiddenManagedFieldsAreAllowedFor(t *testing.T) {
	served := `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"a","namespace":"web","uid":"1"%s},"spec":"` + strings.Repeat("x", 3000) + `"}`
	shown, hidden := fmt.Sprintf(served, `,"managedFields":[{}]`), fmt.Sprintf(served, "")
	if got := inventoryOf(t, list(shown)).Counts[0].MeanBytes; got != int64(len(shown)) {
		t.Errorf("an object of %d bytes is counted with %d", len(shown), got)
	}
	if got := inventoryOf(t, list(hidden)).Counts[0].MeanBytes; got < 4500 || got > 6000 {
		t.Errorf("an object of %d bytes without its managed fields is counted with %d", len(hidden), got)
	}
}

func TestABadDumpIsNamedByObjectAndAddsNothing(t *testing.T) {
	whole := list(web, secret("web", "a"))
	for file, want := range map[string]string{
		whole[:len(whole)-70]:                          "object 2: the file is cut off",
		whole[:len(whole)-1]:                           "the file is cut off",
		list(web, `{"kind":"Pod"}`, search):            "object 2: it lacks an apiVersion",
		list(web, `{"metadata":{"name":5}}`):           `object 2: unexpected number in ".metadata.name"`,
		list(secret("Web ", "a")):                      `object 1: "Web " is no namespace`,
		strings.Replace(whole, "Secret", "Secret.", 1): `object 2: "Secret." is no kind`,
		list(web, `7`):                                 "object 2: unexpected number",
		`{"apiVersion":"v1","items":{}}`:               "its items are no list",
		whole + "\nError from server (Forbidden): …":   "object 3: invalid character 'E'",
	} {
		var dump Dump
		if err := dump.Read(strings.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) || len(dump.objects) > 0 {
			t.Errorf("%q gives %v and %d objects, want %q", file, err, len(dump.objects), want)
		}
	}
}

func TestLogsAreNotTakenForDumps(t *testing.T) {
	for _, log := range []string{
		"", "hello", `{"kind":"Event","apiVersion":"audit.k8s.io/v1","auditID":"a"}`,
		`{"kind":"EventList","apiVersion":"audit.k8s.io/v1","metadata":{},"items":[]}`,
		`[{"apiVersion": "v1", "auditID": "a"}]`, `{"kind":"Status","apiVersion":"v1","code":403}`,
		`{"message":"a","object":` + web + `}`,
	} {
		if isDump, _ := Recognize([]byte(log)); isDump {
			t.Errorf("%q is taken for a dump", log)
		}
	}
}
