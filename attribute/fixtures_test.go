package attribute_test

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/internal/model"
)

// noon is 2026-11-30 12:00 UTC, twelve hours before a month ends.
const noon = 1796040000 * model.Second

const (
	scheduler            = "system:kube-scheduler"
	controllerManager    = "system:kube-controller-manager"
	replicaSetController = "system:serviceaccount:kube-system:replicaset-controller"
	garbageCollector     = "system:serviceaccount:kube-system:generic-garbage-collector"
	kubelet              = "system:node:node-1"
)

func account(namespace, name string) string { return "system:serviceaccount:" + namespace + ":" + name }

// call adds a successful request at some time after noon. The target reads "pods/status web/name",
// "deployments.apps web" or "nodes /name". The pointer holds until the next call.
func (w *world) call(after model.Micros, user, verb, target string) *model.Request {
	resource, object, _ := strings.Cut(target, " ")
	resource, subresource, _ := strings.Cut(resource, "/")
	resource, group, _ := strings.Cut(resource, ".")
	namespace, name, _ := strings.Cut(object, "/")
	request := model.Request{
		Received: noon + after, Ended: noon + after, Namespace: namespace, Name: name, Code: 200, Stage: model.ResponseComplete,
		Caller: &model.Caller{User: user, UserAgent: "OpenAPI-Generator/31.0.0/python"},
		Call:   &model.Call{Verb: verb, Group: group, Resource: resource, Subresource: subresource},
	}
	if verb == "create" {
		request.Code = 201
	}
	binary.BigEndian.PutUint64(request.ID.UUID[:], uint64(len(w.requests)+1))
	w.requests = append(w.requests, request)
	return &w.requests[len(w.requests)-1]
}

func (w *world) watch(from, to model.Micros, user, target string) *model.Request {
	request := w.call(from, user, "watch", target)
	request.Ended = noon + to
	return request
}

// measure gives a request a span.
func (w *world) measure(request *model.Request, bytes int64) {
	w.spans = append(w.spans, model.Span{ID: request.ID.UUID, Start: request.Received, End: request.Ended, WireBytes: bytes})
}

// apiserver counts responses as the real one's metrics do.
type apiserver struct {
	instance string
	started  model.Micros
	served   []served
}

type served struct {
	at    model.Micros
	cell  model.Cell
	bytes int64
}

func newAPIServer(instance string) *apiserver {
	return &apiserver{instance: instance, started: noon - model.Day}
}

func (a *apiserver) serve(request *model.Request, bytes int64) {
	cell := kube.OperationOf(request.Call).Cell
	switch {
	case cell.Verb != "LIST" && cell.Verb != "WATCH":
		cell.Scope = "resource"
	case request.Namespace != "":
		cell.Scope = "namespace"
	default:
		cell.Scope = "cluster"
	}
	a.served = append(a.served, served{request.Ended, cell, bytes})
}

// scrape reads the counters at some time after noon.
func (a *apiserver) scrape(after model.Micros) model.Scrape {
	scrape := model.Scrape{Component: model.APIServer, Instance: a.instance, At: noon + after, ProcessStart: a.started, Version: "1.34"}
	index := map[model.Cell]int{}
	for _, s := range a.served {
		if s.at < a.started || s.at >= scrape.At {
			continue
		}
		if _, ok := index[s.cell]; !ok {
			index[s.cell], scrape.Cells = len(scrape.Cells), append(scrape.Cells, model.CellTotals{Cell: s.cell})
		}
		totals := &scrape.Cells[index[s.cell]]
		totals.Requests++
		if s.cell.Verb == "GET" || s.cell.Verb == "LIST" || s.cell.Verb == "WATCH" {
			totals.Responses, totals.Bytes = totals.Responses+1, totals.Bytes+s.bytes
		}
	}
	return scrape
}

// scrapeEvery15s includes both ends.
func (w *world) scrapeEvery15s(a *apiserver, from, to model.Micros) {
	for at := from; at <= to; at += 15 * model.Second {
		w.scrapes = append(w.scrapes, a.scrape(at))
	}
}

func where(usage []model.Usage, keep func(*model.Usage) bool) (kept []model.Usage) {
	for i := range usage {
		if keep(&usage[i]) {
			kept = append(kept, usage[i])
		}
	}
	return kept
}

func of(usage []model.Usage, user string) []model.Usage {
	return where(usage, func(u *model.Usage) bool { return u.User == user })
}

func total(usage []model.Usage) model.Quantities {
	return sumBy(usage, func(*model.Usage) string { return "all" })["all"]
}

// only picks one driver from sums, without the zeros.
func only(sums map[string]model.Quantities, driver func(model.Quantities) int64) map[string]int64 {
	picked := map[string]int64{}
	for key, sum := range sums {
		if driver(sum) != 0 {
			picked[key] = driver(sum)
		}
	}
	return picked
}

func requests(q model.Quantities) int64  { return q.Requests }
func bytesOf(q model.Quantities) int64   { return q.Bytes }
func byteHours(q model.Quantities) int64 { return q.ByteHours }

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func near(t *testing.T, what string, got, want int64, tolerance float64) {
	t.Helper()
	if off := float64(got-want) / float64(want); off > tolerance || off < -tolerance {
		t.Errorf("%s: got %d, want %d within %g%%", what, got, want, 100*tolerance)
	}
}
