package attribute_test

import (
	"fmt"
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
)

func (w *world) storage() []model.Usage {
	_, stored, _ := w.attributeDays()
	return stored
}

// keepBusy gives each hour some data.
func (w *world) keepBusy(hours model.Micros) {
	for hour := range hours {
		w.call(hour*model.Hour, "prober", "list", "nodes")
	}
}

// gauged is a scrape that holds only one resource's storage gauges.
func gauged(after model.Micros, resource string, objects, bytes int64) model.Scrape {
	return model.Scrape{
		Component: model.APIServer, At: noon + after, ProcessStart: noon - model.Day,
		Resources: []model.ResourceTotals{{Resource: resource, Objects: objects, StoredBytes: bytes}},
	}
}

func TestStorageFollowsObjectsFromCreateToDeleteAcrossDays(t *testing.T) {
	var w world
	w.keepBusy(20)
	w.call(30*model.Minute, "alice", "create", "pods unit/a")
	w.call(90*model.Minute, "alice", "delete", "pods unit/a")
	w.call(30*model.Minute, "alice", "create", "pods web/a")
	w.call(15*model.Hour+30*model.Minute, "alice", "delete", "pods web/a")
	w.call(15*model.Hour+31*model.Minute, kubelet, "delete", "pods web/a")
	w.call(18*model.Hour, replicaSetController, "create", "pods stays")
	w.call(18*model.Hour+model.Second, scheduler, "create", "pods/binding stays/a-b")
	w.createPods(2*model.Hour, "emptied", 3)
	w.call(4*model.Hour, garbageCollector, "deletecollection", "pods emptied")
	w.call(model.Hour, "alice", "create", "pods refused/a").Code = 403

	got := only(sumBy(w.storage(), byNamespace), byteHours)
	equal(t, "namespaces", len(got), 4)
	for namespace, objectHours := range map[string]int64{"web": 15, "stays": 2, "emptied": 6} {
		near(t, namespace, got[namespace], objectHours*got["unit"], 0.002)
	}
}

func TestStorageCountsOnlyHoursWithData(t *testing.T) {
	var w world
	w.call(0, "alice", "create", "pods web/a")
	w.call(5*model.Hour, "prober", "list", "nodes")
	var hours []model.Micros
	for _, row := range w.storage() {
		hours = append(hours, row.Quarter-noon)
	}
	equal(t, "hours", hours, []model.Micros{0, 5 * model.Hour})
}

func TestStorageIsTheSameByMinutesAsByHours(t *testing.T) {
	w := world{}
	for minute := range model.Micros(60) {
		w.createPods(minute*model.Minute+model.Second, "web", 1)
	}
	hourly := total(w.storage()).ByteHours
	w.slot = model.Minute
	near(t, "byte-hours", total(w.storage()).ByteHours, hourly, 0.001)
}

func TestStorageWeighsLargeObjects(t *testing.T) {
	var w world
	w.keepBusy(3)
	w.call(0, "alice", "create", "widgets.example.com web/a").ResponseBytes = 500_000
	w.call(0, "alice", "create", "widgets.example.com search/a").ResponseBytes = 5000
	got := only(sumBy(w.storage(), byNamespace), byteHours)
	near(t, "web", got["web"], 3*500_000, 0.1)
	near(t, "search", got["search"], 3*5000, 0.1)
}

func TestEventsExpire(t *testing.T) {
	var w world
	w.keepBusy(5)
	w.call(30*model.Minute, scheduler, "create", "events.events.k8s.io web/a.1")
	for _, row := range w.storage() {
		if row.Quarter >= noon+2*model.Hour {
			t.Errorf("an event is still stored: %+v", row)
		}
	}
	near(t, "byte-hours", total(w.storage()).ByteHours, 720, 0.1)
}

func TestStorageIsAnchoredByGaugesAndInventory(t *testing.T) {
	w := world{scrapes: []model.Scrape{gauged(0, "secrets", 100, 1_000_000), gauged(model.Hour, "secrets", -1, -1)}}
	w.keepBusy(2)
	w.call(model.Minute, "alice", "get", "secrets web/a")
	usage := w.storage()
	near(t, "the one object that the log met", sumBy(usage, byNamespace)["web"].ByteHours, 20_000, 0.1)
	near(t, "the others", sumBy(usage, byNamespace)[model.Unassigned].ByteHours, 1_980_000, 0.001)
	equal(t, "evidence", only(sumBy(usage, byEvidence), byteHours), map[string]int64{"calibrated": 2_000_000})

	w.inventory = &model.Inventory{At: noon + 2*model.Minute, Counts: []model.ObjectCount{
		{Resource: "secrets", Namespace: "web", Objects: 30}, {Resource: "secrets", Namespace: "search", Objects: 70},
	}}
	byBoth := only(sumBy(w.storage(), byNamespace), byteHours)
	equal(t, "namespaces", len(byBoth), 2)
	near(t, "web by both", byBoth["web"], 600_000, 0.005)
	near(t, "search by both", byBoth["search"], 1_400_000, 0.005)
}

func TestStorageHasAFewRowsForEachNamespaceAndHour(t *testing.T) {
	var w world
	for i := range 30 {
		w.call(0, "alice", "create", fmt.Sprintf("kind%d.example.com web/a", i))
	}
	usage := w.storage()
	equal(t, "rows", len(usage), 4)
	equal(t, "byte-hours", total(usage).ByteHours, 30*usage[0].ByteHours)
}
