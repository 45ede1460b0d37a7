//go:build long

package deploy_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

// The providers check each resource against their schemas. They are mocked, and call no cloud.
func TestTheTerraformModules(t *testing.T) {
	for _, cloud := range []string{"aws", "google", "azure"} {
		t.Run(cloud, func(t *testing.T) {
			tofu, plugins := testbed.OpenTofu(t)
			dir := t.TempDir()
			must(t, os.CopyFS(dir, os.DirFS(filepath.Join("terraform", cloud))))
			for _, args := range [][]string{{"fmt", "-check", "-diff"}, {"init", "-plugin-dir=" + plugins}, {"validate"}, {"test"}} {
				command := exec.Command(tofu, append(args, "-no-color")...)
				command.Dir, command.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "CHECKPOINT_DISABLE=1", "AWS_EC2_METADATA_DISABLED=true"}
				t.Log(testbed.Output(t, command))
			}
		})
	}
}
