package deploy_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

func TestTheSystemdUnitsCommandServes(t *testing.T) {
	t.Parallel()
	var args []string
	moved := []string{"/usr/local/lib/kubetoll", filepath.Dir(testbed.Library(t))}
	env := map[string]string{}
	for line := range strings.Lines(readFile(t, "systemd/kubetoll.service")) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), "="); key {
		case "ExecStart":
			args = strings.Fields(value)[1:]
		case "StateDirectory":
			moved = append(moved, "/var/lib/"+value, t.TempDir())
		case "Environment":
			for assignment := range strings.FieldsSeq(value) {
				name, value, _ := strings.Cut(assignment, "=")
				env[name] = value
			}
		}
	}
	service := startContainer(t, args, env, moved...)
	service.awaitPage(t, "http://"+service.addrs[9090]+"/readyz", "")
	sent := postRecording(t, service.Run("webhook-config", "--cluster=prod", "--url=https://"+service.addrs[8443], "--out=-"))
	service.awaitCount(t, "SELECT count() FROM requests", sent)
	service.stop(t)
}
