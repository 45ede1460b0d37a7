package attribute_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kubetoll/kubetoll/attribute"
	"github.com/kubetoll/kubetoll/internal/model"
)

func cpuOf(q model.Quantities) int64 { return q.CPUMicros }

func butCPU(q model.Quantities) model.Quantities {
	q.CPUMicros = 0
	return q
}

// busyCluster has tenants whose calls the log cannot tell apart, and that cost different amounts.
type busyCluster struct {
	world
	random *rand.Rand
	// each and used are microseconds by tenant: of one call, and of all.
	each, used      map[string]int64
	counter         float64
	apiserver, etcd []model.Scrape
}

const idleCores = 0.02

func newBusyCluster() *busyCluster {
	return &busyCluster{
		random: rand.New(rand.NewPCG(1, 5)), counter: 1000, used: map[string]int64{},
		each: map[string]int64{"light": 2000, "middling": 4000, "heavy": 12_000},
	}
}

// run makes calls at rates that keep changing, and scrapes every 15 s. The CPU is off by a few percent in each window.
func (c *busyCluster) run(from, to model.Micros) {
	const window = 15 * model.Second
	for at := from; at <= to; at += window {
		scrape := model.Scrape{Component: model.APIServer, Instance: "a", At: noon + at, ProcessStart: noon - model.Day}
		scrape.Readings = []model.Reading{{Signal: model.CPUSeconds, Value: 0.75 * c.counter}}
		c.apiserver = append(c.apiserver, scrape)
		scrape.Component, scrape.Readings = model.Etcd, []model.Reading{{Signal: model.CPUSeconds, Value: 0.25 * c.counter}}
		c.etcd = append(c.etcd, scrape)
		seconds := idleCores * 15
		for _, tenant := range []string{"light", "middling", "heavy"} {
			for range 1 + c.random.IntN(60) {
				if at < to {
					c.call(at+model.Micros(c.random.Int64N(int64(window))), account(tenant, "app"), "get", "configmaps "+tenant+"/settings")
					seconds, c.used[tenant] = seconds+float64(c.each[tenant])/1e6, c.used[tenant]+c.each[tenant]
				}
			}
		}
		c.counter += seconds * (1 + 0.03*c.random.NormFloat64())
	}
	c.scrapes = slices.Concat(c.apiserver, c.etcd)
}

// heavyOverLight is how many times as much a call of the one was charged as a call of the other. The truth is 6.
func heavyOverLight(usage []model.Usage) float64 {
	sums := sumBy(usage, byNamespace)
	each := func(tenant string) float64 { return float64(sums[tenant].CPUMicros) / float64(sums[tenant].Requests) }
	return each("heavy") / each("light")
}

func (w *world) fitOf(slot model.Interval) model.CPUFit {
	run := attribute.NewRun(attribute.Input{Slot: slot, Scrapes: w.scrapes})
	for i := range w.requests {
		run.Add(&w.requests[i])
	}
	rows, _ := run.Conclude()
	rows.Collect()
	return *rows.CPUFit
}

func firstHour() model.Interval { return model.Interval{From: noon, To: noon + model.Hour} }

func TestTheFitFindsWhatEachHabitCostsAndLeavesTheRestToThePlatform(t *testing.T) {
	t.Parallel()
	c := newBusyCluster()
	c.run(0, model.Hour)
	usage := c.usage()
	charged := only(sumBy(usage, byNamespace), cpuOf)
	near(t, "the heavy tenant", charged["heavy"], c.used["heavy"], 0.05)
	near(t, "the middling tenant", charged["middling"], c.used["middling"], 0.1)
	near(t, "the light tenant", charged["light"], c.used["light"], 0.2)
	near(t, "the platform", charged[model.Platform], idleCores*3600e6, 0.1)
	equal(t, "modelled CPU", only(sumBy(usage, byEvidence), cpuOf)[string(model.Modelled)], 0)

	fit := c.fitOf(firstHour())
	near(t, "the CPU that was charged", total(usage).CPUMicros, int64(fit.Measured*1e6), 1e-8)
	near(t, "the CPU that was explained", total(usage).CPUMicros-charged[model.Platform], int64(fit.Explained*1e6), 1e-6)
	if closeness := fit.Closeness(); fit.Covered != 3600 || closeness < 0.96 || closeness > 0.99 || len(fit.Warnings) > 0 {
		t.Errorf("the fit is %+v, with a closeness of %.3f", fit, closeness)
	}
	if ratio := heavyOverLight((&world{requests: c.requests}).usage()); math.Abs(ratio-1) > 0.01 {
		t.Errorf("the log alone tells the tenants apart, by %.2f", ratio)
	}
}

func TestWhatTheCountersTaughtOutlastsThem(t *testing.T) {
	t.Parallel()
	c := newBusyCluster()
	c.run(0, model.Hour)
	_, summaries := c.attribute()
	day := model.Interval{From: noon.Floor(model.Day), To: noon.Floor(model.Day) + model.Day}
	_, closing := attribute.Storage(attribute.StorageInput{Day: day, Hours: summaries})
	for range 9 {
		day.From, day.To = day.To, day.To+model.Day
		_, closing = attribute.Storage(attribute.StorageInput{Day: day, Opening: closing})
	}
	for name, later := range map[string]struct {
		after   model.Micros
		earlier []model.Summary
	}{"the next hour": {model.Hour, summaries}, "ten days on": {day.To - noon, []model.Summary{{Interval: day, Data: closing}}}} {
		hidden := newBusyCluster()
		hidden.run(later.after, later.after+5*model.Minute)
		hidden.scrapes = nil
		slices.SortFunc(hidden.requests, func(a, b model.Request) int { return int(a.Received - b.Received) })
		usage, _ := hidden.attributeSlot(model.Interval{From: noon + later.after, To: noon + later.after + model.Hour}, later.earlier)
		if ratio := heavyOverLight(usage); ratio < 4.5 || ratio > 7 {
			t.Errorf("%s: a heavy call costs %.1f light ones, not 6", name, ratio)
		}
		equal(t, name+": calibrated CPU", only(sumBy(usage, byEvidence), cpuOf)[string(model.Calibrated)], 0)
	}
}

func TestSlotsTooShortToFitLearnTogether(t *testing.T) {
	t.Parallel()
	c := newBusyCluster()
	c.slot = model.Minute
	c.run(0, 46*model.Minute)
	usage := c.usage()
	first := heavyOverLight(where(usage, func(u *model.Usage) bool { return u.Quarter == noon }))
	last := heavyOverLight(where(usage, func(u *model.Usage) bool { return u.Quarter == noon+3*model.Quarter }))
	if first > last || last < 3.5 || last > 7 {
		t.Errorf("a heavy call costs %.1f light ones in the first quarter-hour and %.1f in the last, and truly 6", first, last)
	}
}

func TestAFaultyCounterGivesAWarningAndTheNextBestEvidence(t *testing.T) {
	t.Parallel()
	const first, last = 60, 120 // The scrapes of the second quarter-hour.
	for fault, damage := range map[model.CPUFault]func(i int, scrapes []model.Scrape){
		model.CPUMissing: func(i int, scrapes []model.Scrape) { scrapes[i].Readings = nil },
		model.CPUStalled: func(i int, scrapes []model.Scrape) { scrapes[i].Readings = scrapes[first].Readings },
		model.CPUReset:   func(i int, scrapes []model.Scrape) { scrapes[i].Readings[0].Value = float64(last - i) },
	} {
		c := newBusyCluster()
		c.run(0, model.Hour)
		for i := first + 1; i < last; i++ {
			damage(i, c.scrapes)
		}
		if fault == model.CPUReset { // It counts on from there.
			for i := len(c.apiserver) - 1; i >= last; i-- {
				c.scrapes[i].Readings[0].Value -= c.scrapes[last].Readings[0].Value
			}
		}
		usage := c.usage()
		near(t, string(fault), sumBy(usage, byNamespace)["heavy"].CPUMicros, c.used["heavy"], 0.05)
		for _, row := range usage {
			if faulty := row.Quarter == noon+model.Quarter; row.CPUMicros > 0 && row.User != "" && (row.Evidence == model.Modelled) != faulty {
				t.Errorf("%s: %+v", fault, row)
			}
		}
		equal(t, "warnings", c.fitOf(firstHour()).Warnings, []string{fault.Warning(model.APIServer)})
	}
}

// TestMeasuredCPUIsConserved gives counters that have nothing to do with the requests, from idle to enormous.
func TestMeasuredCPUIsConserved(t *testing.T) {
	t.Parallel()
	for seed := range uint64(40) {
		w, _ := randomWorld(seed)
		random := rand.New(rand.NewPCG(seed, 6))
		w.scrapes, w.slot = nil, model.Hour
		from, to := monthEnd-model.Hour, monthEnd+model.Hour
		for _, at := range []model.Micros{from, monthEnd - 1, monthEnd, to - 1} { // The log spans both hours.
			w.call(at, "prober", "get", "nodes /a")
		}
		measured := 0.0
		for _, instance := range []string{"a", "b", "etcd"}[:1+random.IntN(3)] {
			component, step, seconds := model.APIServer, math.Pow(10, 5*random.Float64()-3), 0.0
			if instance == "etcd" {
				component = model.Etcd
			}
			for at := from; at <= to; at += model.Minute {
				seconds += step * (0.01 + random.Float64()) * min(1, float64(at-from))
				w.scrapes = append(w.scrapes, model.Scrape{
					Component: component, Instance: instance, At: noon + at, ProcessStart: noon - model.Day - model.Micros(len(instance)),
					Readings: []model.Reading{{Signal: model.CPUSeconds, Value: seconds}},
				})
			}
			measured += seconds
		}
		usage := w.usage()
		for _, row := range usage {
			if row.CPUMicros < 0 {
				t.Errorf("seed %d: %+v", seed, row)
			}
		}
		// Where etcd is not scraped, its modelled CPU comes on top.
		charged, hasEtcd := float64(total(usage).CPUMicros)/1e6, w.scrapes[len(w.scrapes)-1].Component == model.Etcd
		if off := charged - measured; off < -1e-5-1e-7*measured || hasEtcd && off > 1e-5+1e-7*measured {
			t.Errorf("seed %d: %.6f s were charged and %.6f measured", seed, charged, measured)
		}
	}
}

func TestSplittingSharedReadsConservesCPU(t *testing.T) {
	t.Parallel()
	for seed := range uint64(15) {
		w, _ := randomWorld(seed)
		split := sumBy(w.usage(), byUser)["operator"].CPUMicros
		w.rules = model.Rules{}
		// Each row is rounded to a microsecond.
		if whole := sumBy(w.usage(), byUser)["operator"].CPUMicros; math.Abs(float64(split-whole)) > 50 {
			t.Errorf("seed %d: an operator's %d µs became %d when they were split", seed, whole, split)
		}
	}
}

func TestEachPartOfTheWorkCosts(t *testing.T) {
	t.Parallel()
	cost := func(verb, target string, change func(*model.Request)) int64 {
		var w world
		for i := range 300 {
			w.call(0, "author", "create", fmt.Sprint("pods web/pod-", i))
			w.call(0, "author", "create", fmt.Sprint("widgets.example.com web/widget-", i)).ResponseBytes = 6000
		}
		request := w.call(model.Minute, "caller", verb, target)
		request.Caller.UserAgent = "OpenAPI-Generator/31.0.0/python"
		change(request)
		return sumBy(w.usage(), byUser)["caller"].CPUMicros
	}
	plain := func(*model.Request) {}
	with := func(traits model.Traits) func(*model.Request) {
		return func(r *model.Request) { r.Call.Traits = traits }
	}
	for name, rising := range map[string][]int64{
		"refused, cached, read and written": {
			cost("get", "pods web/pod-1", func(r *model.Request) { r.Code = 403 }), cost("get", "pods web/pod-1", with(model.AnyVersion)),
			cost("get", "pods web/pod-1", plain), cost("update", "pods web/pod-1", with(model.DryRun)), cost("update", "pods web/pod-1", plain),
		},
		"patched and applied": {cost("patch", "pods web/pod-1", plain), cost("patch", "pods web/pod-1", with(model.FieldManager))},
		"one object, a scan for it, protobuf, JSON and custom resources": {
			cost("get", "pods web/pod-1", plain), cost("list", "pods", func(r *model.Request) { r.LabelSelector = "app=pod-1" }),
			cost("list", "pods", func(r *model.Request) { r.Caller.UserAgent = "kube-state-metrics/v2.17.0" }),
			cost("list", "pods", plain), cost("list", "widgets.example.com", plain),
		},
	} {
		if !slices.IsSorted(rising) || len(slices.Compact(slices.Clone(rising))) < len(rising) || rising[0] <= 0 {
			t.Errorf("%s cost %v µs", name, rising)
		}
	}
}

func TestAWaitIsNotChargedAsWork(t *testing.T) {
	t.Parallel()
	var w world
	random := rand.New(rand.NewPCG(1, 7))
	for i := range model.Micros(200) {
		for _, tenant := range []string{"prompt", "hooked", "queued"} {
			wait := map[string]model.Micros{"hooked": 40_000}[tenant]
			for _, verb := range []string{"get", "patch"} {
				if verb == "get" && tenant == "hooked" {
					continue
				}
				request := w.call(i*model.Second, account(tenant, "app"), verb, "configmaps "+tenant+"/settings")
				if tenant == "queued" { // The apiserver names a wait this long.
					wait = 600_000 + model.Micros(random.Int64N(3_000_000))
					request.WaitedMicros = uint32(wait)
				}
				work := map[string]float64{"get": 1400, "patch": 2800}[verb] * math.Exp(0.25*random.NormFloat64())
				request.Ended += wait + model.Micros(work)
			}
		}
	}
	patches := sumBy(where(w.usage(), func(u *model.Usage) bool { return u.Verb == "patch" }), byNamespace)
	near(t, "behind a webhook", patches["hooked"].CPUMicros, patches["prompt"].CPUMicros, 0.25)
	all := sumBy(w.usage(), byNamespace)
	near(t, "behind a queue", all["queued"].CPUMicros, all["prompt"].CPUMicros, 0.05)
}

func TestDamagedLearningCostsOnlyAccuracy(t *testing.T) {
	t.Parallel()
	c := newBusyCluster()
	c.run(58*model.Minute, 62*model.Minute)
	usage, summaries := c.attribute()
	slot, random := summaries[1].Interval, rand.New(rand.NewPCG(1, 8))
	measured := total(where(usage, func(u *model.Usage) bool { return slot.Contains(u.Quarter) })).CPUMicros
	for range 60 {
		// What was learned is the summary's last section.
		damaged := slices.Clone(summaries[0].Data)
		damaged[len(damaged)-1-random.IntN(200)] = byte(random.Uint32())
		rows, _ := c.attributeSlot(slot, []model.Summary{{Interval: summaries[0].Interval, Data: damaged}})
		near(t, "the CPU that was charged", total(rows).CPUMicros, measured, 1e-6)
	}
}
