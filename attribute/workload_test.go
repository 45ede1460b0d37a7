//go:build long

package attribute_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

const widgetDefinition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {plural: widgets, kind: Widget}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

// workload fills a cluster, and then drives clients through a counting proxy. All of it is drawn from a seed.
type workload struct {
	t       *testing.T
	cluster *testbed.Cluster
	proxy   *testbed.CountingProxy
	random  *rand.Rand
	teams   []team
	// early loops begin before the log does.
	early, loops []func(context.Context)
	// users are those behind the proxy.
	users map[string]bool
}

// team is a namespace that was filled before the log began.
type team struct {
	namespace string
	// deployments are also the values of their pods' label "app".
	deployments []string
}

func pick[T any](random *rand.Rand, among ...T) T { return among[random.IntN(len(among))] }

// token is that of a new account whose responses are scored.
func (w *workload) token(namespace, name string) string {
	w.users[account(namespace, name)] = true
	return w.cluster.ServiceAccount(w.t, namespace, name, "cluster-admin")
}

func (w *workload) kubeconfig(namespace, name string) string {
	return w.cluster.KubeconfigAt(w.t, w.proxy.URL, w.token(namespace, name))
}

// repeated runs a step again and again, with jitter.
func (w *workload) repeated(period time.Duration, step func(context.Context, *rand.Rand)) func(context.Context) {
	random := rand.New(rand.NewPCG(w.random.Uint64(), 0))
	return func(ctx context.Context) {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(time.Duration(float64(period) * (0.5 + random.Float64()))):
				step(ctx, random)
			}
		}
	}
}

func (w *workload) every(period time.Duration, step func(context.Context, *rand.Rand)) {
	w.loops = append(w.loops, w.repeated(period, step))
}

// seconds draws a duration.
func (w *workload) seconds(fewest, most float64) time.Duration {
	return time.Duration((fewest + w.random.Float64()*(most-fewest)) * float64(time.Second))
}

func (w *workload) text(bytes int) string {
	var text strings.Builder
	for text.Len() < bytes {
		fmt.Fprintf(&text, "setting.%d=%x;", w.random.IntN(500), w.random.Uint32())
	}
	return text.String()
}

// fill makes 300 to 1,200 pods in namespaces of very different sizes, with their configuration, and waits until they run.
func (w *workload) fill() {
	admin, pods := w.cluster.Admin(), 0
	namespaces := strings.Fields("shop search ledger mail maps media chat auth ads crm docs feed games labs")[:8+w.random.IntN(7)]
	wanted, weights, sum := 300+w.random.IntN(900), make([]float64, len(namespaces)), 0.0
	for i := range weights {
		weights[i] = 0.15 + w.random.ExpFloat64()
		sum += weights[i]
	}
	verbosity := 4 + w.random.IntN(20)
	for i, namespace := range namespaces {
		w.cluster.ServiceAccount(w.t, namespace, "default")
		t, parts := team{namespace: namespace}, 2+w.random.IntN(5)
		for j, part := range strings.Fields("api worker cache frontend indexer store")[:parts] {
			replicas := 1 + int(float64(wanted)*weights[i]/sum/float64(parts)*(0.3+1.4*w.random.Float64()))
			name, kind, extra := pick(w.random, namespace+"-"+part, part), "deployments", ""
			if j%2 == 1 { // Two controllers fill the cluster twice as fast.
				kind, extra = "statefulsets", `"podManagementPolicy":"Parallel",`
			} else {
				t.deployments = append(t.deployments, name)
			}
			labels := fmt.Sprintf(`{"app":%q,"team":%q,"tier":%q}`, name, namespace, pick(w.random, "gold", "silver", "bronze"))
			admin.Do(w.t, "POST", "/apis/apps/v1/namespaces/"+namespace+"/"+kind, fmt.Sprintf(
				`{"metadata":{"name":%q,"labels":%s},"spec":{%s"replicas":%d,"selector":{"matchLabels":{"app":%[1]q}},
				"template":{"metadata":{"labels":%[2]s,"annotations":{"notes":%[5]q}},"spec":%[6]s}}}`,
				name, labels, extra, replicas, w.text(50<<w.random.IntN(5)), w.podSpec(verbosity)))
			admin.Do(w.t, "POST", "/api/v1/namespaces/"+namespace+"/services", fmt.Sprintf(
				`{"metadata":{"name":%q},"spec":{"selector":{"app":%[1]q},"ports":[{"port":80}]}}`, name))
			pods += replicas
		}
		w.teams = append(w.teams, t)
	}
	for _, t := range w.teams {
		for _, resource := range []string{"configmaps", "secrets", "widgets"} {
			w.store(t.namespace, resource, 2+w.random.IntN(14), 200<<w.random.IntN(7))
		}
	}
	testbed.Eventually(w.t, "the pods to run", func() error {
		time.Sleep(2 * time.Second)
		var running struct{ Items []struct{} }
		must(w.t, json.Unmarshal([]byte(admin.Do(w.t, "GET", "/api/v1/pods?fieldSelector=status.phase%3DRunning", "").Body), &running))
		if len(running.Items) < pods {
			return fmt.Errorf("%d of %d run", len(running.Items), pods)
		}
		return nil
	})
	w.t.Logf("%d pods run in %d namespaces", pods, len(w.teams))
}

func (w *workload) podSpec(verbosity int) string {
	var containers []string
	for i := range 1 + w.random.IntN(2) {
		var env []string
		for j := range 1 + w.random.IntN(2*verbosity) {
			env = append(env, fmt.Sprintf(`{"name":"SETTING_%d","value":%q}`, j, w.text(10)))
		}
		containers = append(containers, fmt.Sprintf(`{"name":"c%d","image":"registry.example.com/app:%x","env":[%s],
			"ports":[{"containerPort":%d}],"readinessProbe":{"httpGet":{"path":"/ready","port":8080}},
			"resources":{"requests":{"cpu":"10m","memory":"64Mi"},"limits":{"memory":"1Gi"}},
			"volumeMounts":[{"name":"scratch","mountPath":"/tmp"}]}`, i, w.random.Uint32(), strings.Join(env, ","), 8080+i))
	}
	return `{"containers":[` + strings.Join(containers, ",") + `],"volumes":[{"name":"scratch","emptyDir":{}}]}`
}

func collection(namespace, resource string) string {
	if resource == "widgets" {
		return "/apis/example.com/v1/namespaces/" + namespace + "/widgets"
	}
	return "/api/v1/namespaces/" + namespace + "/" + resource
}

// store makes object-0, object-1 and so on, each of one to four times the given size.
func (w *workload) store(namespace, resource string, objects, bytes int) {
	for i := range objects {
		text, body := w.text(bytes<<w.random.IntN(3)), `{"metadata":{"name":"object-%d"},"data":{"text":%q}}`
		switch resource {
		case "secrets":
			text = base64.StdEncoding.EncodeToString([]byte(text))
		case "widgets":
			body = `{"apiVersion":"example.com/v1","kind":"Widget","metadata":{"name":"object-%d"},"spec":{"text":%q}}`
		}
		w.cluster.Admin().Do(w.t, "POST", collection(namespace, resource), fmt.Sprintf(body, i, text))
	}
}

// script draws a library, which decides the user agent and hints at the encoding.
func (w *workload) script(namespace, name string) *testbed.APIClient {
	client := w.cluster.ClientAt(w.proxy.URL, w.token(namespace, name))
	agent, accept, encoding := name+"/v1.0.0 (linux/amd64) kubernetes/$Format", "application/json", "gzip"
	switch w.random.IntN(5) {
	case 0:
		accept = "application/vnd.kubernetes.protobuf, application/json"
	case 1:
		agent, encoding = "curl/8.14.1", "identity"
	case 2:
		agent = name + "/1.0"
	case 3:
		agent, encoding = name+"/1.0", "identity"
	}
	client.Header.Set("User-Agent", agent)
	client.Header.Set("Accept", accept)
	client.Header.Set("Accept-Encoding", encoding)
	return client
}

// addScripts gives each resource a reader and a writer in some namespace, and has a few selectors scan all pods.
func (w *workload) addScripts() {
	for _, resource := range []string{"configmaps", "secrets", "widgets"} {
		namespace := pick(w.random, w.teams...).namespace
		path, reader, writer := collection(namespace, resource), w.script(namespace, resource+"-reader"), w.script(namespace, resource+"-writer")
		w.every(w.seconds(0.7, 4), func(_ context.Context, random *rand.Rand) {
			if random.IntN(8) == 0 {
				reader.Try("GET", path, "")
			} else {
				reader.Try("GET", fmt.Sprint(path, "/object-", random.IntN(2)), "")
			}
		})
		w.every(w.seconds(3, 12), func(_ context.Context, random *rand.Rand) {
			writer.Try("PATCH", fmt.Sprint(path, "/object-", random.IntN(2)), fmt.Sprintf(`{"metadata":{"labels":{"round":"%d"}}}`, random.Uint32()))
		})
	}
	t := pick(w.random, w.teams...)
	for i, query := range []string{
		"labelSelector=app%3D" + t.deployments[0] + ",team%3D" + t.namespace,
		pick(w.random, "labelSelector=role%3Dapi", "labelSelector=canary", "fieldSelector=status.phase!%3DRunning", "fieldSelector=status.phase%3DFailed"),
		pick(w.random, "labelSelector=tier%3Dgold", "fieldSelector=spec.nodeName%3Dnode-1", "limit=100"),
	} {
		lister := w.script("ops", fmt.Sprint("selector-", i))
		w.every(w.seconds(4, 20), func(context.Context, *rand.Rand) { lister.Try("GET", "/api/v1/pods?"+query, "") })
	}
}

// addAuthors gives two authors a workload each to keep changing. Some names are long enough to be cut in their pods'.
func (w *workload) addAuthors() {
	for i := range 2 {
		author, kind := w.script("ops", fmt.Sprint("author-", i)), pick(w.random, "deployments", "statefulsets", "daemonsets")
		name := fmt.Sprintf("by-%d-%s", i, strings.Repeat("x", 1+w.random.IntN(46)))
		replicas := fmt.Sprintf(`"replicas":%d,`, 2+w.random.IntN(5))
		if kind == "daemonsets" {
			replicas = ""
		}
		path := "/apis/apps/v1/namespaces/" + pick(w.random, w.teams...).namespace + "/" + kind
		body := fmt.Sprintf(`{"metadata":{"name":%q},"spec":{%s"selector":{"matchLabels":%s},"template":{"metadata":{"labels":%[3]s},"spec":%s}}}`,
			name, replicas, fmt.Sprintf(`{"owner":"author-%d"}`, i), w.podSpec(10))
		created := false
		w.every(w.seconds(20, 40), func(_ context.Context, random *rand.Rand) {
			if !created {
				created = author.Try("POST", path, body).Err == nil
				return
			}
			author.Try("PATCH", path+"/"+name, fmt.Sprintf(`{"spec":{"template":{"metadata":{"annotations":{"round":"%d"}}}}}`, random.Uint32()))
		})
	}
}
