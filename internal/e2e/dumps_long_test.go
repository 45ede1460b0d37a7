//go:build long

package e2e

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

// fillTeams returns once the pods run.
func fillTeams(t *testing.T, cluster *testbed.Cluster, teams []string) {
	admin, random, pods := cluster.Admin(), rand.New(rand.NewPCG(1, 1)), 0
	for _, team := range teams {
		cluster.ServiceAccount(t, team, "default")
		replicas, env := 3+random.IntN(40), []string{}
		for i := range 1 + random.IntN(40) {
			env = append(env, fmt.Sprintf(`{"name":"SETTING_%d","value":"%x"}`, i, random.Uint64()))
		}
		admin.Do(t, "POST", "/apis/apps/v1/namespaces/"+team+"/deployments", fmt.Sprintf(`{"metadata":{"name":"app"},"spec":{"replicas":%d,
			"selector":{"matchLabels":{"app":"app"}},"template":{"metadata":{"labels":{"app":"app"}},"spec":{"containers":[{"name":"app",
			"image":"registry.example.com/app:1","env":[%s],"resources":{"requests":{"cpu":"10m"}}}]}}}}`, replicas, strings.Join(env, ",")))
		pods += replicas
		for _, resource := range []string{"configmaps", "secrets"} {
			for i, size := 0, 100<<random.IntN(8); i < 5+random.IntN(30); i++ {
				admin.Do(t, "POST", "/api/v1/namespaces/"+team+"/"+resource,
					fmt.Sprintf(`{"metadata":{"name":"a-%d"},"data":{"text":%q}}`, i, strings.Repeat("abcd", size/2+random.IntN(size))))
			}
		}
	}
	testbed.Eventually(t, "the pods to run", func() error {
		if running := strings.Count(admin.Do(t, "GET", "/api/v1/pods", "").Body, `"phase":"Running"`); running < pods {
			return fmt.Errorf("%d of %d run", running, pods)
		}
		return nil
	})
}

func TestADumpSizesTheListsOfALogThatBeginsLate(t *testing.T) {
	cli := testbed.Kubetoll(t)
	policy := cli.File("policy.json", `{"apiVersion":"audit.k8s.io/v1","kind":"Policy","omitStages":["RequestReceived"],"rules":[{"level":"Metadata"}]}`)
	cluster := testbed.ControlPlane(t, testbed.ControlPlaneOptions{AuditPolicy: policy, Scheduler: true, ControllerManager: true, Nodes: 3})
	teams := []string{"shop", "search", "ledger", "mail", "maps", "media"}
	fillTeams(t, cluster, teams)
	clients := map[string]*testbed.APIClient{}
	for _, team := range teams {
		clients[team] = cluster.Client(cluster.ServiceAccount(t, team, "poller", "cluster-admin"))
		clients[team].Header.Set("User-Agent", "OpenAPI-Generator/31.0.0/python")
	}
	read := func(bytes []byte, err error) string {
		if err != nil {
			t.Fatal(err)
		}
		return string(bytes)
	}
	dump := func(name, flag string) string {
		return cli.File(name, read(cluster.Kubectl(t, "get", "namespaces,nodes,all,configmaps,secrets", "-A", "-o", "json", flag).Output()))
	}
	whole, plain := dump("whole.json", "--show-managed-fields"), dump("plain.json", "--show-managed-fields=false")
	before := read(os.ReadFile(cluster.APIServers[0].AuditLog))

	truth, total := map[string]float64{}, 0.0
	for range 10 {
		for _, team := range teams {
			for _, resource := range []string{"pods", "configmaps", "secrets"} {
				bytes := float64(len(clients[team].Do(t, "GET", "/api/v1/namespaces/"+team+"/"+resource, "").Body))
				truth[team+"\t"+resource], total = truth[team+"\t"+resource]+bytes, total+bytes
			}
		}
	}
	cluster.Admin().Do(t, "GET", "/version", "")
	all := read(os.ReadFile(cluster.APIServers[0].AuditLog))
	log := cli.File("audit.log", all[strings.LastIndex(before, "\n")+1:strings.LastIndex(all, "\n")+1])

	for i, c := range []struct {
		inputs []string
		most   float64
	}{{[]string{log}, math.Inf(1)}, {[]string{log, plain}, 15}, {[]string{log, whole}, 12}} {
		data := []string{"--data", fmt.Sprint(cli.Dir, "/data-", i)}
		cli.Run(append(append([]string{"import"}, data...), c.inputs...)...)
		wrong := total
		for row := range strings.Lines(cli.Run(append(append([]string{"sql"}, data...), "--format", "tsv",
			"SELECT namespace, resource, sum(bytes) FROM current_usage WHERE component = 'poller' GROUP BY ALL")...)) {
			fields := strings.Fields(row)
			got, _ := strconv.ParseFloat(fields[2], 64)
			want := truth[fields[0]+"\t"+fields[1]]
			wrong += math.Abs(got-want) - want
		}
		t.Logf("%v: the lists are off by %.1f%%", c.inputs, 100*wrong/total)
		if 100*wrong/total > c.most {
			t.Errorf("that is over %g%%", c.most)
		}
	}
}
