package attribute_test

import (
	"fmt"
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
)

func (w *world) createPods(after model.Micros, namespace string, pods int) {
	for range pods {
		w.call(after, "alice", "create", fmt.Sprintf("pods %s/pod%d", namespace, len(w.requests)))
	}
}

func TestASharedListIsSplitByTheObjectsThatExistedThen(t *testing.T) {
	for _, listed := range []model.Micros{10 * model.Minute, 3 * model.Hour} {
		var w world
		w.createPods(0, "web", 3)
		w.createPods(0, "search", 1)
		w.call(model.Minute, "alice", "create", "pods gone/a")
		w.call(2*model.Minute, "alice", "delete", "pods gone/a")
		w.call(3*model.Minute, kubelet, "delete", "pods gone/a")
		w.measure(w.call(listed, scheduler, "list", "pods"), 1001)
		w.createPods(listed+model.Minute, "late", 5)

		sums := sumBy(of(w.usage(), scheduler), byNamespace)
		near(t, "the CPU of web", sums["web"].CPUMicros, 3*sums["search"].CPUMicros, 0.01)
		sums["web"], sums["search"] = butCPU(sums["web"]), butCPU(sums["search"])
		equal(t, "shares", sums, map[string]model.Quantities{"web": {Requests: 750_000, Bytes: 751}, "search": {Requests: 250_000, Bytes: 250}})
	}
}

func TestAnInventoryCountsTheObjectsThatTheLogNeverMet(t *testing.T) {
	w := world{inventory: &model.Inventory{At: noon - model.Hour, Counts: []model.ObjectCount{
		{Resource: "pods", Namespace: "quiet", Objects: 9},
	}}}
	w.createPods(0, "web", 1)
	w.measure(w.call(model.Minute, scheduler, "list", "pods"), 1000)
	equal(t, "bytes", only(sumBy(of(w.usage(), scheduler), byNamespace), bytesOf), map[string]int64{"quiet": 900, "web": 100})
}

func TestObjectsThatOnlyTheGaugeShowsAreNotChargedToTheLoggedNamespace(t *testing.T) {
	var w world
	w.createPods(model.Second, "web", 10)
	w.measure(w.call(model.Minute, scheduler, "list", "pods"), 1000)
	w.scrapes = []model.Scrape{gauged(0, "pods", 90, -1)}
	equal(t, "bytes", only(sumBy(of(w.usage(), scheduler), byNamespace), bytesOf), map[string]int64{model.Platform: 900, "web": 100})
}

func TestASharedWatchIsSplitByTheEventsDuringIt(t *testing.T) {
	for _, slot := range []model.Micros{model.Hour, model.Minute} {
		w := world{slot: slot}
		w.createPods(10*model.Minute, "before", 50)
		w.createPods(57*model.Minute, "web", 1)
		w.createPods(61*model.Minute, "search", 3)
		w.createPods(70*model.Minute, "after", 50)
		w.measure(w.watch(55*model.Minute, 65*model.Minute, scheduler, "pods"), 4000)

		usage := of(w.usage(), scheduler)
		equal(t, "bytes", only(sumBy(usage, byNamespace), bytesOf), map[string]int64{"web": 1000, "search": 3000})
		equal(t, "requests", total(usage).Requests, model.OneRequest)
		for _, row := range usage {
			if row.Requests > 0 && row.Quarter != noon+45*model.Minute || row.Bytes > 0 && row.Quarter != noon+model.Hour {
				t.Errorf("a watch counts as a request when received and as bytes when it ends, but got %+v", row)
			}
		}
	}
}

func TestTheReadsOfAgentsOnEveryNodeGoToThePlatform(t *testing.T) {
	agent, operator := account("cilium", "agent"), account("cilium", "operator")
	w := world{rules: model.Rules{Shared: []string{account("cilium", "*")}}}
	w.createPods(0, "web", 1)
	for i := range 5 {
		node := fmt.Sprint("node-", i)
		w.call(model.Minute, "system:node:"+node, "list", "pods").FieldSelector = "spec.nodeName=" + node
		w.call(model.Minute, agent, "list", "pods").Caller.Node = node
	}
	for i := range 2 {
		w.call(model.Minute, operator, "list", "pods").Caller.Node = fmt.Sprint("node-", i)
	}
	got := sumBy(where(w.usage(), func(u *model.Usage) bool { return u.Verb == "list" }),
		func(u *model.Usage) string { return u.Component + " " + u.Namespace })
	equal(t, "requests", only(got, requests), map[string]int64{"kubelet (platform)": 5e6, "agent (platform)": 5e6, "operator web": 2e6})
}

func TestManySharedCallersAndNamespacesMakeFewRows(t *testing.T) {
	const callers, namespaces = 300, 400
	w := world{rules: model.Rules{Shared: []string{"operator-*"}}}
	for n := range namespaces {
		w.createPods(0, fmt.Sprint("team-", n), 1+n%2*2)
	}
	for c := range callers {
		w.measure(w.call(model.Minute, fmt.Sprint("operator-", c), "list", "pods"), 8000)
	}
	lists := where(w.usage(), func(u *model.Usage) bool { return u.Verb == "list" })
	if len(lists) > 2*(callers+namespaces) {
		t.Errorf("got %d rows", len(lists))
	}
	byCaller, byPayer := sumBy(lists, byUser), sumBy(lists, byNamespace)
	for c := range callers {
		equal(t, "a caller", butCPU(byCaller[fmt.Sprint("operator-", c)]), model.Quantities{Requests: model.OneRequest, Bytes: 8000})
	}
	for n := range namespaces {
		pods := int64(1 + n%2*2)
		equal(t, "a namespace", butCPU(byPayer[fmt.Sprint("team-", n)]), model.Quantities{Requests: pods * 375_000, Bytes: pods * 3000})
	}
}

func TestManyKubeletsAndNamespacesMakeFewRows(t *testing.T) {
	const nodes, namespaces = 300, 200
	var w world
	for node := range nodes {
		for n := range namespaces {
			w.measure(w.call(0, fmt.Sprint("system:node:", node), "patch", fmt.Sprintf("pods/status team-%d/a", n)), int64(n+1))
		}
	}
	usage := w.usage()
	if len(usage) > nodes*namespaces/5 {
		t.Errorf("got %d rows", len(usage))
	}
	byNode, byPayer := sumBy(usage, byUser), sumBy(usage, byNamespace)
	for node := range nodes {
		equal(t, "a node's requests", byNode[fmt.Sprint("system:node:", node)].Requests, namespaces*model.OneRequest)
	}
	for n := range int64(namespaces) {
		equal(t, "a namespace", butCPU(byPayer[fmt.Sprint("team-", n)]), model.Quantities{Requests: nodes * model.OneRequest, Bytes: nodes * (n + 1), Writes: nodes})
	}
}
