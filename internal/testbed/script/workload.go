package script

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

const Start = 1_488_326_400 * model.Second // 2017-03-01

// Workload scripts callers for some time from Start.
type Workload struct {
	Length   model.Micros
	random   *rand.Rand
	Requests []model.Request
}

func NewWorkload(seed uint64, length model.Micros) *Workload {
	return &Workload{Length: length, random: rand.New(rand.NewPCG(seed, 0))}
}

func AccountOf(namespace, name string) string {
	return "system:serviceaccount:" + namespace + ":" + name
}

// Request makes a request that succeeds. The resource reads as in a report, and the object as namespace/name.
func Request(user, verb, resource, object string, changes ...func(*model.Request)) model.Request {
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

func Failing(code uint16) func(*model.Request)    { return func(r *model.Request) { r.Code = code } }
func Lasting(d model.Micros) func(*model.Request) { return func(r *model.Request) { r.Ended = d } }
func UsingAgent(agent string) func(*model.Request) {
	return func(r *model.Request) { r.Caller.UserAgent = agent }
}
func OnNode(n int) func(*model.Request) {
	return func(r *model.Request) { r.Caller.Node = fmt.Sprint("node-", n) }
}
func Selecting(labels string) func(*model.Request) {
	return func(r *model.Request) { r.LabelSelector = labels }
}
func Paged(r *model.Request) { r.Call.Limit = 500 }

func (w *Workload) At(offset model.Micros, r model.Request) {
	if offset < w.Length {
		binary.BigEndian.PutUint64(r.ID.UUID[:], uint64(len(w.Requests)))
		r.Received, r.Ended = Start+offset, Start+offset+r.Ended
		w.Requests = append(w.Requests, r)
	}
}

func (w *Workload) UpTo(most model.Micros) model.Micros {
	return model.Micros(w.random.Int64N(int64(most)))
}

// Every repeats a request on a timer that starts at a random moment.
func (w *Workload) Every(period model.Micros, r model.Request) {
	w.Between(w.UpTo(period), w.Length, period, r)
}

func (w *Workload) Between(from, to, period model.Micros, r model.Request) {
	for offset := from; offset < to; offset += period {
		w.At(offset, r)
	}
}

// Informer lists, and then renews its watch every 5 to 10 minutes. All of them list again when the apiserver restarts.
func (w *Workload) Informer(user, resource string, changes ...func(*model.Request)) {
	for _, start := range []model.Micros{0, w.Length / 3, 2 * w.Length / 3} {
		w.At(start, Request(user, "list", resource, "", append(changes, func(r *model.Request) { r.Call.Traits = model.AnyVersion })...))
		for offset, end := start+1000, start+w.Length/3; offset < end; {
			duration := min(5*model.Minute+w.UpTo(5*model.Minute), end-offset)
			w.At(offset, Request(user, "watch", resource, "", append(changes, Lasting(duration))...))
			offset += duration
		}
	}
}

// WellBehaved adds callers that act as client libraries and common tools do.
func (w *Workload) WellBehaved() {
	const leases = "leases.coordination.k8s.io"
	for n := range 20 {
		kubelet := fmt.Sprint("system:node:node-", n)
		w.Informer(kubelet, "pods", UsingAgent("kubelet/v1.34.3"))
		w.Every(10*model.Second, Request(kubelet, "update", leases, fmt.Sprint("kube-node-lease/node-", n), UsingAgent("kubelet/v1.34.3")))
		w.Informer(AccountOf("logging", "shipper"), "pods", OnNode(n))
		w.Every(model.Minute, Request(AccountOf("logging", "shipper"), "get", "configmaps", "logging/settings", OnNode(n)))
		w.Informer(AccountOf(fmt.Sprint("shop-", n), "operator"), "deployments.apps")
	}
	operator := AccountOf("db", "operator")
	w.Every(2*model.Second, Request(operator, "update", leases, "db/lock"))
	for range 3 {
		w.Every(2*model.Second, Request(operator, "get", leases, "db/lock"))
	}
	w.Every(2*model.Second, Request(AccountOf("ingress", "old"), "update", "configmaps", "ingress/ingress-controller-leader"))
	w.Every(10*model.Second, Request(AccountOf("kube-system", "autoscaler"), "update", "configmaps", "kube-system/status"))
	w.Every(15*model.Second, Request(AccountOf("scaling", "recommender"), "list", "pods.metrics.k8s.io", ""))
	w.Every(model.Second, Request(AccountOf("kube-system", "job-controller"), "update", "jobs.batch/status", "db/migrate", Failing(409)))
	w.Every(5*model.Second, Request("system:kube-scheduler", "list", "nodes", "", UsingAgent("kube-scheduler/v1.34.3")))
	w.Every(30*model.Second, Request(AccountOf("kube-system", "second"), "create", "pods/binding", "db/pod", UsingAgent("kube-scheduler/v1.34.3")))
	w.Between(0, 2*model.Minute, 20*model.Second, Request("ann", "list", "pods", "", Paged, UsingAgent("kubectl/v1.34.0")))
	// A controller's backoff doubles from 5 ms.
	for offset, wait := model.Micros(0), model.Micros(5000); offset < w.Length; offset, wait = offset+wait, min(2*wait, 1000*model.Second) {
		w.At(offset, Request(operator, "get", "secrets", "db/not-yet", Failing(404)))
	}
	for i := range 100 {
		w.At(w.UpTo(w.Length), Request(operator, "get", "services", fmt.Sprint("db/new-", i), Failing(404)))
	}
	for range 3 {
		w.At(w.UpTo(w.Length), Request(AccountOf("ci", "deployer"), "list", "secrets", "db", Selecting("owner=helm")))
	}
}
