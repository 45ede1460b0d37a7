package deploy_test

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

// pod is as much of a Pod as a kubelet's stand-in needs.
type pod struct {
	Metadata struct{ Labels map[string]string }
	Spec     struct {
		ServiceAccountName           string
		AutomountServiceAccountToken bool
		Containers                   []podContainer
		Volumes                      []struct {
			Name      string
			ConfigMap struct{ Name string }
			Secret    struct{ SecretName string }
		}
	}
}

type podContainer struct {
	Command, Args []string
	Env           []struct {
		Name, Value string
		ValueFrom   struct{ SecretKeyRef struct{ Name, Key string } }
	}
	Ports []struct {
		Name          string
		ContainerPort int
	}
	VolumeMounts                                []volumeMount
	StartupProbe, LivenessProbe, ReadinessProbe probe
}

type volumeMount struct{ Name, MountPath string }

type probe struct {
	HTTPGet struct {
		Scheme, Path string
		Port         any
	}
}

// namespace is one that enforces the restricted Pod Security level.
type namespace struct {
	cluster *testbed.Cluster
	name    string
}

func restrictedNamespace(t *testing.T, cluster *testbed.Cluster, name string) namespace {
	t.Helper()
	cluster.Admin().Do(t, http.MethodPost, "/api/v1/namespaces", fmt.Sprintf(
		`{"metadata": {"name": %q, "labels": {"pod-security.kubernetes.io/enforce": "restricted", "team": "sre"}}}`, name))
	n := namespace{cluster, name}
	careless := cluster.Admin().Try(http.MethodPost, n.path("pods"), `{"metadata": {"name": "p"}, "spec": {"containers": [{"name": "c", "image": "i"}]}}`)
	if !strings.Contains(careless.Body, "violates PodSecurity") {
		t.Fatalf("the namespace admitted a pod with no security context: %+v", careless)
	}
	return n
}

func (n namespace) path(resource string) string {
	return "/api/v1/namespaces/" + n.name + "/" + resource
}

func (n namespace) get(t *testing.T, path string) string {
	t.Helper()
	return n.cluster.Admin().Do(t, http.MethodGet, path, "").Body
}

func (n namespace) createSecret(t *testing.T, name string, data map[string]string) {
	t.Helper()
	n.cluster.Admin().Do(t, http.MethodPost, n.path("secrets"), fmt.Sprintf(`{"metadata": {"name": %q}, "stringData": %s}`, name, encode(t, data)))
}

func (n namespace) secret(t *testing.T, name string) map[string]string {
	t.Helper()
	data := map[string]string{}
	for key, value := range decode[struct{ Data map[string][]byte }](t, n.get(t, n.path("secrets/"+name))).Data {
		data[key] = string(value)
	}
	return data
}

// createPod does a controller's work: it makes a pod of a workload's template, which admission must accept.
func (n namespace) createPod(t *testing.T, workload string) pod {
	t.Helper()
	spec := decode[struct {
		Spec struct {
			Template             struct{ Metadata, Spec map[string]any }
			VolumeClaimTemplates []struct{ Metadata struct{ Name string } }
		}
	}](t, n.get(t, "/apis/apps/v1/namespaces/"+n.name+"/"+workload)).Spec
	template := spec.Template
	template.Metadata["name"] = filepath.Base(workload)
	for _, claim := range spec.VolumeClaimTemplates {
		template.Spec["volumes"] = append(template.Spec["volumes"].([]any),
			map[string]any{"name": claim.Metadata.Name, "persistentVolumeClaim": map[string]string{"claimName": claim.Metadata.Name}})
	}
	body := encode(t, map[string]any{"metadata": template.Metadata, "spec": template.Spec})
	return decode[pod](t, n.cluster.Admin().Do(t, http.MethodPost, n.path("pods"), body).Body)
}

// runningPod is a pod whose probes have passed. Its commands run in the first container.
type runningPod struct {
	*container
	labels map[string]string
	// ports has the address of each named port.
	ports map[string]string
}

// startPod does a kubelet's work for one pod of a workload, such as "deployments/web".
func (n namespace) startPod(t *testing.T, workload string) runningPod {
	t.Helper()
	p := n.createPod(t, workload)
	volumes := n.fillVolumes(t, p)
	running := runningPod{labels: p.Metadata.Labels, ports: map[string]string{}}
	for _, spec := range p.Spec.Containers {
		var moved []string
		for _, mount := range spec.VolumeMounts {
			moved = append(moved, mount.MountPath, volumes[mount.Name])
		}
		c := startContainer(t, spec.Args, n.environment(t, spec), moved...)
		running.container = cmp.Or(running.container, c)
		for _, port := range spec.Ports {
			running.ports[port.Name] = c.addrs[port.ContainerPort]
			c.process.WaitForPort(t, running.ports[port.Name])
		}
		for _, probe := range []probe{spec.StartupProbe, spec.LivenessProbe, spec.ReadinessProbe} {
			get := probe.HTTPGet
			c.awaitPage(t, strings.ToLower(get.Scheme)+"://"+running.ports[fmt.Sprint(get.Port)]+get.Path, "")
		}
	}
	return running
}

func (n namespace) environment(t *testing.T, spec podContainer) map[string]string {
	t.Helper()
	env := map[string]string{}
	for _, variable := range spec.Env {
		env[variable.Name] = variable.Value
		if ref := variable.ValueFrom.SecretKeyRef; ref.Name != "" {
			env[variable.Name] = n.secret(t, ref.Name)[ref.Key]
		}
	}
	return env
}

func (n namespace) fillVolumes(t *testing.T, p pod) map[string]string {
	t.Helper()
	// They stand side by side, as under /etc/kubetoll, where one names files in another.
	root, dirs := t.TempDir(), map[string]string{}
	for _, volume := range p.Spec.Volumes {
		var files map[string]string
		if name := volume.Secret.SecretName; name != "" {
			files = n.secret(t, name)
		} else if name := volume.ConfigMap.Name; name != "" {
			files = decode[struct{ Data map[string]string }](t, n.get(t, n.path("configmaps/"+name))).Data
		}
		if config, mounted := files["kubetoll.yaml"]; mounted && p.Spec.AutomountServiceAccountToken {
			files["kubetoll.yaml"] = withKubeconfig(t, config, n.cluster.Kubeconfig(t, n.cluster.ServiceAccount(t, n.name, p.Spec.ServiceAccountName)))
		}
		dirs[volume.Name] = filepath.Join(root, volume.Name)
		must(t, os.Mkdir(dirs[volume.Name], 0o700))
		for name, content := range files {
			testbed.WriteFile(t, filepath.Join(dirs[volume.Name], name), content)
		}
	}
	return dirs
}

// withKubeconfig hands the service account over in a kubeconfig, since in_cluster reads it from a fixed path.
func withKubeconfig(t *testing.T, text, kubeconfig string) string {
	t.Helper()
	config := decode[map[string]any](t, text)
	for cluster := range maps.Values(config["clusters"].(map[string]any)) {
		if scrape, _ := cluster.(map[string]any)["scrape"].(map[string]any); scrape["in_cluster"] == true {
			delete(scrape, "in_cluster")
			cluster.(map[string]any)["kubeconfig"] = kubeconfig
		}
	}
	return encode(t, config)
}

// behind returns the address to which a Service sends a port, having checked that it selects the pod.
func (n namespace) behind(t *testing.T, service, port string, p runningPod) string {
	t.Helper()
	type servicePort struct{ Name, TargetPort string }
	spec := decode[struct {
		Spec struct {
			Selector map[string]string
			Ports    []servicePort
		}
	}](t, n.get(t, n.path("services/"+service))).Spec
	for label, value := range spec.Selector {
		if p.labels[label] != value {
			t.Fatalf("the Service %s wants %s=%s, and the pod has %v", service, label, value, p.labels)
		}
	}
	i := slices.IndexFunc(spec.Ports, func(p servicePort) bool { return p.Name == port })
	if i < 0 || p.ports[spec.Ports[i].TargetPort] == "" {
		t.Fatalf("the Service %s does not lead from %s to the pod's ports %v: %+v", service, port, p.ports, spec.Ports)
	}
	return p.ports[spec.Ports[i].TargetPort]
}
