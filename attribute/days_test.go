package attribute_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/kubetoll/kubetoll/attribute"
	"github.com/kubetoll/kubetoll/internal/model"
)

func onDay(usage []model.Usage, day model.Micros) []model.Usage {
	return where(usage, func(u *model.Usage) bool { return (u.Quarter-noon)/model.Day == day })
}

func TestListsSplitsAndStorageKeepQuietObjectsThroughWeeksOfSilence(t *testing.T) {
	t.Parallel()
	var w world
	for i := range 30 {
		w.call(0, "alice", "create", fmt.Sprint("configmaps web/a-", i)).ResponseBytes = 30_000
		w.call(0, "alice", "create", fmt.Sprint("configmaps search/a-", i%10)).ResponseBytes = 30_000
	}
	for _, day := range []model.Micros{0, 40} {
		w.call(day*model.Day+2*model.Hour, account("poller", "app"), "list", "configmaps")
		w.call(day*model.Day+2*model.Hour, scheduler, "list", "configmaps")
	}
	usage, stored, _ := w.attributeDays()
	polled := func(day model.Micros) int64 { return total(of(onDay(usage, day), account("poller", "app"))).Bytes }
	near(t, "the list", polled(40), polled(0), 0.03)
	if polled(40) < 40*20_000 {
		t.Errorf("a list of 40 objects of 30 kB has %d bytes", polled(40))
	}
	equal(t, "the split", only(sumBy(of(onDay(usage, 40), scheduler), byNamespace), requests), map[string]int64{"web": 750_000, "search": 250_000})
	near(t, "an hour's storage", total(onDay(stored, 40)).ByteHours, 40*30_000*95/100, 0.1)
}

func TestAMeasuredSizeLastsForDays(t *testing.T) {
	t.Parallel()
	var w world
	w.measure(w.call(0, "alice", "get", "configmaps web/large"), 800_000)
	for i := range 20 {
		w.measure(w.call(0, "alice", "get", fmt.Sprint("configmaps web/small-", i)), 1000)
	}
	for day := range model.Micros(6) {
		w.call(day*model.Day, "prober", "list", "nodes")
	}
	w.call(6*model.Day, "bob", "get", "configmaps web/large")
	near(t, "its bytes", total(of(w.usage(), "bob")).Bytes, 800_000, 0.4)
}

func TestObjectsGoWithWhatHoldsThem(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ object, verb, holder string }{
		{"secrets web/a", "delete", "namespaces web/web"},
		{"secrets web/a", "update", "namespaces/finalize web/web"},
		{"widgets.example.com web/a", "delete", "customresourcedefinitions.apiextensions.k8s.io /widgets.example.com"},
		{"endpoints web/a", "delete", "services web/a"},
	} {
		var w world
		w.keepBusy(30)
		w.call(0, "alice", "create", c.object)
		w.call(0, "alice", "create", "configmaps search/a")
		w.call(model.Hour, "alice", c.verb, c.holder).Call.Traits = model.DryRun
		w.call(14*model.Hour, "alice", c.verb, c.holder)
		hours := map[string]int{}
		for _, row := range w.storage() {
			hours[row.Namespace]++
		}
		equal(t, "hours of storage after "+c.holder, [2]int{hours["web"], hours["search"]}, [2]int{14, 30})
	}
}

// The files are what the first release stored of an hour, and of its day, in which 40 pods were made.
func TestWhatTheFirstReleaseStoredIsStillRead(t *testing.T) {
	t.Parallel()
	start := model.MicrosOf(time.Date(2025, 3, 1, 0, 0, 0, 0, time.UTC))
	read := func(grain model.Grain) model.Summary {
		data, err := os.ReadFile("testdata/format1/" + string(grain) + ".bin")
		must(t, err)
		return model.Summary{Interval: model.Slot{Grain: grain, Start: start}.Interval(), Data: data}
	}
	hour, day := read(model.ByHour), read(model.ByDay)
	stored, _ := attribute.Storage(attribute.StorageInput{Day: day.Interval, Hours: []model.Summary{hour}})
	near(t, "the old hour's storage", total(stored).ByteHours, 174_955, 0.001)

	var w world
	later := model.Slot{Grain: model.ByHour, Start: noon}.Interval()
	w.call(0, "alice", "delete", "pods web/web-0")
	w.call(model.Minute, scheduler, "list", "pods")
	w.call(0, "alice", "create", "pods search/a")
	usage, summary := w.attributeSlot(later, []model.Summary{day})
	equal(t, "the split", only(sumBy(of(usage, scheduler), byNamespace), requests), map[string]int64{"web": 975_000, "search": 25_000})
	stored, _ = attribute.Storage(attribute.StorageInput{
		Day: model.Slot{Grain: model.ByDay, Start: noon.Floor(model.Day)}.Interval(), Opening: day.Data, Hours: []model.Summary{{Interval: later, Data: summary}},
	})
	near(t, "a later hour's storage", sumBy(stored, byNamespace)["web"].ByteHours, 39*4320+2250, 0.01)
}
