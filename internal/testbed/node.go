package testbed

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"
)

const (
	leaseInterval = 10 * time.Second
	nodeLeases    = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
	microTime     = "2006-01-02T15:04:05.000000Z"
)

func nodeName(i int) string       { return fmt.Sprint("node-", i) }
func nodeUser(node string) string { return "system:node:" + node }

// node does as much of a kubelet's work as rollouts and scheduling need, under a kubelet's identity.
// It ignores failed requests, as the next heartbeat or watch makes up for them.
type node struct {
	name string
	api  *APIClient
}

func (c *Cluster) simulateNode(t T, name string) {
	t.Helper()
	n := node{name, c.Client(c.Token(t, nodeUser(name)))}
	n.api.Header.Set("User-Agent", "kubelet/v1.34.3 (simulated)")
	const room = `{"cpu": "1000", "memory": "4Ti", "pods": "5000"}`
	n.api.Do(t, http.MethodPost, "/api/v1/nodes", fmt.Sprintf(`{"metadata": {"name": %q, "labels": {"kubernetes.io/hostname": %[1]q, "kubernetes.io/os": "linux"}},
		"status": {"capacity": %[2]s, "allocatable": %[2]s, "conditions": [{"type": "Ready", "status": "True", "lastHeartbeatTime": %q}]}}`,
		name, room, time.Now().UTC().Format(time.RFC3339)))
	// Admission taints a new node as not ready, and there may be no controller to lift that.
	c.Admin().Do(t, http.MethodPatch, "/api/v1/nodes/"+name, `{"spec": {"taints": null}}`)
	Eventually(t, "the lease of "+name, func() error {
		return n.api.Try(http.MethodPost, nodeLeases, fmt.Sprintf(`{"metadata": {"name": %q}, "spec": {"holderIdentity": %[1]q, "leaseDurationSeconds": 40}}`, name)).Err
	})

	ctx, stop := context.WithCancel(context.Background())
	var loops sync.WaitGroup
	loops.Go(func() { repeat(ctx, leaseInterval, n.renewLease) })
	loops.Go(func() { repeat(ctx, time.Second, func() { n.watchPods(ctx) }) })
	t.Cleanup(func() {
		stop()
		loops.Wait()
	})
}

func repeat(ctx context.Context, pause time.Duration, step func()) {
	for ctx.Err() == nil {
		step()
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

func (n node) renewLease() {
	n.api.Try(http.MethodPatch, nodeLeases+"/"+n.name, fmt.Sprintf(`{"spec": {"renewTime": %q}}`, time.Now().UTC().Format(microTime)))
}

func (n node) watchPods(ctx context.Context) {
	response, err := n.api.Open(ctx, http.MethodGet, "/api/v1/pods?watch=true&fieldSelector=spec.nodeName%3D"+n.name, "")
	if err != nil {
		return
	}
	defer response.Body.Close()
	for events := json.NewDecoder(response.Body); ; {
		var event struct {
			Type   string
			Object struct {
				Metadata struct{ Namespace, Name, DeletionTimestamp string }
				Status   struct{ Phase string }
			}
		}
		if events.Decode(&event) != nil {
			return
		}
		pod := event.Object
		path := "/api/v1/namespaces/" + pod.Metadata.Namespace + "/pods/" + pod.Metadata.Name
		switch {
		case event.Type == "DELETED":
		case pod.Metadata.DeletionTimestamp != "":
			n.api.Try(http.MethodDelete, path, `{"gracePeriodSeconds": 0}`)
		case pod.Status.Phase == "Pending":
			n.api.Try(http.MethodPatch, path+"/status", fmt.Sprintf(`{"status": {"phase": "Running",
				"conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": %q}]}}`, time.Now().UTC().Format(time.RFC3339)))
		}
	}
}
