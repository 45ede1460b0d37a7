package e2e

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/testbed"
	"github.com/kubetoll/kubetoll/internal/testbed/script"
)

// sharedLevel gives the tenants a few seats between them, and no queue.
const sharedLevel = `
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: tenants}
spec: {type: Limited, limited: {nominalConcurrencyShares: 10, borrowingLimitPercent: 0, limitResponse: {type: Reject}}}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: tenants}
spec:
  priorityLevelConfiguration: {name: tenants}
  matchingPrecedence: 8000
  rules:
    - subjects: [{kind: Group, group: {name: "system:serviceaccounts"}}]
      resourceRules: [{verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: ["*"], clusterScope: true}]
`

type topRow struct {
	Caller, Role string
	Teams        []string
	Throttled    int
}

func TestTopNamesAFloodAndItsFlowSchemaContainsIt(t *testing.T) {
	c := &observedCluster{cli: onServer(testbed.Kubetoll(t), testbed.ClickHouseHTTP(t))}
	addr, console := testbed.FreeAddr(t), testbed.FreeAddr(t)
	hook, token := newAuditHook(t, c.cli, "prod", addr), strings.TrimSpace(c.cli.Run("token", "create", "--admin"))
	c.serve = startListening(t, c.cli, "serve", addr, "--console", console, "--scrape-interval", "2s")
	c.Cluster = testbed.ControlPlane(t, testbed.ControlPlaneOptions{
		AuditPolicy: hook.policy(), AuditWebhook: hook.kubeconfig(), Flags: []string{"--max-requests-inflight=40", "--max-mutating-requests-inflight=10"},
	})
	c.cli.Run("recompute", "--config", c.cli.File("kubetoll.yaml", fmt.Sprintf(`
owners: {rules: [{namespace: batch, team: data}, {namespace: shop, team: checkout}]}
clusters: {prod: {kubeconfig: %q, apiservers: [%q]}}`, c.Kubeconfig(t, c.Token(t, testbed.Admin)), c.APIServers[0].URL)))
	c.Apply(t, sharedLevel)
	flooder, victim := c.ServiceAccount(t, "batch", "flooder", "cluster-admin"), c.Connect(t, c.ServiceAccount(t, "shop", "till", "cluster-admin"))
	for i := range 4 {
		c.Admin().Do(t, http.MethodPost, "/api/v1/namespaces/batch/configmaps", fmt.Sprintf(`{"metadata": {"name": "c%d"}, "data": {"text": %q}}`, i, strings.Repeat("x", 200_000)))
	}
	c.awaitSQL(t, "SELECT count() > 0 FROM scrapes", "1")

	flooding, stop := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	defer callers.Wait()
	defer stop()
	// servedInARow is the victim's.
	var servedInARow, floodServed atomic.Int64
	repeat := func(call func()) {
		callers.Go(func() {
			for ; flooding.Err() == nil; time.Sleep(50 * time.Millisecond) {
				call()
			}
		})
	}
	began := time.Now()
	for range 8 {
		// A slow reader holds its seats, and spares the test the CPU.
		client := c.ConnectSlowly(t, flooder, 2<<20)
		repeat(func() {
			if client.Try(http.MethodGet, "/api/v1/namespaces/batch/configmaps", "").Err == nil {
				floodServed.Add(1)
			}
		})
	}
	repeat(func() {
		if servedInARow.Add(1); victim.Try(http.MethodGet, "/api/v1/namespaces/shop/serviceaccounts/till", "").Err != nil {
			servedInARow.Store(0)
		}
	})

	c.await(t, "top to tell the cause from its victim", func() error {
		rows := runForJSON[struct{ Rows []topRow }](t, c.cli, "top", "--from", "-1m").Rows
		plays := func(namespace, name, team, role string) bool {
			return slices.ContainsFunc(rows, func(r topRow) bool {
				return r.Caller == script.AccountOf(namespace, name) && r.Role == role && r.Throttled > 0 && slices.Equal(r.Teams, []string{team})
			})
		}
		if !plays("batch", "flooder", "data", "cause") || !plays("shop", "till", "checkout", "victim") {
			return fmt.Errorf("got %+v", rows)
		}
		return nil
	})
	t.Logf("%s after the flood began:\n%s", time.Since(began).Round(100*time.Millisecond), c.cli.Run("top", "--top", "5", "--from", "-30s"))
	c.await(t, "health to show the throttling", func() error {
		health := runForJSON[model.Health](t, c.cli, "health")
		if health.Score == nil || *health.Score > 70 || !slices.ContainsFunc(health.Breaches, func(b model.Breach) bool {
			return b.ID == model.APIServerThrottled && b.Ongoing && len(b.Causes) == 1 && b.Causes[0].User == script.AccountOf("batch", "flooder") && len(b.Victims) > 0
		}) {
			return fmt.Errorf("got %+v", health)
		}
		return nil
	})
	t.Log(c.cli.Run("health"))

	status, schema := (&consoleSite{url: "http://" + console}).get(t, token, "/live/flowcontrol.yaml?in=prod&user="+script.AccountOf("batch", "flooder"))
	if status != http.StatusOK || strings.Count(schema, "kind: FlowSchema") != 1 {
		t.Fatalf("the console answers %d for the flooder's FlowSchema:\n%s", status, schema)
	}
	t.Logf("the FlowSchema came %s after the flood began", time.Since(began).Round(100*time.Millisecond))
	c.Apply(t, schema)
	servedInARow.Store(0)
	floodServed.Store(0)
	testbed.Eventually(t, "the victim to be served while the flood goes on", func() error {
		if servedInARow.Load() < 40 || floodServed.Load() < 2 {
			return fmt.Errorf("it got %d answers in a row, and the flood %d", servedInARow.Load(), floodServed.Load())
		}
		return nil
	})
}
