package attribute_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
)

// These logs begin in a cluster that is already full.

const (
	podBytes    = 6000
	millisecond = model.Second / 1000
	kubectl     = "kubectl/v1.34.3 (linux/amd64) kubernetes/df11db1"
	clientGo    = "manager/v0.0.0 (linux/amd64) kubernetes/$Format"
)

// repeat adds a request every 7 s for ten minutes. One with a duration takes up to 60% longer.
func (w *world) repeat(user, verb, target string, took model.Micros, change ...func(*model.Request)) {
	random := rand.New(rand.NewPCG(uint64(len(w.requests)), 6))
	for at := model.Micros(0); at < polled; at += 7 * model.Second {
		request := w.call(at+model.Micros(random.Int64N(5e6)), user, verb, target)
		request.Ended += model.Micros(float64(took) * (0.8 + 0.8*random.Float64()))
		for _, apply := range change {
			apply(request)
		}
	}
}

// paced shows that a small read takes 2 ms.
func (w *world) paced() *world {
	w.repeat(kubelet, "get", "leases.coordination.k8s.io kube-node-lease/node-1", 2*millisecond)
	return w
}

func as(agent string) func(*model.Request) {
	return func(r *model.Request) { r.Caller.UserAgent = agent }
}

func labelled(selector string) func(*model.Request) {
	return func(r *model.Request) { r.LabelSelector = selector }
}

func pageOf(size uint32) func(*model.Request) {
	return func(r *model.Request) { r.Call.Limit = size }
}

func continuedIn(namespace string) func(*model.Request) {
	return func(r *model.Request) { r.Call.Traits, r.Owner = model.Continued, model.CursorPrefix+namespace }
}

// deploy makes a workload's pods, with logged bodies.
func (w *world) deploy(namespace, workload string, pods int) {
	for i := range pods {
		w.call(0, "alice", "create", fmt.Sprintf("pods %s/%s-7d9f8b6c5d-%d", namespace, workload, i)).ResponseBytes = podBytes
	}
}

// each is the mean size of a user's responses.
func each(usage []model.Usage, user string) int64 {
	sum := total(of(usage, user))
	return sum.Bytes / (sum.Requests / model.OneRequest)
}

func between(t *testing.T, what string, got, least, most int64) {
	t.Helper()
	if got < least || got > most {
		t.Errorf("%s: got %d, want %d to %d", what, got, least, most)
	}
}

// serveAll has an apiserver count the users' requests at their true sizes, with the histogram.
func (w *world) serveAll(sizes map[string]int64) {
	server := newAPIServer("a")
	for i := range w.requests {
		if bytes, ok := sizes[w.requests[i].Caller.User]; ok && !w.requests[i].IsWatch() {
			server.serve(&w.requests[i], bytes)
		}
	}
	w.scrapeEvery15s(server, 0, polled+15*model.Second)
	for _, scrape := range w.scrapes {
		for i := range scrape.Cells {
			cell := &scrape.Cells[i]
			for _, s := range server.served {
				for b, edge := 0, int64(1000); b < len(cell.AtMost); b, edge = b+1, 10*edge {
					if s.cell == cell.Cell && s.at < scrape.At && s.bytes <= edge {
						cell.AtMost[b]++
					}
				}
			}
		}
	}
}

func TestPagesCountTheObjectsThatTheLogNeverNames(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ size, later int64 }{{500, 1}, {500, 7}, {50, 3}} {
		var w world
		w.repeat("bob", "list", "pods", 0, as(kubectl), pageOf(uint32(c.size)))
		for range c.later {
			w.repeat("bob", "list", "pods", 0, as(kubectl), pageOf(uint32(c.size)), func(r *model.Request) { r.Call.Traits = model.Continued })
		}
		w.repeat("poller", "list", "pods", 0)
		w.call(3*model.Day, "later", "list", "pods")
		usage, _, _ := w.attributeDays()
		for _, user := range []string{"poller", "later"} {
			between(t, fmt.Sprint("the pods of ", user, " with ", c), each(usage, user)/podBytes, c.size*c.later+1, c.size*(c.later+1)*11/10)
		}
	}
}

func TestTheLastPagesTimeTellsHowFullItIs(t *testing.T) {
	t.Parallel()
	for _, pods := range []int64{550, 950} {
		w := new(world).paced()
		const perPod = 200
		w.repeat("bob", "list", "pods", 500*perPod, as(kubectl), pageOf(500))
		w.repeat("bob", "list", "pods", model.Micros(pods-500)*perPod, as(kubectl), pageOf(500), continuedIn("web"))
		w.repeat("poller", "list", "pods", 0)
		w.repeat("sampler", "list", "pods", 0, pageOf(100))
		usage := w.usage()
		near(t, "the pods", 100*each(usage, "poller")/each(usage, "sampler"), pods, 0.12)
	}
}

func TestOneClientsPagesDoNotMisleadTheCount(t *testing.T) {
	t.Parallel()
	var w world
	w.deploy("web", "shop", 300)
	w.repeat("prober", "list", "pods", 0, pageOf(10))
	w.repeat("poller", "list", "pods", 0)
	near(t, "beside a client that reads only the first page", each(w.usage(), "poller"), 300*podBytes, 0.15)

	for _, user := range []string{"alice", "bob"} {
		w.repeat(user, "list", "pods", 0, as(kubectl), pageOf(500))
	}
	w.repeat("repeater", "list", "pods", 0, pageOf(5000))
	for range 3 {
		w.repeat("repeater", "list", "pods", 0, pageOf(5000), continuedIn("web"))
	}
	near(t, "beside one that sends the same token again and again", each(w.usage(), "poller"), 300*podBytes, 0.15)
}

func TestContinueTokensPlaceObjectsInNamespaces(t *testing.T) {
	t.Parallel()
	var w world
	w.repeat("pager", "list", "pods", 0, pageOf(50))
	for _, namespace := range []string{"ads", "shop", "shop", "shop", "shop", "shop", "shop"} {
		w.repeat("pager", "list", "pods", 0, pageOf(50), continuedIn(namespace))
	}
	w.repeat("in-shop", "list", "pods shop", 0)
	w.repeat("in-web", "list", "pods web", 0)
	w.call(model.Minute, scheduler, "list", "pods")
	usage := w.usage()
	between(t, "the pods in shop", each(usage, "in-shop")/podBytes, 250, 350)
	between(t, "those in web", each(usage, "in-web")/podBytes, 1, 50)
	near(t, "shop's share of a shared list", sumBy(of(usage, scheduler), byNamespace)["shop"].Requests, model.OneRequest*300/375, 0.15)
}

func TestListCountersCountTheObjectsWhereGaugesDoNot(t *testing.T) {
	t.Parallel()
	var w world
	w.repeat("scanner", "list", "pods", 0, labelled("batch=7"))
	for i := range int64(5) {
		w.scrapes = append(w.scrapes, model.Scrape{
			Component: model.APIServer, At: noon + model.Micros(i)*model.Minute, ProcessStart: noon - model.Day,
			Resources: []model.ResourceTotals{{Resource: "pods", Objects: -1, Storage: model.ListTotals{Lists: 9 * i, Scanned: 9 * 800 * i}}},
		})
	}
	w.call(2*model.Hour, "later", "list", "pods")
	near(t, "a later list", each(w.usage(), "later"), 800*podBytes, 0.2)
	near(t, "their storage in two hours", total(w.storage()).ByteHours, 2*800*podBytes*72/100, 0.1)
}

func TestOneListOfANamespaceDoesNotFillIt(t *testing.T) {
	t.Parallel()
	var w world
	w.deploy("web", "shop", 5)
	w.call(model.Minute, "cleaner", "list", "pods preview")
	w.call(model.Minute, "cleaner", "deletecollection", "pods preview")
	between(t, "what is cleaned up", each(w.usage(), "cleaner"), 1, 1000)
}

func TestKubeletsOlderThanTheLogSuggestPods(t *testing.T) {
	t.Parallel()
	for _, old := range []bool{true, false} {
		var w world
		for i := range 40 {
			node := fmt.Sprint("node-", i)
			if !old {
				w.call(0, "system:node:"+node, "create", "nodes /"+node)
			}
			w.call(0, "system:node:"+node, "update", "leases.coordination.k8s.io kube-node-lease/"+node)
		}
		w.deploy("web", "shop", 10)
		w.repeat("poller", "list", "pods", 0)
		if pods := each(w.usage(), "poller") / podBytes; old {
			between(t, "the pods on 40 nodes", pods, 400, 2000)
		} else {
			near(t, "the pods of a new cluster", pods, 10, 0.1)
		}
	}
}

func TestTheTimeOfAListTellsOfItsScope(t *testing.T) {
	t.Parallel()
	w := new(world).paced()
	w.repeat("large", "list", "pods shop", 50*millisecond)
	w.repeat("small", "list", "pods web", 3*millisecond)
	w.repeat("untimed", "list", "pods shop", 0)
	usage := w.usage()
	between(t, "a list of 50 ms", each(usage, "large"), 600_000, 2_000_000)
	between(t, "one of 3 ms", each(usage, "small"), 5000, 80_000)
	near(t, "another list of the large namespace", each(usage, "untimed"), each(usage, "large"), 0.01)
}

func TestASelectorFindsObjectsInANamespaceThatTheLogNeverTouched(t *testing.T) {
	t.Parallel()
	for _, took := range []model.Micros{0, 8 * millisecond} {
		w := new(world).paced()
		w.deploy("web", "shop", 5)
		w.repeat("peers", "list", "pods warehouse", took, labelled("app=worker"))
		between(t, fmt.Sprint("a list that took ", took), each(w.usage(), "peers"), 2*podBytes+10*int64(took), 40*podBytes)
	}
}

func TestASelectorThatMatchesNothingIsSmall(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ label, field string }{
		{label: "role=app"}, {label: "app=app"}, {label: "canary"}, {field: "status.phase=Failed"}, {field: "spec.nodeName="},
		{field: "status.phase!=Running"}, {field: "status.phase!=Running,status.phase!=Succeeded"},
	} {
		selects := func(r *model.Request) { r.LabelSelector, r.FieldSelector = c.label, c.field }
		for _, scraped := range []bool{false, true} {
			w := new(world).paced()
			w.deploy("web", "shop-app", 400)
			w.deploy("search", "app-index", 400)
			w.repeat("nothing", "list", "pods", 3*millisecond, selects)
			w.repeat("workload", "list", "pods", 90*millisecond, labelled("app=shop-app"))
			most := int64(8 * podBytes)
			if scraped {
				w.serveAll(map[string]int64{"nothing": 90, "workload": 400 * podBytes})
				most = 1000
			}
			usage := w.usage()
			between(t, fmt.Sprint(c, scraped), each(usage, "nothing"), 1, most)
			near(t, "a selector that names a workload", each(usage, "workload"), 400*podBytes, 0.2)
		}
	}
}

func TestAListThatScansMuchIsNotTakenForALargeOne(t *testing.T) {
	t.Parallel()
	for _, scraped := range []bool{false, true} {
		w := new(world).paced()
		w.deploy("web", "shop", 800)
		w.repeat("scanner", "list", "pods", 40*millisecond, labelled("batch=7"))
		w.repeat("poller", "list", "pods", 200*millisecond)
		if scraped {
			w.serveAll(map[string]int64{"scanner": 3 * podBytes, "poller": 800 * podBytes})
			between(t, "three pods of 800, with metrics", each(w.usage(), "scanner"), 10_000, 60_000)
		} else {
			between(t, "three pods of 800", each(w.usage(), "scanner"), 1000, 80*podBytes)
		}
	}
}

func TestASlowReaderGetsNoMoreThanThereIs(t *testing.T) {
	t.Parallel()
	w := new(world).paced()
	w.repeat("quick", "list", "pods", 100*millisecond)
	w.repeat("slow", "list", "pods", 3*model.Second)
	usage := w.usage()
	near(t, "the slow reader", each(usage, "slow"), each(usage, "quick"), 0.01)
	between(t, "the list", each(usage, "slow"), 1_000_000, 5_000_000)
}

func TestRenamingAnAgentMakesItNoCheaper(t *testing.T) {
	t.Parallel()
	for _, agent := range []string{"", "poller/1.0", "kube-scheduler/v1.34.3 (linux/amd64) kubernetes/df11db1", "kubelet/v1.34.3"} {
		w := new(world).paced()
		w.deploy("web", "shop", 300)
		w.repeat("honest", "list", "pods", 70*millisecond)
		w.repeat("renamed", "list", "pods", 70*millisecond, as(agent))
		usage := w.usage()
		near(t, "the agent "+agent, each(usage, "renamed"), each(usage, "honest"), 0.01)
	}
}

func TestMetricsOverruleWhatAnAgentSuggests(t *testing.T) {
	t.Parallel()
	for agent, bytes := range map[string]int64{kubectl: 300 * podBytes, clientGo: 300 * podBytes, "poller/1.0": 300 * podBytes / 15} {
		var w world
		w.deploy("web", "shop", 300)
		w.repeat("honest", "list", "pods", 0)
		w.repeat("other", "list", "pods", 0, as(agent))
		w.serveAll(map[string]int64{"honest": 300 * podBytes, "other": bytes})
		near(t, agent, each(w.usage(), "other"), bytes, 0.1)
	}
}

func TestTimingTellsKubectlsTableOfSecretsFromTheirJSON(t *testing.T) {
	t.Parallel()
	w := new(world).paced()
	for i := range 100 {
		w.call(0, "alice", "create", fmt.Sprint("secrets web/key-", i)).ResponseBytes = 30_000
	}
	w.repeat("table", "list", "secrets", 7*millisecond, as(kubectl), pageOf(500))
	w.repeat("dump", "list", "secrets", 110*millisecond, as(kubectl), pageOf(500))
	usage := w.usage()
	between(t, "the table", each(usage, "table"), 30_000, 150_000)
	between(t, "the dump, compressed", each(usage, "dump"), 1_500_000, 3_000_000)
}

func TestOnlyAnInformerWhoseListsWereSmallWatchesMetadata(t *testing.T) {
	t.Parallel()
	const widgets, widgetBytes = 8, 100_000
	for _, c := range []struct {
		agent            string
		listed           int64
		least, mostEvent int64
	}{
		{"kopf/1.45.2", 40_000, widgetBytes * 8 / 10, widgetBytes * 11 / 10}, // These widgets compress well.
		{clientGo, 120_000, widgetBytes * 8 / 10, widgetBytes * 11 / 10},
		{clientGo, 3500, 300, 4000},
	} {
		var w world
		for i := range widgets {
			w.call(0, "alice", "create", fmt.Sprint("widgets.example.com web/w-", i)).ResponseBytes = widgetBytes
			w.call(2*model.Minute, "alice", "patch", fmt.Sprint("widgets.example.com web/w-", i)).ResponseBytes = widgetBytes
		}
		list := w.call(model.Minute, "operator", "list", "widgets.example.com")
		list.Caller.UserAgent = c.agent
		w.measure(list, c.listed)
		w.watch(model.Minute, polled, "operator", "widgets.example.com").Caller.UserAgent = c.agent
		watched := total(where(w.usage(), func(u *model.Usage) bool { return u.Verb == "watch" })).Bytes
		between(t, fmt.Sprint("an event with ", c), watched/widgets, c.least, c.mostEvent)
	}
}

func TestAWatchOlderThanTheLogIsChargedForItsWholeLife(t *testing.T) {
	t.Parallel()
	var w world
	for i := range model.Micros(300) {
		w.call(5*model.Minute+i*model.Second, "alice", "patch", "pods web/shop-0")
	}
	w.watch(0, polled, "older", "pods")
	w.watch(5*model.Minute, polled, "newer", "pods")
	usage := w.usage()
	near(t, "a watch of twice the length", each(usage, "older"), 2*each(usage, "newer"), 0.01)
}

func TestAStreamingListHoldsWhatAListWould(t *testing.T) {
	t.Parallel()
	var w world
	w.repeat("bob", "list", "pods", 0, as(kubectl), pageOf(500))
	w.repeat("bob", "list", "pods", 0, as(kubectl), pageOf(500), continuedIn("web"))
	w.repeat("poller", "list", "pods", 0)
	const brief = 10 * millisecond
	w.watch(0, brief, "turned-down", "pods").Call.Traits = model.InitialEvents
	w.watch(0, brief, "unasked", "pods").Call.Traits = model.InitialEvents | model.UnaskedList
	w.watch(model.Hour, model.Hour+model.Minute, "streamer", "pods").Call.Traits = model.InitialEvents
	w.watch(model.Hour+2*model.Minute, model.Hour+2*model.Minute+brief, "brief", "pods").Call.Traits = model.InitialEvents
	usage := w.usage()
	for _, user := range []string{"unasked", "streamer", "brief"} {
		near(t, user, each(usage, user), each(usage, "poller"), 0.02)
	}
	between(t, "one that the apiserver could not stream", each(usage, "turned-down"), 1, 500)
}
