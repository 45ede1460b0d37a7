package attribute_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kubetoll/kubetoll/attribute"
	"github.com/kubetoll/kubetoll/internal/model"
)

const monthEnd = 12 * model.Hour

// randomWorld draws an hour of traffic around a month's end, with every kind of evidence, some of it wrong.
func randomWorld(seed uint64) (w world, measured map[string]int64) {
	random := rand.New(rand.NewPCG(seed, 3))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	w.rules = model.Rules{Shared: []string{"operator"}}
	w.slot = []model.Micros{model.Hour, model.Hour, model.Minute}[random.IntN(3)]
	servers, sampling := []*apiserver{newAPIServer("a"), newAPIServer("b")}, random.IntN(3)
	measured = map[string]int64{}
	for range 20 + random.IntN(300) {
		user := pick("alice", "operator", "system:anonymous", scheduler, kubelet, replicaSetController, account("web", "app"))
		verb, resource := pick("get", "list", "watch", "watch", "create", "patch", "delete", "deletecollection"),
			pick("pods", "pods", "pods/binding", "secrets", "deployments.apps", "events", "namespaces", "widgets.example.com")
		target := resource + " " + pick("", "", "web", "search", "batch")
		if verb == "get" || verb == "patch" || verb == "delete" || random.IntN(5) == 0 {
			target += "/" + pick("shop", "shop-7d777df8b9-rzv6g", "db-0", "")
		}
		request := w.call(monthEnd-10*model.Minute+model.Micros(random.Int64N(int64(20*model.Minute))), user, verb, target)
		request.Caller.UserAgent = pick("curl/8", "kubectl/v1", "kube-controller-manager/v1", "")
		request.Call.Traits, request.Call.Limit = model.Traits(random.IntN(16)), uint32(random.IntN(3))
		request.LabelSelector, request.ResponseBytes = pick("", "", "app=shop"), uint32(random.IntN(2)*random.IntN(1<<20))
		request.Code = []uint16{200, 200, 201, 201, 404, 403, 500}[random.IntN(7)]
		// Some stage times lie before their start.
		request.Ended += model.Micros(random.Int64N(20_000)) - 2000
		if verb == "watch" {
			request.Ended += model.Micros(random.Int64N(int64(20*model.Minute))) - model.Minute
			if random.IntN(5) == 0 {
				request.Stage = model.ResponseStarted
			}
		}
		bytes := random.Int64N(1 << random.IntN(24))
		servers[random.IntN(2)].serve(request, bytes)
		if random.IntN(2) < sampling && request.Stage == model.ResponseComplete {
			w.measure(request, bytes)
			measured[user] += bytes
		}
	}
	for range random.IntN(3) * 40 {
		at := monthEnd - 12*model.Minute + model.Micros(random.Int64N(int64(40*model.Minute)))
		scrape := servers[random.IntN(2)].scrape(at)
		scrape.Resources = []model.ResourceTotals{{
			Resource: "pods", Objects: random.Int64N(30) - 1, StoredBytes: random.Int64N(1e6) - 1,
			SizedEvents: random.Int64N(100) - 1, SizedEventBytes: random.Int64N(1e6) - 1,
		}}
		for i := range scrape.Cells {
			scrape.Cells[i].AtMost[random.IntN(7)] = random.Int64N(5)
		}
		w.scrapes = append(w.scrapes, scrape)
	}
	return w, measured
}

func TestEveryQuantityIsConservedAndNoneIsNegative(t *testing.T) {
	for seed := range uint64(50) {
		w, measured := randomWorld(seed)
		usage := w.usage()
		counts := map[string]int64{}
		for _, request := range w.requests {
			counts[fmt.Sprint(request.Caller.User, request.Received.Floor(model.Quarter))] += model.OneRequest
		}
		logged := where(usage, func(u *model.Usage) bool { return u.User != model.Unlogged })
		equal(t, "requests", only(sumBy(logged, func(u *model.Usage) string { return fmt.Sprint(u.User, u.Quarter) }), requests), counts)
		byMeasure := sumBy(where(usage, func(u *model.Usage) bool { return u.Evidence == model.Measured }), byUser)
		for user, bytes := range measured {
			equal(t, "measured bytes of "+user, byMeasure[user].Bytes, bytes)
		}
		equal(t, "writes and bindings", writesOf(total(logged)), w.writesOneByOne())

		seen := map[model.Usage]bool{}
		for _, row := range append(usage, w.storage()...) {
			if min(row.Requests, row.Bytes, row.Writes, row.ByteHours, row.Schedulings, row.Reconciles, row.CPUMicros) < 0 ||
				row.Quantities == (model.Quantities{}) || row.Namespace == "" || row.Evidence == "" {
				t.Errorf("bad row %+v", row)
			}
			if row.Quantities = (model.Quantities{}); seen[row] && w.slot == model.Hour {
				t.Errorf("two rows for %+v", row)
			}
			seen[row] = true
		}
		if t.Failed() {
			t.Fatalf("with seed %d", seed)
		}
	}
}

func writesOf(q model.Quantities) [3]int64 { return [3]int64{q.Writes, q.Schedulings, q.Reconciles} }

// writesOneByOne attributes each request alone, where nothing can be grouped or split.
func (w *world) writesOneByOne() [3]int64 {
	var sum model.Quantities
	for _, request := range w.requests {
		sum.Add(total((&world{requests: []model.Request{request}, rules: w.rules}).usage()))
	}
	return writesOf(sum)
}

func TestResultsRepeatAndAnHoursSummaryDependsOnItsSlotAlone(t *testing.T) {
	for seed := range uint64(40) {
		w, _ := randomWorld(seed)
		usage, summaries := w.attribute()
		slices.Reverse(w.spans)
		if again, _ := w.attribute(); !slices.Equal(again, usage) {
			t.Fatalf("seed %d: a second run gave other rows", seed)
		}
		for _, summary := range summaries {
			rows, alone := w.attributeSlot(summary.Interval, nil)
			if w.slot != model.Minute && !slices.Equal(alone, summary.Data) {
				t.Fatalf("seed %d: the summary of %v depends on earlier slots", seed, summary.From.Time())
			}
			for _, row := range rows {
				if row.Quarter < summary.From.Floor(model.Quarter) || row.Quarter >= summary.To {
					t.Fatalf("seed %d: %+v lies outside %v", seed, row, summary.Interval)
				}
			}
		}
	}
}

// FuzzStoredData holds that a damaged summary or census costs accuracy, but never a count or a crash.
func FuzzStoredData(f *testing.F) {
	w, _ := randomWorld(7)
	w.slot = model.Hour
	usage, summaries := w.attribute()
	earlier, slot := summaries[0], summaries[1].Interval
	want := total(where(usage, func(u *model.Usage) bool { return slot.Contains(u.Quarter) })).Requests
	day := model.Interval{From: earlier.From.Floor(model.Day), To: slot.From}
	_, census := attribute.Storage(attribute.StorageInput{Day: day, Hours: summaries[:1]})
	random := rand.New(rand.NewPCG(1, 4))
	for _, data := range [][]byte{earlier.Data, census} {
		for range 50 {
			damaged := slices.Clone(data)
			damaged[random.IntN(len(data))] = byte(random.Uint32())
			f.Add(damaged)
			f.Add(data[:random.IntN(len(data))])
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		damaged := []model.Summary{{Interval: earlier.Interval, Data: data}}
		rows, _ := w.attributeSlot(slot, damaged)
		equal(t, "requests", total(rows).Requests, want)
		closed, _ := w.attributeSlot(slot, []model.Summary{{Interval: day, Data: data}})
		equal(t, "requests after a closing", total(closed).Requests, want)
		stored, _ := attribute.Storage(attribute.StorageInput{Day: day, Opening: data, Hours: damaged})
		for _, row := range append(rows, stored...) {
			if min(row.Requests, row.Bytes, row.ByteHours, row.CPUMicros) < 0 {
				t.Errorf("bad row %+v", row)
			}
		}
	})
}

func TestCallsCountTheSameTogetherAsOneByOne(t *testing.T) {
	for seed := range uint64(18) {
		w, _ := randomWorld(seed)
		// Some worlds fill several batches.
		for more := range seed % 3 * 15 {
			other, _ := randomWorld(1000 + more)
			w.requests = append(w.requests, other.requests...)
		}
		usage, summaries := w.attribute()
		w.oneByOne = true
		usageAlone, summariesAlone := w.attribute()
		equal(t, fmt.Sprint("the usage of seed ", seed), usage, usageAlone)
		equal(t, fmt.Sprint("the summaries of seed ", seed), summaries, summariesAlone)
	}
}
