package deploy_test

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

const installDir = "/etc/kubernetes/kubetoll"

// kubeadmFlags returns the audit flags of the static pod that kubeadm makes of a ClusterConfiguration.
func kubeadmFlags(t *testing.T, configuration string) []string {
	t.Helper()
	version := decode[struct{ APIVersion string }](t, configuration).APIVersion
	dir := t.TempDir()
	// With these given, kubeadm looks nothing up. A dry run only writes the address into the manifest.
	config := testbed.WriteFile(t, filepath.Join(dir, "kubeadm.yaml"), configuration+`
kubernetesVersion: v1.34.3
---
apiVersion: `+version+`
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: 192.0.2.1}
nodeRegistration: {name: node, criSocket: "unix://`+dir+`/none.sock"}
`)
	kubeadm := testbed.Tool(t, "kubeadm")
	testbed.Output(t, exec.Command(kubeadm, "config", "validate", "--config", config))
	render := exec.Command(kubeadm, "init", "phase", "control-plane", "apiserver", "--dry-run", "--config", config)
	render.Env = []string{"KUBEADM_INIT_DRYRUN_DIR=" + dir}
	testbed.Output(t, render)
	manifests, _ := filepath.Glob(filepath.Join(dir, "*", "kube-apiserver.yaml"))
	manifests = append(manifests, filepath.Join(dir, "kube-apiserver.yaml"))

	apiserver := decode[pod](t, readFile(t, manifests[0])).Spec.Containers[0]
	if !slices.ContainsFunc(apiserver.VolumeMounts, func(m volumeMount) bool { return m.MountPath == installDir }) {
		t.Errorf("the apiserver does not mount %s", installDir)
	}
	return slices.DeleteFunc(apiserver.Command, func(flag string) bool { return !strings.HasPrefix(flag, "--audit-") })
}

func rancherFlags(t *testing.T, file string) (flags []string) {
	t.Helper()
	config := decode[struct {
		Policy string   `json:"audit-policy-file"`
		Args   []string `json:"kube-apiserver-arg+"`
	}](t, readFile(t, file))
	if config.Policy != "" {
		flags = append(flags, "--audit-policy-file="+config.Policy)
	}
	for _, arg := range config.Args {
		flags = append(flags, "--"+arg)
	}
	return flags
}

func TestEachDistributionGetsTheFlagsThatWebhookConfigPrints(t *testing.T) {
	want := strings.Fields(testbed.Kubetoll(t).Run("webhook-config", "--cluster=prod", "--url=https://127.0.0.1:8443", "--out=out", "--install-dir="+installDir))
	slices.Sort(want)
	kind := decode[struct {
		Nodes []struct{ KubeadmConfigPatches []string }
	}](t, readFile(t, "apiserver/kind.yaml"))
	for name, got := range map[string][]string{
		"kubeadm": kubeadmFlags(t, readFile(t, "apiserver/kubeadm.yaml")),
		"kind":    kubeadmFlags(t, "apiVersion: kubeadm.k8s.io/v1beta3\n"+kind.Nodes[0].KubeadmConfigPatches[0]),
		"k3s":     rancherFlags(t, "apiserver/k3s.yaml"),
		"rke2":    rancherFlags(t, "apiserver/rke2.yaml"),
	} {
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("%s gives %q, want %q", name, got, want)
		}
	}
}
