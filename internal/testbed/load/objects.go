package load

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/errgroup"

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

// Resource is a kind of object that can be made up.
type Resource string

// The resources that can be made up. Widgets are custom.
const (
	ConfigMaps  Resource = "configmaps"
	Secrets     Resource = "secrets"
	Pods        Resource = "pods"
	Deployments Resource = "deployments"
	Widgets     Resource = "widgets"
)

// In returns the path of a namespace's objects, or of all for the empty namespace.
func (r Resource) In(namespace string) string {
	path := "/api/v1/"
	switch r {
	case Deployments:
		path = "/apis/apps/v1/"
	case Widgets:
		path = "/apis/example.com/v1/"
	}
	if namespace != "" {
		path += "namespaces/" + namespace + "/"
	}
	return path + string(r)
}

// Object makes up an object with the label app, whose contents take about so many bytes beyond the usual fields.
// Equal arguments give equal contents, and the annotation "round" tells one version from the next.
func (r Resource) Object(name, app string, bytes, round int) string {
	random := rand.New(rand.NewPCG(uint64(bytes), xxhash.Sum64String(name)))
	metadata := fmt.Sprintf(`"metadata":{"name":%q,"labels":{"app":%q,"tier":"web"},"annotations":{"round":"%d"}}`, name, app, round)
	switch r {
	case ConfigMaps:
		return fmt.Sprintf(`{"apiVersion":"v1","kind":"ConfigMap",%s,"data":{"text":"%s"}}`, metadata, repeated(bytes, ";", func(int) string {
			return fmt.Sprintf("setting.%d=%x", random.IntN(500), random.Uint32())
		}))
	case Secrets:
		key := make([]byte, bytes*3/4+1)
		for i := range key {
			key[i] = byte(random.Uint32())
		}
		return fmt.Sprintf(`{"apiVersion":"v1","kind":"Secret",%s,"data":{"key":%q}}`, metadata, base64.StdEncoding.EncodeToString(key))
	case Pods:
		return fmt.Sprintf(`{"apiVersion":"v1","kind":"Pod",%s,"spec":%s}`, metadata, podSpec(random, bytes))
	case Deployments:
		return fmt.Sprintf(`{"apiVersion":"apps/v1","kind":"Deployment",%s,"spec":{"replicas":3,"selector":{"matchLabels":{"app":%q}},`+
			`"template":{"metadata":{"labels":{"app":%[2]q}},"spec":%s}}}`, metadata, app, podSpec(random, bytes))
	}
	return fmt.Sprintf(`{"apiVersion":"example.com/v1","kind":"Widget",%s,"spec":{"rules":[%s]}}`, metadata, repeated(bytes, ",", func(i int) string {
		return fmt.Sprintf(`{"name":"rule-%d","match":{"host":"app-%x.example.com","path":"/api/v%d"},"weight":%d}`, i, random.Uint32(), i, random.IntN(100))
	}))
}

// WithRound changes the annotation "round" of an object in JSON.
func WithRound(object string, round int) string {
	before, rest, _ := strings.Cut(object, `"round":"`)
	_, after, _ := strings.Cut(rest, `"`)
	return fmt.Sprintf(`%s"round":"%d"%s`, before, round, after)
}

func podSpec(random *rand.Rand, bytes int) string {
	// Each variable is also listed under managedFields, which takes as much again.
	env := repeated(bytes/2, ",", func(i int) string {
		return fmt.Sprintf(`{"name":"SETTING_%d","value":"value-%x"}`, i, random.Uint64())
	})
	return `{"containers":[{"name":"app","image":"registry.example.com/shop/app:1.4.2","env":[` + env + `],` +
		`"ports":[{"name":"http","containerPort":8080}],"resources":{"requests":{"cpu":"100m","memory":"128Mi"},"limits":{"memory":"256Mi"}},` +
		`"readinessProbe":{"httpGet":{"path":"/ready","port":8080}},"volumeMounts":[{"name":"scratch","mountPath":"/tmp"}]}],` +
		`"volumes":[{"name":"scratch","emptyDir":{}}]}`
}

// repeated joins at least one item, and as many as fill the bytes.
func repeated(bytes int, separator string, item func(i int) string) string {
	items := []string{item(0)}
	for length := len(items[0]); length < bytes; length += len(items[len(items)-1]) + len(separator) {
		items = append(items, item(len(items)))
	}
	return strings.Join(items, separator)
}

// Fill makes a namespace, if it is missing, with objects named object-0 and so on. Each ten share a value of the label app: app-0 and so on.
func (r Resource) Fill(t testbed.T, cluster *testbed.Cluster, namespace string, objects, bytes int) {
	t.Helper()
	admin := cluster.Admin()
	admin.Try(http.MethodPost, "/api/v1/namespaces", fmt.Sprintf(`{"metadata":{"name":%q}}`, namespace))
	var creating errgroup.Group
	creating.SetLimit(4)
	for i := range objects {
		creating.Go(func() error {
			return admin.Try(http.MethodPost, r.In(namespace), r.Object(fmt.Sprint("object-", i), fmt.Sprint("app-", i/10), bytes, 0)).Err
		})
	}
	if err := creating.Wait(); err != nil {
		t.Fatalf("fill %s: %v", namespace, err)
	}
}
