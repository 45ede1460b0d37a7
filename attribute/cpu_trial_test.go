//go:build long

package attribute_test

import (
	"cmp"
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/kubetoll/kubetoll/internal/testbed"
	"github.com/kubetoll/kubetoll/internal/testbed/load"
)

var (
	trialSeed    = flag.Uint64("cpu-seed", 1, "draws the tenants of TestCPUOfRandomTenants")
	trialLength  = flag.Duration("cpu-length", 4*time.Minute, "how long they run together; measuring them alone takes two thirds of that")
	trialTenants = flag.Int("cpu-tenants", 12, "how many there are, up to 17")
	trialOldEtcd = flag.Bool("cpu-old-etcd", false, "runs them on etcd 3.4, where consistent lists do not come from the cache")
	trialVersion = flag.String("cpu-kubernetes", "", "runs them on another release, such as 1.31.4")
	trialFolder  = flag.String("cpu-keep-in", "", "a folder in which it leaves its recording; one that is there already is only scored")
)

// TestCPUOfRandomTenants measures each tenant alone on a real apiserver, runs them together, and scores the attribution
// of that run. Its truth is only as good as the machine is quiet.
func TestCPUOfRandomTenants(t *testing.T) {
	folder := cmp.Or(*trialFolder, t.TempDir())
	trial := load.Trial{
		Seed: *trialSeed, Tenants: *trialTenants, Turn: *trialLength / 90, Together: *trialLength,
		ControlPlaneOptions: testbed.ControlPlaneOptions{OldEtcd: *trialOldEtcd, Version: *trialVersion},
	}
	if _, err := os.Stat(filepath.Join(folder, "cpu.json")); err != nil {
		trial.Record(t, folder)
	}
	expectCPUScores(t, folder, cpuScores{logAlone: 35, cpuHidden: 25, withMetrics: 20})
}
