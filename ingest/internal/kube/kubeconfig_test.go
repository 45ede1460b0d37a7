package kube

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
)

func TestASlipInAKubeconfigIsNamed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	if err := os.WriteFile(path, []byte("users:\n- name: a\n  user:\n\ttoken: hunter2\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := ForCluster(model.Cluster{Kubeconfig: path})
	if err == nil || !strings.Contains(err.Error(), path+": line 4: it is indented with a tab") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("the error is %v", err)
	}
}
