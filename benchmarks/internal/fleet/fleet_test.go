package fleet

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/kubetoll/kubetoll/ingest/logfile"
	"github.com/kubetoll/kubetoll/internal/model"
)

func TestAFleetHasTheVarietyItClaims(t *testing.T) {
	const requests = 30_000
	shape := Shape{Nodes: 100, Namespaces: 40, Accounts: 300, BodiesOneIn: 4}
	generator, err := New(shape)
	if err != nil {
		t.Fatal(err)
	}
	var log bytes.Buffer
	if _, err := generator.WriteLog(&log, requests, time.Date(2025, 3, 1, 0, 0, 0, 0, time.UTC), time.Hour); err != nil {
		t.Fatal(err)
	}
	decoded, err := logfile.ReadAll(&log)
	if err != nil {
		t.Fatal(err)
	}
	ids, nodes, accounts, namespaces, bodies := map[model.AuditID]bool{}, map[string]bool{}, map[string]bool{}, map[string]bool{}, 0
	for _, r := range decoded {
		ids[r.ID], namespaces[r.Namespace] = true, true
		if user := r.Caller.User; strings.HasPrefix(user, "system:node:") {
			nodes[user] = true
		} else if strings.HasPrefix(user, "system:serviceaccount:") {
			accounts[user] = true
		}
		if r.RequestBytes > 0 {
			bodies++
		}
	}
	if len(ids) != requests || len(nodes) < shape.Nodes || len(namespaces) < shape.Namespaces || len(accounts) < shape.Accounts*9/10 || bodies == 0 {
		t.Errorf("%d IDs, %d nodes, %d namespaces, %d accounts, %d bodies", len(ids), len(nodes), len(namespaces), len(accounts), bodies)
	}
}
