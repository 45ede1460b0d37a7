package attribute_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	smallBytes, largeBytes = 2000, 90_000
	polled                 = 10 * model.Minute
)

// poll has two users read an object each, at random times, from random replicas. It returns the true bytes.
func (w *world) poll(from, to model.Micros, replicas ...*apiserver) map[string]int64 {
	random, truth := rand.New(rand.NewPCG(uint64(from), 1)), map[string]int64{}
	for at := from; at < to; at += model.Second / 4 {
		user, bytes := "small", int64(smallBytes)
		if random.IntN(4) == 0 {
			user, bytes = "large", largeBytes
		}
		replicas[random.IntN(len(replicas))].serve(w.call(at+1, user, "get", "configmaps web/"+user), bytes)
		truth[user] += bytes
	}
	return truth
}

func checkSizes(t *testing.T, usage []model.Usage, truth map[string]int64, tolerance float64) {
	t.Helper()
	got := only(sumBy(usage, byUser), bytesOf)
	equal(t, "users", len(got), len(truth))
	for user, bytes := range truth {
		near(t, user, got[user], bytes, tolerance)
	}
}

// calibratedSeconds is how much of poll's time was calibrated.
func calibratedSeconds(usage []model.Usage) int64 {
	return sumBy(usage, byEvidence)["calibrated"].Requests / model.OneRequest / 4
}

func TestCalibrationTellsTwoCallersInOneCellApart(t *testing.T) {
	var w world
	server := newAPIServer("a")
	truth := w.poll(0, polled, server)
	w.scrapeEvery15s(server, 0, polled)
	usage := w.usage()
	checkSizes(t, usage, truth, 0.02)
	near(t, "all bytes", total(usage).Bytes, truth["small"]+truth["large"], 1e-6)
	equal(t, "calibrated seconds", calibratedSeconds(usage), 600)
}

func TestCalibrationSpansMissedScrapes(t *testing.T) {
	var w world
	a, b := newAPIServer("a"), newAPIServer("b")
	truth := w.poll(0, polled, a, b)
	w.scrapeEvery15s(a, 0, polled)
	w.scrapeEvery15s(b, 0, 3*model.Minute)
	w.scrapeEvery15s(b, 5*model.Minute, polled)
	usage := w.usage()
	checkSizes(t, usage, truth, 0.02)
	equal(t, "calibrated seconds", calibratedSeconds(usage), 600)
}

func TestCalibrationJoinsReplicasScrapedAtDifferentTimes(t *testing.T) {
	var w world
	a, b := newAPIServer("a"), newAPIServer("b")
	truth := w.poll(0, polled, a, b)
	w.scrapeEvery15s(a, -15*model.Second, polled+15*model.Second)
	w.scrapeEvery15s(b, -8*model.Second, polled+15*model.Second)
	usage := w.usage()
	near(t, "the large reader", sumBy(usage, byUser)["large"].Bytes, truth["large"], 0.05)
	equal(t, "unlogged rows", of(usage, model.Unlogged), nil)
	near(t, "calibrated seconds", calibratedSeconds(usage), 600, 0.05)
}

func TestOnlyWindowsThatCoverEveryReplicaAreCalibrated(t *testing.T) {
	for _, known := range []int{0, 2} {
		var w world
		a, b := newAPIServer("a"), newAPIServer("b")
		truth := w.poll(0, polled, a, b)
		w.scrapeEvery15s(a, 0, polled)
		w.scrapeEvery15s(b, 0, polled/2)
		for i := range w.scrapes {
			w.scrapes[i].Replicas = known
		}
		usage := w.usage()
		checkSizes(t, usage, truth, 0.05)
		equal(t, "calibrated seconds", calibratedSeconds(usage), 300)
	}
}

func TestAReplicaThatWasNeverScrapedPreventsCalibration(t *testing.T) {
	for _, known := range []int{1, 2} {
		var w world
		a := newAPIServer("a")
		w.poll(0, polled, a, newAPIServer("b"))
		w.scrapeEvery15s(a, 0, polled)
		for i := range w.scrapes {
			w.scrapes[i].Replicas = known
		}
		equal(t, "calibrated seconds", calibratedSeconds(w.usage()), 0)
	}
}

func TestCounterResets(t *testing.T) {
	for _, startTimeChanges := range []bool{true, false} {
		var w world
		server := newAPIServer("a")
		truth := w.poll(0, polled, server)
		w.scrapeEvery15s(server, 0, 5*model.Minute)
		server.started = noon + 5*model.Minute + 5*model.Second
		w.scrapeEvery15s(server, 5*model.Minute+15*model.Second, polled)
		want := int64(595)
		if !startTimeChanges {
			want = 585
			for i := range w.scrapes {
				w.scrapes[i].ProcessStart = noon - model.Day
			}
		}
		usage := w.usage()
		checkSizes(t, usage, truth, 0.02)
		equal(t, "calibrated seconds", calibratedSeconds(usage), want)
	}
}

func TestWhatThePolicyLeftOutIsUnlogged(t *testing.T) {
	var w world
	server := newAPIServer("a")
	truth := w.poll(0, polled, server)
	for at := model.Micros(0); at < polled; at += model.Second {
		server.serve(new(world).call(at+2, kubelet, "create", "events web/a"), 0)
	}
	w.scrapeEvery15s(server, 0, polled)
	w.requests = slices.DeleteFunc(w.requests, func(r model.Request) bool { return r.Caller.User == "large" })

	usage := w.usage()
	near(t, "the logged user", sumBy(usage, byUser)["small"].Bytes, truth["small"], 0.1)
	unlogged := sumBy(of(usage, model.Unlogged), func(u *model.Usage) string { return u.Namespace + " " + u.Verb + " " + u.Resource })
	equal(t, "requests", only(unlogged, requests), map[string]int64{
		"(unlogged) get configmaps": truth["large"] / largeBytes * model.OneRequest, "(unlogged) create events": 600 * model.OneRequest,
	})
	near(t, "bytes", unlogged["(unlogged) get configmaps"].Bytes, truth["large"], 0.01)
	equal(t, "writes", unlogged["(unlogged) create events"].Writes, 600)
}

func TestNothingIsUnloggedThroughTheEdgesOfWindows(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 2))
		w := world{slot: []model.Micros{model.Minute, model.Hour}[seed%2]}
		server := newAPIServer("a")
		const from, to = 57 * model.Minute, 63 * model.Minute
		w.poll(from, to, server)
		for at := from; at < to; at += model.Minute { // Jobs start on the minute, and are slow together.
			for job := range 20 {
				request := w.call(at+model.Micros(random.Int64N(2e6))-model.Second, fmt.Sprint("job-", job), "list", "pods")
				request.Ended += model.Micros(random.Int64N(2e6))
				server.serve(request, 50_000)
			}
		}
		for at := from - model.Minute + model.Micros(random.Int64N(15e6)); at < to+model.Minute; at += 15 * model.Second {
			scrape := server.scrape(at)
			scrape.At += model.Micros(random.Int64N(4e6)) - 2*model.Second
			w.scrapes = append(w.scrapes, scrape)
		}
		equal(t, fmt.Sprint("unlogged rows with seed ", seed), of(w.usage(), model.Unlogged), nil)
	}
}

func TestScrapesFromBeforeTheLogBeganMakeNothingUnlogged(t *testing.T) {
	var w world
	server := newAPIServer("a")
	new(world).poll(0, 5*model.Minute+13*model.Second, server)
	w.poll(5*model.Minute+13*model.Second, polled, server)
	w.scrapeEvery15s(server, 0, polled)
	equal(t, "unlogged rows", of(w.usage(), model.Unlogged), nil)
}

func TestSampledSpansTeachTheSizesOfTheRest(t *testing.T) {
	for _, scraped := range []bool{false, true} {
		var w world
		server := newAPIServer("a")
		truth := w.poll(0, polled, server)
		var measured int64
		for i := 0; i < len(w.requests); i += 50 {
			w.measure(&w.requests[i], server.served[i].bytes)
			measured += server.served[i].bytes
		}
		if scraped {
			w.scrapeEvery15s(server, 0, polled)
		}
		usage := w.usage()
		checkSizes(t, usage, truth, 0.01)
		equal(t, "measured bytes", sumBy(usage, byEvidence)["measured"].Bytes, measured)
	}
}

func TestSpansThatShareAnAuditIDAreMatchedByTime(t *testing.T) {
	var w world
	for i, user := range []string{"first", "second", "unsampled"} {
		request := w.call(model.Micros(i)*model.Minute, user, "get", "configmaps web/"+user)
		request.ID = model.ParseAuditID([]byte("reused"))
		if user != "unsampled" {
			w.measure(request, int64(100+i))
			w.measure(request, int64(100+i))
		}
	}
	slices.Reverse(w.spans)
	measured := where(w.usage(), func(u *model.Usage) bool { return u.Evidence == model.Measured })
	equal(t, "bytes", only(sumBy(measured, byUser), bytesOf), map[string]int64{"first": 100, "second": 101})
}

func TestSizesAreRemembered(t *testing.T) {
	for _, after := range []model.Micros{5 * model.Hour, 26 * model.Hour} {
		var w world
		server := newAPIServer("a")
		w.poll(0, polled, server)
		w.scrapeEvery15s(server, 0, polled)
		truth := w.poll(after, after+polled, server)
		later := where(w.usage(), func(u *model.Usage) bool { return u.Quarter >= noon+after })
		equal(t, "calibrated seconds", calibratedSeconds(later), 0)
		checkSizes(t, later, truth, 0.08)
	}
}

func TestLoggedBodiesSizeTheReadsOfTheirObjects(t *testing.T) {
	var w world
	w.call(0, "alice", "create", "configmaps web/large").ResponseBytes = largeBytes
	w.call(0, "alice", "create", "configmaps web/small").ResponseBytes = smallBytes
	w.call(model.Minute, "getter", "get", "configmaps web/large")
	w.call(model.Minute, "lister", "list", "configmaps web")
	w.call(2*model.Hour, "later", "get", "configmaps web/large")
	checkSizes(t, w.usage(), map[string]int64{
		"alice": largeBytes + smallBytes, "getter": largeBytes, "lister": largeBytes + smallBytes, "later": largeBytes,
	}, 0.1)
}

func TestWatchEventsSizeTheWritesOfCustomResources(t *testing.T) {
	var w world
	w.watch(0, 2*model.Minute, "operator", "widgets.example.com")
	for i := range int64(9) {
		at := model.Micros(i) * 15 * model.Second
		w.scrapes = append(w.scrapes, model.Scrape{
			Component: model.APIServer, At: noon + at, ProcessStart: noon - model.Day, Version: "1.34",
			Cells:     []model.CellTotals{{Cell: model.Cell{Verb: "APPLY", Group: "example.com", Resource: "widgets", Scope: "resource"}, Requests: i}},
			Resources: []model.ResourceTotals{{Group: "example.com", Resource: "widgets", Objects: -1, SizedEvents: i, SizedEventBytes: i * largeBytes}},
		})
		if i < 8 {
			w.call(at+model.Second, "writer", "patch", "widgets.example.com web/a")
		}
	}
	checkSizes(t, w.usage(), map[string]int64{"writer": 8 * largeBytes, "operator": 8 * largeBytes}, 0.05)
}

func TestTheCountersTellWhetherEachDeliveryOfAnEventIsSized(t *testing.T) {
	const watchers = 6
	for _, c := range []struct {
		version string
		sized   int64
	}{{"1.28", watchers}, {"1.34", 1}, {"1.34", watchers}, {"1.36", 1}} {
		var w world
		for i := range watchers {
			w.watch(0, 2*model.Minute, fmt.Sprint("operator-", i), "widgets.example.com")
		}
		for i := range int64(9) {
			at := model.Micros(i) * 15 * model.Second
			w.scrapes = append(w.scrapes, model.Scrape{
				Component: model.APIServer, At: noon + at, ProcessStart: noon - model.Day, Version: c.version,
				Cells: []model.CellTotals{{Cell: model.Cell{Verb: "APPLY", Group: "example.com", Resource: "widgets", Scope: "resource"}, Requests: i}},
				Resources: []model.ResourceTotals{{
					Group: "example.com", Resource: "widgets", Objects: -1,
					WatchEvents: i * watchers, SizedEvents: i * c.sized, SizedEventBytes: i * c.sized * largeBytes,
				}},
			})
			if i < 8 {
				w.call(at+model.Second, "writer", "patch", "widgets.example.com web/a")
			}
		}
		near(t, fmt.Sprint("the writer, with ", c), sumBy(w.usage(), byUser)["writer"].Bytes, 8*largeBytes, 0.05)
	}
}

func TestTheHistogramTellsSteadyPollersApart(t *testing.T) {
	var w world
	server := newAPIServer("a")
	for at := model.Micros(1); at < polled; at += 5 * model.Second {
		server.serve(w.call(at, "large", "get", "configmaps web/large"), largeBytes)
		for range 4 {
			server.serve(w.call(at, "small", "get", "configmaps search/small"), smallBytes)
		}
	}
	w.scrapeEvery15s(server, 0, polled)
	for _, scrape := range w.scrapes[1:] {
		n := scrape.Cells[0].Responses
		scrape.Cells[0].AtMost = [7]int64{0, n * 4 / 5, n, n, n, n, n}
	}
	near(t, "the large reader", sumBy(w.usage(), byUser)["large"].Bytes, 120*largeBytes, 0.15)
}

func TestTimingTellsALargeObjectUnlessTheAPIServerIsStarved(t *testing.T) {
	for _, starved := range []bool{false, true} {
		var w world
		random := rand.New(rand.NewPCG(1, 5))
		for i := range model.Micros(400) {
			name := fmt.Sprint("object-", i%8)
			request := w.call(i*model.Second, name, "get", "configmaps web/"+name)
			took := 2000 * (1 + 0.3*random.Float64())
			if starved {
				took *= math.Exp(5 * random.Float64())
			} else if i%8 == 0 {
				took += 0.014 * 200_000
			}
			request.Ended += model.Micros(took)
		}
		sums := sumBy(w.usage(), byUser)
		if !starved {
			near(t, "the slow object", sums["object-0"].Bytes/50, 200_000, 0.35)
			delete(sums, "object-0")
		}
		for user, sum := range sums {
			if sum.Bytes/50 > 10_000 {
				t.Errorf("starved=%t: %s is taken to be %d bytes", starved, user, sum.Bytes/50)
			}
		}
	}
}
