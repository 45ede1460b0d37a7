package load

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"regexp"
	"time"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

// town is a cluster that is full before its tenants' log begins.
type town struct {
	t       testbed.T
	cluster *testbed.Cluster
	random  *rand.Rand
	// objects is how many of each resource the namespace shop-0 has, and shop-1 too.
	objects map[Resource]int
	sizes   *responseSizes
}

func (w *town) between(least, most float64) float64 {
	return least * math.Pow(most/least, w.random.Float64())
}

func pick[T any](w *town, choices ...T) T { return choices[w.random.IntN(len(choices))] }

func (w *town) fill() {
	w.objects = map[Resource]int{}
	for _, c := range []struct {
		Resource
		fewest, most, smallest, largest float64
	}{{Pods, 150, 500, 500, 5000}, {Widgets, 40, 200, 1000, 12_000}, {Deployments, 20, 80, 500, 5000}, {ConfigMaps, 20, 100, 500, 30_000}, {Secrets, 20, 80, 1000, 40_000}} {
		w.objects[c.Resource] = int(w.between(c.fewest, c.most))
		bytes := w.between(c.smallest, c.largest)
		for _, namespace := range []string{"shop-0", "shop-1"} {
			c.Fill(w.t, w.cluster, namespace, w.objects[c.Resource], int(bytes*w.between(0.7, 1.4)))
		}
	}
}

// tenant repeats one call, as an account in the namespace of its name.
type tenant struct {
	*town
	Habit
	name, does string
	token      string
	api        *testbed.APIClient
	round      int
}

// drawTenants gives each kind of habit a tenant. Its objects, their sizes, its library and its encoding are drawn.
func (w *town) drawTenants(count int) (tenants []*tenant) {
	kinds := []func(*tenant){
		(*tenant).readsOne, (*tenant).listsAll, (*tenant).listsAll, (*tenant).listsByLabel, (*tenant).writes, (*tenant).writesWatched,
	}
	others := []func(*tenant){
		(*tenant).readsOne, (*tenant).listsAll, (*tenant).listsInPages, (*tenant).listsSlowly, (*tenant).listsATable, (*tenant).watchesAnew,
		(*tenant).writes, (*tenant).writesPastAWebhook, (*tenant).createsAndDeletes, (*tenant).fails, (*tenant).asks,
	}
	w.random.Shuffle(len(others), func(i, j int) { others[i], others[j] = others[j], others[i] })
	for i, kind := range append(kinds, others...)[:count] {
		n := &tenant{town: w, name: fmt.Sprintf("tenant-%02d", i)}
		n.token = w.cluster.ServiceAccount(w.t, n.name, "app", "cluster-admin")
		n.api = n.library(w.cluster.Connect(w.t, n.token))
		kind(n)
		tenants = append(tenants, n)
	}
	return tenants
}

func (n *tenant) library(client *testbed.APIClient) *testbed.APIClient {
	const clientGo = "manager/v0.0.0 (linux/amd64) kubernetes/$Format"
	switch n.random.IntN(5) {
	case 0, 1:
		n.does = " (protobuf, gzip)"
		return client.With("User-Agent", clientGo).With("Accept", Protobuf).With("Accept-Encoding", "gzip")
	case 2:
		n.does = " (JSON, gzip)"
		return client.With("User-Agent", clientGo).With("Accept-Encoding", "gzip")
	case 3:
		n.does = " (Python)"
		return client.With("User-Agent", "OpenAPI-Generator/33.1.0/python")
	}
	n.does = " (an unknown library)"
	return client.With("User-Agent", "sync/2.1").With("Accept-Encoding", pick(n.town, "gzip", "identity"))
}

func (n *tenant) describe(format string, args ...any) { n.does = fmt.Sprintf(format, args...) + n.does }

func (n *tenant) send(client *testbed.APIClient, method, path, body string) testbed.Answer {
	answer := client.Try(method, path, body)
	n.sizes.add(n.name, answer.AuditID, int64(len(answer.Body)))
	return answer
}

func (n *tenant) gets(path string) {
	n.Call = func() error { return n.send(n.api, http.MethodGet, path, "").Err }
}

func (n *tenant) anyResource() Resource {
	return pick(n.town, Pods, Pods, Widgets, Deployments, ConfigMaps, Secrets)
}

// own makes an object for the tenant alone.
func (n *tenant) own(resource Resource) (path string, bytes int) {
	bytes = int(n.between(300, 10_000))
	if resource == ConfigMaps || resource == Secrets {
		bytes = int(n.between(100, 200_000))
	}
	path = resource.In(n.name) + "/own"
	n.cluster.Admin().With("Content-Type", Apply).Do(n.t, http.MethodPatch, path+"?fieldManager=sync", resource.Object("own", "own", bytes, 0))
	return path, bytes
}

func (n *tenant) readsOne() {
	resource := n.anyResource()
	path, bytes := n.own(resource)
	query := pick(n.town, "", "", "?resourceVersion=0")
	n.describe("reads one of its %s, of %d bytes%s", resource, bytes, query)
	n.gets(path + query)
}

func (n *tenant) listsAll() {
	path := n.anyResource().In(pick(n.town, "", "", "shop-0")) + pick(n.town, "", "?resourceVersion=0")
	n.describe("lists %s", path)
	n.gets(path)
}

func (n *tenant) listsByLabel() {
	path := pick(n.town, Pods, Pods, Widgets, Secrets).In(pick(n.town, "", "shop-1")) + "?labelSelector=app%3D" + pick(n.town, "app-1", "gone")
	n.describe("lists %s", path)
	n.gets(path)
}

func (n *tenant) listsSlowly() {
	path := pick(n.town, Pods, Widgets, Secrets).In("")
	n.api = n.cluster.ConnectSlowly(n.t, n.token, int(n.between(4e6, 12e6))).With("User-Agent", "OpenAPI-Generator/33.1.0/python")
	n.does = "lists " + path + " over a slow link (Python)"
	n.gets(path)
}

func (n *tenant) listsATable() {
	path := pick(n.town, Pods, Deployments).In(pick(n.town, "shop-0", "shop-1")) + "?limit=500"
	n.api = n.api.With("User-Agent", "kubectl/v1.34.3 (linux/amd64) kubernetes/df11db1").With("Accept", Table).With("Accept-Encoding", "gzip")
	n.does = "lists " + path + " as a table (kubectl)"
	n.gets(path)
}

func (n *tenant) listsInPages() {
	path := fmt.Sprint(pick(n.town, Pods, Widgets).In(""), "?limit=", pick(n.town, 50, 100, 250))
	client := n.api.With("User-Agent", "OpenAPI-Generator/33.1.0/python").With("Accept", "application/json").With("Accept-Encoding", "identity")
	continues := regexp.MustCompile(`"continue":"([^"]+)"`)
	n.does = "lists " + path + " to its end (Python)"
	n.Call = func() error {
		for page := path; ; {
			answer := n.send(client, http.MethodGet, page, "")
			next := continues.FindStringSubmatch(answer.Body)
			if next == nil {
				return answer.Err
			}
			page = path + "&continue=" + next[1]
		}
	}
}

func (n *tenant) watchesAnew() {
	resource := pick(n.town, Pods, Widgets, ConfigMaps)
	client := n.api.With("Accept", "application/json")
	n.does = fmt.Sprintf("keeps starting a watch on shop-0's %s (JSON)", resource)
	n.Call = func() error {
		answer, bytes := ReadEvents(client, resource.In("shop-0")+"?watch=true&resourceVersion=0", n.objects[resource])
		n.sizes.add(n.name, answer.AuditID, bytes)
		return answer.Err
	}
}

func (n *tenant) writes() {
	n.changes(pick(n.town, Deployments, Widgets, ConfigMaps, Secrets), pick(n.town, "", "", "", "dryRun=All"))
}

func (n *tenant) changes(resource Resource, query string) {
	path, bytes := n.own(resource)
	how := pick(n.town, "patches", "applies", "replaces")
	if how == "replaces" && resource == Widgets { // A custom resource cannot be replaced without its version.
		how = "applies"
	}
	n.describe("%s one of its %s, of %d bytes %s", how, resource, bytes, query)
	applier := n.api.With("Content-Type", Apply)
	n.Call = func() error {
		n.round++
		switch how {
		case "patches":
			return n.send(n.api, http.MethodPatch, path+"?"+query, fmt.Sprintf(`{"metadata":{"annotations":{"round":"%d"}}}`, n.round)).Err
		case "applies":
			return n.send(applier, http.MethodPatch, path+"?fieldManager=sync&"+query, resource.Object("own", "own", bytes, n.round)).Err
		}
		return n.send(n.api, http.MethodPut, path+"?"+query, resource.Object("own", "own", bytes, n.round)).Err
	}
}

func (n *tenant) writesWatched() {
	resource, replicas := pick(n.town, ConfigMaps, Widgets, Deployments), make([]*testbed.APIClient, int(n.between(5, 60)))
	for i := range replicas {
		replicas[i] = n.cluster.Connect(n.t, n.token)
		replicas[i].Header = n.api.Header
	}
	n.describe("for %d watchers", len(replicas))
	n.changes(resource, "")
	n.Beside = func(ctx context.Context) {
		path := func() string { return fmt.Sprint(resource.In(n.name), "?watch=true&timeoutSeconds=", 40+rand.IntN(40)) }
		Watch(ctx, replicas, path, func(auditID string, bytes int64) { n.sizes.add(n.name, auditID, bytes) })
	}
}

func (n *tenant) writesPastAWebhook() {
	delay := n.between(10, 150)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review struct{ Request struct{ UID string } }
		_ = json.NewDecoder(r.Body).Decode(&review)
		time.Sleep(time.Duration(delay * (0.8 + 0.4*rand.Float64()) * float64(time.Millisecond)))
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{"uid":%q,"allowed":true}}`, review.Request.UID)
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{n.cluster.CA.Issue(n.t, "webhook").Pair}}
	server.StartTLS()
	n.t.Cleanup(server.Close)
	n.describe("past a webhook of %.0f ms", delay)
	n.changes(pick(n.town, Deployments, Widgets, ConfigMaps), "")
	n.cluster.Admin().Do(n.t, http.MethodPost, "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations", fmt.Sprintf(
		`{"metadata":{"name":%q},"webhooks":[{"name":"check.example.com","admissionReviewVersions":["v1"],"sideEffects":"None",
		"namespaceSelector":{"matchLabels":{"kubernetes.io/metadata.name":%[1]q}},"clientConfig":{"url":%q,"caBundle":%q},
		"rules":[{"apiGroups":["*"],"apiVersions":["*"],"operations":["UPDATE"],"resources":["*"]}]}]}`,
		n.name, server.URL, base64.StdEncoding.EncodeToString([]byte(n.cluster.CA.CertPEM))))
}

func (n *tenant) createsAndDeletes() {
	resource, bytes := pick(n.town, Pods, Secrets, Widgets), int(n.between(300, 8000))
	n.describe("creates and deletes %s of %d bytes", resource, bytes)
	n.Call = func() error {
		n.round++
		name := fmt.Sprint("job-", n.round)
		if err := n.send(n.api, http.MethodPost, resource.In(n.name), resource.Object(name, "job", bytes, 0)).Err; err != nil {
			return err
		}
		return n.send(n.api, http.MethodDelete, resource.In(n.name)+"/"+name, "").Err
	}
}

func (n *tenant) fails() {
	want, client := pick(n.town, http.StatusNotFound, http.StatusForbidden), n.api
	if want == http.StatusForbidden {
		client = client.With("Authorization", "Bearer "+n.cluster.ServiceAccount(n.t, n.name, "stranger"))
	}
	n.describe("gets %d", want)
	n.Call = func() error {
		if status := n.send(client, http.MethodGet, Secrets.In(n.name)+"/gone", "").Status; status != want {
			return fmt.Errorf("got status %d, not %d", status, want)
		}
		return nil
	}
}

func (n *tenant) asks() {
	question := pick(n.town,
		[2]string{"/api/v1/namespaces/" + n.name + "/serviceaccounts/app/token", `{"spec":{}}`},
		[2]string{"/apis/authorization.k8s.io/v1/subjectaccessreviews", `{"spec":{"user":"ann","resourceAttributes":{"verb":"get","resource":"pods"}}}`},
		[2]string{"/apis/authentication.k8s.io/v1/tokenreviews", fmt.Sprintf(`{"spec":{"token":%q}}`, n.token)})
	n.describe("posts to %s", question[0])
	n.Call = func() error { return n.send(n.api, http.MethodPost, question[0], question[1]).Err }
}
