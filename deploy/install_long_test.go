//go:build long

package deploy_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

func TestInstallingFromAGitURL(t *testing.T) {
	scratch := t.TempDir()
	origin, clone, bin := filepath.Join(scratch, "origin.git"), filepath.Join(scratch, "clone"), filepath.Join(scratch, "bin")
	git := func(args ...string) {
		testbed.Output(t, exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"}, args...)...))
	}
	// The origin holds the working tree, committed or not.
	git("init", "--bare", origin)
	git("-C", testbed.Root(t), "--git-dir", origin, "--work-tree", ".", "add", "--all")
	git("-C", testbed.Root(t), "--git-dir", origin, "--work-tree", ".", "commit", "--message", "The working tree")
	git("clone", "file://"+origin, clone)

	install := exec.Command("make", "-C", clone, "install")
	install.Env = append(os.Environ(), "GOBIN="+bin)
	testbed.Output(t, install)
	must(t, os.RemoveAll(clone))
	expectMainJob(t, filepath.Join(bin, "kubetoll"))
}
