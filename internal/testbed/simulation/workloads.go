package simulation

import (
	"fmt"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	kubelet   = "system:node:node-1"
	scheduler = "system:kube-scheduler"
	person    = "alice@example.com"
	widgets   = "widgets.example.com"
	gadgets   = "gadgets.example.com"
)

func account(namespace, name string) string { return "system:serviceaccount:" + namespace + ":" + name }
func controller(name string) string         { return account("kube-system", name) }

// startPod also leaves an event, which expires after an hour.
func (c *Cluster) startPod(at model.Micros, user, namespace, name string) *object {
	pod := c.create(at, user, "pods", namespace, name, 7000)
	c.touch(at+model.Second, scheduler, "create", "/binding", pod)
	c.create(at+model.Second, scheduler, "events", namespace, pod.name+".1", 900).life.To = at + model.Hour
	c.touch(at+5*model.Second, kubelet, "patch", "/status", pod)
	return pod
}

// stopPod is the end of a graceful delete.
func (c *Cluster) stopPod(deleted model.Micros, pod *object) {
	stopped := deleted + c.between(2*model.Second, 90*model.Second)
	c.touch(stopped-model.Second, kubelet, "patch", "/status", pod)
	c.remove(stopped, kubelet, pod)
}

// quiet makes objects that stay: some before the log, and some in its first hour, also among those that come and go.
func (c *Cluster) quiet() {
	for i := range model.Micros(60) {
		c.create(Start-age, person, "configmaps", "archive", fmt.Sprint("old-", i), 9000)
		c.create(Start+i*model.Second, person, "configmaps", "archive", fmt.Sprint("new-", i), 2000)
		c.startPod(Start+i*model.Second, controller("statefulset-controller"), "archive", fmt.Sprint("db-", i))
	}
	for i := range model.Micros(10) {
		c.create(Start+i*model.Second, person, "configmaps", "spark", fmt.Sprint("settings-", i), 3000)
		c.startPod(Start+i*model.Second, person, "spark", fmt.Sprint("history-", i))
		c.create(Start+i*model.Second, person, widgets, "operated", fmt.Sprint("lasting-", i), 12_000)
	}
	large := c.create(Start-age, person, "configmaps", "archive", "large", 100_000)
	c.every(20*model.Minute, func(at model.Micros) {
		c.touch(at, account("archive", "app"), "get", "", large).ResponseBytes = uint32(large.bytes)
	})
	for at := Start; at < c.end; at += 50 * model.Second {
		c.call(at, kubelet, "update", "leases.coordination.k8s.io", "kube-node-lease", "node-1")
	}
}

// deployments roll out about twice a day, and lose a pod to an eviction now and then.
func (c *Cluster) deployments() {
	for app := range 6 {
		pods := make([]*object, 8)
		c.every(3*model.Hour, func(at model.Micros) {
			rollsOut := pods[0] == nil || c.random.IntN(4) == 0
			family, evicted := fmt.Sprintf("app%d-%s-", app, c.suffix()), c.random.IntN(len(pods))
			for i, old := range pods {
				switch at += 20 * model.Second; {
				case old == nil:
				case rollsOut:
					c.touch(at, controller("replicaset-controller"), "delete", "", old)
					c.stopPod(at, old)
				case i == evicted:
					c.touch(at, controller("cluster-autoscaler"), "create", "/eviction", old)
					c.stopPod(at, old)
				default:
					continue
				}
				pods[i] = c.startPod(at, controller("replicaset-controller"), "web", family)
			}
		})
	}
}

// spark deletes by selector. No kubelet has a part in deleting a ConfigMap, or a pod that has finished.
func (c *Cluster) spark() {
	driver := account("spark", "driver")
	c.every(80*model.Minute, func(at model.Micros) {
		job, end, running := c.suffix(), at+c.between(20*model.Minute, 50*model.Minute), c.random.IntN(4)*4
		for i := range 12 {
			pod := c.startPod(at+model.Micros(i)*model.Second, driver, "spark", fmt.Sprintf("job%s-exec-%d", job, i))
			if pod.life.To = end; i < running {
				c.stopPod(end, pod)
			}
		}
		for range 4 {
			c.create(at, driver, "configmaps", "spark", "conf-", 5000).life.To = end
		}
		for _, resource := range []string{"pods", "configmaps"} {
			c.call(end, driver, "deletecollection", resource, "spark", "").LabelSelector = "spark-app-selector=" + c.suffix()
		}
	})
}

// batch runs jobs with a time to live, whose pods the garbage collector deletes. Each night's large one ends in the gap.
func (c *Cluster) batch() {
	run := func(at, lasts model.Micros, pods int) {
		job := c.create(at, controller("cronjob-controller"), "jobs.batch", "batch", "report-"+c.suffix(), 4000)
		c.remove(at+lasts, controller("ttl-after-finished-controller"), job)
		for i := range model.Micros(pods) {
			pod := c.startPod(at+i*model.Second, controller("job-controller"), "batch", job.name+"-")
			c.remove(at+lasts+model.Second, controller("generic-garbage-collector"), pod)
			c.touch(at+lasts+20*model.Second, controller("job-controller"), "patch", "", pod) // Its finalizer.
		}
	}
	c.every(30*model.Minute, func(at model.Micros) { run(at, c.between(model.Hour, 2*model.Hour), 4) })
	for midnight := Start; midnight < c.end; midnight += model.Day {
		run(midnight+100*model.Minute, 80*model.Minute, 10)
	}
}

// previews are namespaces that last some hours. The policy leaves out the namespace controller's requests for half of them.
func (c *Cluster) previews() {
	ci := account("ci", "runner")
	c.every(90*model.Minute, func(at model.Micros) {
		name, end := "preview-"+c.suffix(), at+c.between(3*model.Hour, 5*model.Hour)
		c.call(at, ci, "create", "namespaces", "", name)
		for i := range 5 {
			c.create(at+model.Second, ci, "configmaps", name, fmt.Sprint("values-", i), 6000).life.To = end
			c.stopPod(end, c.startPod(at+model.Second, controller("replicaset-controller"), name, "shop-"))
		}
		c.call(end, ci, "delete", "namespaces", name, name)
		if c.random.IntN(2) == 0 {
			c.call(end+model.Second, controller("namespace-controller"), "deletecollection", "configmaps", name, "")
			c.call(end+model.Second, controller("namespace-controller"), "deletecollection", "pods", name, "")
			c.call(end+2*model.Minute, controller("namespace-controller"), "update", "namespaces/finalize", name, name)
		}
	})
}

// operators' objects go late or unseen: a finalizer holds a widget through repeated deletes, a Service
// takes its Endpoints along, and the gadgets go with their definition.
func (c *Cluster) operators() {
	operator := account("operated", "operator")
	c.every(2*model.Hour, func(at model.Micros) {
		widget, deleted := c.create(at, operator, widgets, "operated", "widget-"+c.suffix(), 4000), at+c.between(6*model.Hour, 10*model.Hour)
		for range 1 + c.random.IntN(6) {
			c.touch(deleted, operator, "delete", "", widget)
			deleted += 16 * model.Minute
		}
		c.touch(deleted, operator, "patch", "", widget)
		widget.life.To = deleted

		service := c.create(at, operator, "services", "operated", widget.name, 1500)
		c.create(at, controller("endpoint-controller"), "endpoints", "operated", widget.name, 1500).life.To = deleted
		c.remove(deleted, controller("generic-garbage-collector"), service)
	})
	const definitions = "customresourcedefinitions.apiextensions.k8s.io"
	for noon := Start + 12*model.Hour; noon < c.end; noon += model.Day {
		c.call(noon, person, "create", definitions, "", gadgets)
		for range 10 {
			c.create(noon+model.Minute, person, gadgets, "operated", "gadget-"+c.suffix(), 3000).life.To = noon + 4*model.Hour
		}
		c.call(noon+4*model.Hour, person, "delete", definitions, "", gadgets)
	}
}

func (c *Cluster) poll() {
	for name, resource := range map[string]string{"pods": "pods", "configmaps": "configmaps", "widgets": widgets} {
		for at := Start + 10*model.Minute + model.Micros(len(name)); at < c.end; at += 20 * model.Minute {
			c.call(at, account(Pollers, name), "list", resource, "", "")
		}
	}
}
