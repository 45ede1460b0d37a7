package main

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/internal/testbed"
	"github.com/kubetoll/kubetoll/internal/testbed/load"
)

// componentsSuite measures how the control plane's CPU divides among its components. Deployments
// roll out on simulated nodes, while programs read and write about as much as the controllers do.
func componentsSuite(b *bench) {
	const (
		nodes, deployments, fullSeconds = 12, 30, 45
		step, stepsPerRollout           = 100 * time.Millisecond, 30
	)
	cluster := load.Start(b, testbed.ControlPlaneOptions{Scheduler: true, ControllerManager: true, Nodes: nodes})
	api := cluster.Connect(b, cluster.ServiceAccount(b, "shop", "app", "cluster-admin")).With("Accept-Encoding", "gzip")
	load.ConfigMaps.Fill(b, cluster, "shop", 2, 3000)
	load.Deployments.Fill(b, cluster, "shop", deployments, 1000)
	testbed.Eventually(b, "the first pods to run", func() error {
		if running := strings.Count(cluster.Admin().Do(b, http.MethodGet, load.Pods.In("shop"), "").Body, `"phase":"Running"`); running < 3*deployments {
			return fmt.Errorf("%d of them run", running)
		}
		return nil
	})

	names := []string{"apiserver", "etcd", "scheduler", "controller manager"}
	processes := []*testbed.Process{cluster.APIServers[0].Process, cluster.Etcd, cluster.Scheduler.Process, cluster.ControllerManager.Process}
	used, total := make([]float64, len(processes)), 0.0
	for i, process := range processes {
		used[i] = -process.CPU(b).Seconds()
	}
	settings := load.ConfigMaps.In("shop") + "/object-"
	for i := range b.sized(fullSeconds * int(time.Second/step)) {
		change := fmt.Sprintf(`{"metadata":{"annotations":{"round":"%d"}}}`, i+1)
		api.Do(b, http.MethodGet, settings+"0", "")
		switch {
		case i%stepsPerRollout == 0:
			api.Do(b, http.MethodPatch, fmt.Sprint(load.Deployments.In("shop"), "/object-", i/stepsPerRollout%deployments), `{"spec":{"template":`+change+`}}`)
		case i%10 == 1:
			api.Do(b, http.MethodGet, load.Pods.In(""), "")
		case i%2 == 0:
			api.Do(b, http.MethodPatch, settings+"1", change)
		}
		time.Sleep(step)
	}
	for i, process := range processes {
		used[i] += process.CPU(b).Seconds()
		total += used[i]
	}
	for i, name := range names {
		show(name, "%5.2f CPU-seconds, %4.1f%%", used[i], 100*used[i]/total)
	}
}
