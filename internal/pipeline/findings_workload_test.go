package pipeline

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

const workloadStart = 1_488_326_400 * model.Second // 2017-03-01

// workload scripts callers for some time from workloadStart.
type workload struct {
	length   model.Micros
	random   *rand.Rand
	requests []model.Request
}

func newWorkload(seed uint64, length model.Micros) *workload {
	return &workload{length: length, random: rand.New(rand.NewPCG(seed, 0))}
}

func accountOf(namespace, name string) string {
	return "system:serviceaccount:" + namespace + ":" + name
}

// scripted makes a request that succeeds. The resource reads as in a report, and the object as namespace/name.
func scripted(user, verb, resource, object string, changes ...func(*model.Request)) model.Request {
	call := model.Call{Verb: verb, Version: "v1"}
	resource, call.Subresource, _ = strings.Cut(resource, "/")
	call.Resource, call.Group, _ = strings.Cut(resource, ".")
	r := model.Request{
		Caller: &model.Caller{User: user, UserAgent: "app/v1 (linux/amd64)"}, Call: &call,
		Ended: 5000, Code: 200, Stage: model.ResponseComplete,
	}
	r.Namespace, r.Name, _ = strings.Cut(object, "/")
	for _, change := range changes {
		change(&r)
	}
	return r
}

func failing(code uint16) func(*model.Request)    { return func(r *model.Request) { r.Code = code } }
func lasting(d model.Micros) func(*model.Request) { return func(r *model.Request) { r.Ended = d } }
func usingAgent(agent string) func(*model.Request) {
	return func(r *model.Request) { r.Caller.UserAgent = agent }
}
func onNode(n int) func(*model.Request) {
	return func(r *model.Request) { r.Caller.Node = fmt.Sprint("node-", n) }
}
func selecting(labels string) func(*model.Request) {
	return func(r *model.Request) { r.LabelSelector = labels }
}
func paged(r *model.Request) { r.Call.Limit = 500 }

func (w *workload) at(offset model.Micros, r model.Request) {
	if offset < w.length {
		binary.BigEndian.PutUint64(r.ID.UUID[:], uint64(len(w.requests)))
		r.Received, r.Ended = workloadStart+offset, workloadStart+offset+r.Ended
		w.requests = append(w.requests, r)
	}
}

func (w *workload) upTo(most model.Micros) model.Micros {
	return model.Micros(w.random.Int64N(int64(most)))
}

// every repeats a request on a timer that starts at a random moment.
func (w *workload) every(period model.Micros, r model.Request) {
	w.between(w.upTo(period), w.length, period, r)
}

func (w *workload) between(from, to, period model.Micros, r model.Request) {
	for offset := from; offset < to; offset += period {
		w.at(offset, r)
	}
}

// informer lists, and then renews its watch every 5 to 10 minutes. All of them list again when the apiserver restarts.
func (w *workload) informer(user, resource string, changes ...func(*model.Request)) {
	for _, start := range []model.Micros{0, w.length / 3, 2 * w.length / 3} {
		w.at(start, scripted(user, "list", resource, "", append(changes, func(r *model.Request) { r.Call.Traits = model.AnyVersion })...))
		for offset, end := start+1000, start+w.length/3; offset < end; {
			duration := min(5*model.Minute+w.upTo(5*model.Minute), end-offset)
			w.at(offset, scripted(user, "watch", resource, "", append(changes, lasting(duration))...))
			offset += duration
		}
	}
}

// wellBehaved adds callers that act as client libraries and common tools do.
func (w *workload) wellBehaved() {
	const leases = "leases.coordination.k8s.io"
	for n := range 20 {
		kubelet := fmt.Sprint("system:node:node-", n)
		w.informer(kubelet, "pods", usingAgent("kubelet/v1.34.3"))
		w.every(10*model.Second, scripted(kubelet, "update", leases, fmt.Sprint("kube-node-lease/node-", n), usingAgent("kubelet/v1.34.3")))
		w.informer(accountOf("logging", "shipper"), "pods", onNode(n))
		w.every(model.Minute, scripted(accountOf("logging", "shipper"), "get", "configmaps", "logging/settings", onNode(n)))
		w.informer(accountOf(fmt.Sprint("shop-", n), "operator"), "deployments.apps")
	}
	operator := accountOf("db", "operator")
	w.every(2*model.Second, scripted(operator, "update", leases, "db/lock"))
	for range 3 {
		w.every(2*model.Second, scripted(operator, "get", leases, "db/lock"))
	}
	w.every(2*model.Second, scripted(accountOf("ingress", "old"), "update", "configmaps", "ingress/ingress-controller-leader"))
	w.every(10*model.Second, scripted(accountOf("kube-system", "autoscaler"), "update", "configmaps", "kube-system/status"))
	w.every(15*model.Second, scripted(accountOf("scaling", "recommender"), "list", "pods.metrics.k8s.io", ""))
	w.every(model.Second, scripted(accountOf("kube-system", "job-controller"), "update", "jobs.batch/status", "db/migrate", failing(409)))
	w.every(5*model.Second, scripted("system:kube-scheduler", "list", "nodes", "", usingAgent("kube-scheduler/v1.34.3")))
	w.every(30*model.Second, scripted(accountOf("kube-system", "second"), "create", "pods/binding", "db/pod", usingAgent("kube-scheduler/v1.34.3")))
	w.between(0, 2*model.Minute, 20*model.Second, scripted("ann", "list", "pods", "", paged, usingAgent("kubectl/v1.34.0")))
	// A controller's backoff doubles from 5 ms.
	for offset, wait := model.Micros(0), model.Micros(5000); offset < w.length; offset, wait = offset+wait, min(2*wait, 1000*model.Second) {
		w.at(offset, scripted(operator, "get", "secrets", "db/not-yet", failing(404)))
	}
	for i := range 100 {
		w.at(w.upTo(w.length), scripted(operator, "get", "services", fmt.Sprint("db/new-", i), failing(404)))
	}
	for range 3 {
		w.at(w.upTo(w.length), scripted(accountOf("ci", "deployer"), "list", "secrets", "db", selecting("owner=helm")))
	}
}
