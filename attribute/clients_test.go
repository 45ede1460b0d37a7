//go:build long

package attribute_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

// program returns what runs a tool under an account of its own, until it ends or the context does.
func (w *workload) program(tool, namespace, name string) func(ctx context.Context, args ...string) {
	path, kubeconfig, home := testbed.Tool(w.t, tool), w.kubeconfig(namespace, name), w.t.TempDir()
	return func(ctx context.Context, args ...string) {
		command := exec.CommandContext(ctx, path, args...)
		command.Env = []string{"KUBECONFIG=" + kubeconfig, "HOME=" + home, "USER=" + name, "PYTHONDONTWRITEBYTECODE=1"}
		if output, err := command.CombinedOutput(); err != nil && ctx.Err() == nil {
			w.t.Logf("%s %s: %v: %s", tool, args, err, output[max(0, len(output)-500):])
		}
	}
}

// addKubectl has two people look around, a dashboard that runs `watch kubectl get pods`, and a backup job.
func (w *workload) addKubectl() {
	for _, person := range []string{"alice", "bob"} {
		kubectl := w.program("kubectl", "people", person)
		w.every(w.seconds(4, 10), func(ctx context.Context, random *rand.Rand) {
			t := pick(random, w.teams...)
			in := " --namespace " + t.namespace
			kubectl(ctx, strings.Fields(pick(random,
				"get pods"+in, "get pods --output wide"+in, "get pods --output json"+in, "get pods --all-namespaces", "get nodes",
				"get deployments --all-namespaces", "get all"+in, "describe deployment "+t.deployments[0]+in,
				"get pods --selector app="+t.deployments[0]+in, "get pods --watch --request-timeout 10s"+in,
				fmt.Sprint("scale --replicas ", 2+random.IntN(10), " deployment/", pick(random, t.deployments...), in)))...)
		})
	}
	dashboard, backup, t := w.program("kubectl", "people", "carol"), w.program("kubectl", "ops", "backup"), pick(w.random, w.teams...)
	w.every(w.seconds(3, 8), func(ctx context.Context, _ *rand.Rand) { dashboard(ctx, "get", "pods", "--namespace", t.namespace) })
	w.every(w.seconds(20, 60), func(ctx context.Context, _ *rand.Rand) {
		backup(ctx, "get", "secrets,configmaps", "--all-namespaces", "--output", "json")
	})
}

func (w *workload) addHelm() {
	helm := w.program("helm", "build", "helm")
	values := testbed.WriteFile(w.t, filepath.Join(w.t.TempDir(), "values.json"),
		fmt.Sprintf(`{"settings":%q,"pod":%s}`, w.text(2000<<w.random.IntN(6)), w.podSpec(10)))
	w.every(w.seconds(10, 25), func(ctx context.Context, random *rand.Rand) {
		namespace := pick(random, w.teams[:3]...).namespace
		helm(ctx, "upgrade", "--install", namespace+"-release", "testdata/chart", "--namespace", namespace,
			"--values", values, "--set", fmt.Sprint("round=r", random.Uint32()), "--wait")
		helm(ctx, "list", "--all-namespaces")
	})
}

// addPrometheus discovers pods and endpoints. It drops every target, so it scrapes nothing.
func (w *workload) addPrometheus() {
	dir, prometheus := w.t.TempDir(), w.program("prometheus", "monitoring", "prometheus")
	config := testbed.WriteFile(w.t, filepath.Join(dir, "prometheus.yaml"), fmt.Sprintf(`
scrape_configs:
- job_name: discovered
  kubernetes_sd_configs: [{role: pod, kubeconfig_file: %q}, {role: endpoints, kubeconfig_file: %[1]q}]
  relabel_configs: [{action: drop, source_labels: [job], regex: ".*"}]
`, w.kubeconfig("monitoring", "prometheus")))
	listen := testbed.FreeAddr(w.t)
	w.beforeOrInLog(func(ctx context.Context) {
		prometheus(ctx, "--config.file", config, "--storage.tsdb.path", filepath.Join(dir, "data"), "--web.listen-address", listen)
	})
}

func (w *workload) beforeOrInLog(loop func(context.Context)) {
	loops := pick(w.random, &w.early, &w.loops)
	*loops = append(*loops, loop)
}

// addPython runs pollers on the official client, and an operator on kopf.
func (w *workload) addPython() {
	pollers := []string{"testdata/poller.py"}
	poll := func(namespace, name string, period time.Duration, method string, arguments map[string]string) {
		habit, err := json.Marshal(map[string]any{
			"kubeconfig": w.kubeconfig(namespace, name), "period": period.Seconds(), "method": method, "arguments": arguments,
		})
		must(w.t, err)
		pollers = append(pollers, string(habit))
	}
	peers, flags, stock := pick(w.random, w.teams...), pick(w.random, w.teams...).namespace, pick(w.random, w.teams...).namespace
	poll("ops", "report", w.seconds(15, 60), "list_pod_for_all_namespaces", map[string]string{})
	poll(peers.namespace, "peers", w.seconds(2, 8), "list_namespaced_pod",
		map[string]string{"namespace": peers.namespace, "label_selector": "app=" + pick(w.random, peers.deployments...)})
	poll(flags, "flags", w.seconds(0.5, 2), "read_namespaced_config_map", map[string]string{"namespace": flags, "name": "object-0"})
	poll(stock, "stocktake", w.seconds(5, 20), pick(w.random, "list_namespaced_pod", "list_namespaced_secret"), map[string]string{"namespace": stock})
	python, kopf := w.program("python-kopf", "ops", "report"), w.program("python-kopf", "widgets", "operator")
	w.early = append(w.early, func(ctx context.Context) { python(ctx, pollers...) })
	w.beforeOrInLog(func(ctx context.Context) {
		kopf(ctx, "-m", "kopf", "run", "--standalone", "--all-namespaces", "testdata/widget_operator.py")
	})
}

// informed is a resource that an informer can follow.
type informed struct {
	schema.GroupVersionResource
	object runtime.Object
}

// addInformers runs controllers on client-go. Most stream their lists, and some keep restarting.
func (w *workload) addInformers() {
	pods := informed{corev1.SchemeGroupVersion.WithResource("pods"), &corev1.Pod{}}
	others := []informed{
		{corev1.SchemeGroupVersion.WithResource("secrets"), &corev1.Secret{}},
		{corev1.SchemeGroupVersion.WithResource("configmaps"), &corev1.ConfigMap{}},
		{appsv1.SchemeGroupVersion.WithResource("deployments"), &appsv1.Deployment{}},
		{appsv1.SchemeGroupVersion.WithResource("replicasets"), &appsv1.ReplicaSet{}},
	}
	for i := range 5 {
		name := fmt.Sprint("controller-", i)
		config := rest.Config{
			Host: w.proxy.URL, BearerToken: w.token("controllers", name), UserAgent: name + "/v0.0.0 (linux/amd64) kubernetes/$Format",
			TLSClientConfig: rest.TLSClientConfig{CAData: []byte(w.cluster.CA.CertPEM)},
			ContentConfig:   rest.ContentConfig{ContentType: pick(w.random, runtime.ContentTypeProtobuf, runtime.ContentTypeJSON)},
		}
		namespace, metadataOnly, streams := pick(w.random, "", "", "", pick(w.random, w.teams...).namespace), i == 4, i == 0 || w.random.IntN(3) > 0
		var informers []func(context.Context)
		for _, resource := range []informed{pods, pick(w.random, others...)} {
			source := w.typedSource(config, resource, namespace)
			if metadataOnly {
				source, resource.object = w.metadataSource(config, resource, namespace), &metav1.PartialObjectMetadata{}
			}
			informers = append(informers, func(ctx context.Context) {
				cache.NewSharedInformer(cache.ToListWatcherWithWatchListSemantics(source, streaming(streams)), resource.object, 0).RunWithContext(ctx)
			})
		}
		if i%2 == 1 {
			w.beforeOrInLog(func(ctx context.Context) { runAll(ctx, informers).Wait() })
			continue
		}
		life := w.seconds(20, 90)
		w.every(3*time.Second, func(ctx context.Context, _ *rand.Rand) {
			ctx, crash := context.WithTimeout(ctx, life)
			defer crash()
			runAll(ctx, informers).Wait()
		})
	}
}

func runAll(ctx context.Context, loops []func(context.Context)) *sync.WaitGroup {
	var running sync.WaitGroup
	for _, loop := range loops {
		running.Go(func() { loop(ctx) })
	}
	return &running
}

// streaming tells an informer whether to begin with a streaming list.
type streaming bool

func (s streaming) IsWatchListSemanticsUnSupported() bool { return !bool(s) }

func (w *workload) typedSource(config rest.Config, resource informed, namespace string) *cache.ListWatch {
	scheme := runtime.NewScheme()
	must(w.t, corev1.AddToScheme(scheme))
	must(w.t, appsv1.AddToScheme(scheme))
	config.GroupVersion, config.APIPath = new(resource.GroupVersion()), "/apis"
	if resource.Group == "" {
		config.APIPath = "/api"
	}
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	client, err := rest.RESTClientFor(&config)
	must(w.t, err)
	return cache.NewListWatchFromClient(client, resource.Resource, namespace, fields.Everything())
}

func (w *workload) metadataSource(config rest.Config, resource informed, namespace string) *cache.ListWatch {
	client, err := metadata.NewForConfig(&config)
	must(w.t, err)
	objects := client.Resource(resource.GroupVersionResource).Namespace(namespace)
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return objects.List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return objects.Watch(ctx, options)
		},
	}
}
