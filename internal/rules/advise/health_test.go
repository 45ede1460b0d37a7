package advise

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	vitalsStart = 1741953600 * model.Second
	scrapeEvery = 15 * model.Second
)

// simulated is a process whose counters a test moves between scrapes.
type simulated struct{ model.Scrape }

func (s *simulated) reading(signal model.Signal, key string) *float64 {
	at := slices.IndexFunc(s.Readings, func(r model.Reading) bool { return r.Signal == signal && r.Key == key })
	if at < 0 {
		at, s.Readings = len(s.Readings), append(s.Readings, model.Reading{Signal: signal, Key: key})
	}
	return &s.Readings[at].Value
}

func (s *simulated) observe(signal model.Signal, seconds, times float64) {
	if s.Histogram(signal) == nil {
		s.Histograms = []model.Histogram{{Signal: signal, Bounds: []float64{0.001, 0.01, 0.1, 1, 10}, AtMost: make([]float64, 5)}}
	}
	h := s.Histogram(signal)
	h.Count, h.Sum = h.Count+times, h.Sum+times*seconds
	for i, bound := range h.Bounds {
		if seconds <= bound {
			h.AtMost[i] += times
		}
	}
}

// simulate scrapes a calm control plane. disturb is called for each component before each scrape.
func simulate(length model.Micros, components []model.Component, disturb func(elapsed model.Micros, s *simulated)) (*Vitals, model.Interval) {
	var scrapes []model.Scrape
	for _, component := range components {
		s := simulated{model.Scrape{Component: component, Instance: "a", ProcessStart: vitalsStart - model.Day}}
		for elapsed := model.Micros(0); elapsed <= length; elapsed += scrapeEvery {
			s.calm()
			disturb(elapsed, &s)
			s.At = vitalsStart + elapsed
			scrapes = append(scrapes, s.Scrape)
			s.Readings, s.Histograms = slices.Clone(s.Readings), slices.Clone(s.Histograms)
			for i := range s.Histograms {
				s.Histograms[i].AtMost = slices.Clone(s.Histograms[i].AtMost)
			}
		}
	}
	slices.SortStableFunc(scrapes, func(a, b model.Scrape) int { return cmp.Compare(a.At, b.At) })
	return NewVitals(scrapes), model.Interval{From: vitalsStart, To: vitalsStart + length + 1}
}

func (s *simulated) calm() {
	switch s.Component {
	case model.Etcd:
		s.observe(model.WALFsyncLatency, 0.0005, 100)
		s.reading(model.LeaderChanges, "")
		*s.reading(model.DatabaseBytes, "") = 1e9
	case model.APIServer:
		s.observe(model.APILatency, 0.05, 1500)
		*s.reading(model.APIRequests, "") += 1500
		s.reading(model.APIFailures, "")
		s.reading(model.APIThrottled, "")
	case model.Scheduler:
		*s.reading(model.PendingPods, "gated") = 500
	case model.ControllerManager:
		s.observe(model.ReconcileLatency, 0.05, 100)
		*s.reading(model.QueueWork, "busy") += 100
		*s.reading(model.QueueRetries, "busy") += 5
		s.reading(model.QueueDepth, "")
	}
}

func undisturbed(model.Micros, *simulated) {}

func objectiveOf(health model.Health, id model.ObjectiveID) model.ObjectiveResult {
	for _, component := range health.Components {
		for _, result := range component.Objectives {
			if result.ID == id {
				return result
			}
		}
	}
	return model.ObjectiveResult{}
}

func TestACalmControlPlaneScores100(t *testing.T) {
	vitals, period := simulate(10*model.Minute, model.Components(), undisturbed)
	health := vitals.Health(&model.HealthSettings{}, period)
	if *health.Score != 100 || len(health.Breaches) > 0 || len(health.History) != 40 {
		t.Errorf("got %+v", health)
	}
	for id, want := range map[model.ObjectiveID]string{
		model.APIServerP99: "99.1 ms", model.APIServerRate: "100/s", model.EtcdDatabaseSize: "1 GB",
		model.SchedulerP99: "idle", model.SchedulerFailures: "idle", model.SchedulerPending: "0",
	} {
		if got := objectiveOf(health, id).ObservedText(); got != want {
			t.Errorf("%s is %s, want %s", id, got, want)
		}
	}
}

func TestEachObjectiveIsBreachedByItsOwnTroubleAlone(t *testing.T) {
	troubles := map[model.ObjectiveID]func(*simulated){
		model.EtcdWriteP99:         func(s *simulated) { s.observe(model.WALFsyncLatency, 0.05, 5) },
		model.EtcdLeaderChanges:    func(s *simulated) { *s.reading(model.LeaderChanges, "") = 1 },
		model.EtcdDatabaseSize:     func(s *simulated) { *s.reading(model.DatabaseBytes, "") = 8e9 },
		model.APIServerP99:         func(s *simulated) { s.observe(model.APILatency, 5, 50) },
		model.APIServerErrors:      func(s *simulated) { *s.reading(model.APIFailures, "") += 2 },
		model.APIServerThrottled:   func(s *simulated) { *s.reading(model.APIThrottled, "") += 20 },
		model.SchedulerP99:         func(s *simulated) { s.observe(model.SchedulingLatency, 8, 1) },
		model.SchedulerPending:     func(s *simulated) { *s.reading(model.PendingPods, "unschedulable") = 100 },
		model.SchedulerFailures:    func(s *simulated) { *s.reading(model.ScheduleAttempts, "error")++ },
		model.ControllerP99:        func(s *simulated) { s.observe(model.ReconcileLatency, 45, 2) },
		model.ControllerQueueDepth: func(s *simulated) { *s.reading(model.QueueDepth, "job") = 50 },
		model.ControllerErrorLoops: func(s *simulated) {
			for queue := range 5 {
				*s.reading(model.QueueRetries, fmt.Sprint(queue))++
			}
		},
	}
	var settings model.HealthSettings
	for _, objective := range settings.Objectives() {
		if objective.Capacity {
			continue
		}
		vitals, period := simulate(10*model.Minute, model.Components(), func(elapsed model.Micros, s *simulated) {
			if elapsed > model.Minute && s.Component == objective.Component {
				troubles[objective.ID](s)
			}
		})
		health := vitals.Health(&settings, period)
		if len(health.Breaches) != 1 || health.Breaches[0].ID != objective.ID || !health.Breaches[0].Ongoing || *health.Score > 98.5 {
			t.Errorf("%s: score %g with %+v", objective.ID, *health.Score, health.Breaches)
		}
		lenient := model.HealthSettings{Thresholds: map[model.ObjectiveID]float64{objective.ID: 1000 * objective.Threshold.Value}}
		if health := vitals.Health(&lenient, period); *health.Score != 100 {
			t.Errorf("%s: score %g with a higher threshold", objective.ID, *health.Score)
		}
	}
}

func TestAnUnknownComponentPassesOnItsWeight(t *testing.T) {
	vitals, period := simulate(10*model.Minute, []model.Component{model.APIServer, model.Scheduler}, func(_ model.Micros, s *simulated) {
		*s.reading(model.APIFailures, "") += 3
	})
	health := vitals.Health(&model.HealthSettings{}, period)
	var got []string
	for _, component := range health.Components {
		got = append(got, fmt.Sprint(component.Status, " ", component.Weight))
	}
	// Errors at twice their threshold earn 25, so the apiserver has 62.5, and 60% of the score.
	if want := []string{"unknown 0", "breached 60", "ok 40", "unknown 0"}; !slices.Equal(got, want) || *health.Score != 77.5 {
		t.Errorf("got %q and %g, want %q and 77.5", got, *health.Score, want)
	}
	if health := NewVitals(nil).Health(&model.HealthSettings{}, model.Interval{}); health.Score != nil {
		t.Errorf("a score of %g without scrapes", *health.Score)
	}
}

func TestAShortBreachShowsInAPeriodOfAnyLength(t *testing.T) {
	for _, length := range []model.Micros{model.Hour, 3 * model.Day} {
		vitals, period := simulate(length, []model.Component{model.APIServer}, func(elapsed model.Micros, s *simulated) {
			if elapsed == 20*model.Minute+scrapeEvery {
				s.observe(model.APILatency, 5, 1000)
			}
		})
		health := vitals.Health(&model.HealthSettings{}, period)
		lowest := slices.MinFunc(health.History, func(a, b model.HealthPoint) int { return cmp.Compare(a.Score, b.Score) })
		if len(health.Breaches) != 1 || health.Breaches[0].Ongoing || *health.Score != 100 || lowest.Score > 75 || len(health.History) > maxHistoryPoints {
			t.Fatalf("score %g, lowest %g of %d points, %+v", *health.Score, lowest.Score, len(health.History), health.Breaches)
		}
		if breach := health.Breaches[0]; model.MicrosOf(breach.From) != vitalsStart+20*model.Minute || breach.To.Sub(breach.From) != 5*time.Minute {
			t.Errorf("the breach lasted from %s to %s", breach.From, breach.To)
		}
	}
}

func TestAWindowCountsFromTheScrapeBeforeIt(t *testing.T) {
	t.Parallel()
	const slowAt = 10 * model.Minute
	vitals, _ := simulate(slowAt+model.Minute, []model.Component{model.APIServer}, func(elapsed model.Micros, s *simulated) {
		if elapsed == slowAt {
			s.observe(model.APILatency, 5, 1000)
		}
	})
	p99 := func(window time.Duration, at model.Micros) string {
		health := vitals.Health(&model.HealthSettings{Window: window}, model.Interval{From: at, To: at + 1})
		return objectiveOf(health, model.APIServerP99).ObservedText()
	}
	// Both scrapes are in the window, and the one before them is 10 s older than it.
	if got := p99(20*time.Second, vitalsStart+slowAt+scrapeEvery); got != "9.64 s" {
		t.Errorf("in a short window the p99 is %s, want 9.64 s", got)
	}
	// The apiserver was too slow to answer for nearly three minutes.
	own := &vitals.processes[model.APIServer][0]
	*own = slices.DeleteFunc(*own, func(s *model.Scrape) bool {
		return s.At > vitalsStart+slowAt-165*model.Second && s.At < vitalsStart+slowAt
	})
	if got := p99(time.Minute, vitalsStart+slowAt+scrapeEvery); got != "8.29 s" {
		t.Errorf("after lost scrapes the p99 is %s, want 8.29 s", got)
	}
}

func TestARestartIsNoFallOrJump(t *testing.T) {
	vitals, period := simulate(10*model.Minute, []model.Component{model.APIServer}, func(elapsed model.Micros, s *simulated) {
		if elapsed == 8*model.Minute {
			s.ProcessStart, s.Readings, s.Histograms = vitalsStart+elapsed, nil, nil
			s.calm()
		}
	})
	health := vitals.Health(&model.HealthSettings{}, period)
	if rate := objectiveOf(health, model.APIServerRate).Observed.Value; rate != 95 || *health.Score != 100 {
		t.Errorf("%g requests a second and a score of %g, want 95 and 100", rate, *health.Score)
	}
}

func TestAQuantileLiesInTheBucketOfTheTrueOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		seconds := rapid.SliceOfN(rapid.Float64Range(0, 10), 1, 300).Draw(t, "seconds")
		var s simulated
		for _, took := range seconds {
			s.observe(model.APILatency, took, 1)
		}
		slices.Sort(seconds)
		h := s.Histogram(model.APILatency)
		got, exact := quantile(0.99, h), seconds[int(math.Ceil(0.99*float64(len(seconds))))-1]
		bucketOf := func(value float64) int {
			return slices.IndexFunc(h.Bounds, func(b float64) bool { return value <= b*(1+1e-12) })
		}
		if bucketOf(got) != bucketOf(exact) && math.Abs(got-exact) > 1e-9 && !slices.ContainsFunc(h.Bounds, func(b float64) bool { return math.Abs(exact-b) < 1e-9 }) {
			t.Fatalf("got %g for %g", got, exact)
		}
	})
}

// gateTrace runs a gate every 15 s, and writes its state each time: . for open, X for closed, ? for stale.
func gateTrace(vitals *Vitals, config *model.Config, length model.Micros) (trace string, reasons []string) {
	var gate Gate
	for elapsed := scrapeEvery; elapsed <= length; elapsed += scrapeEvery {
		state := gate.Observe(vitals, config, vitalsStart+elapsed)
		trace += map[[2]bool]string{{}: ".", {true, false}: "X", {false, true}: "?"}[[2]bool{state.Closed, state.Stale}]
		reasons = append(reasons, state.Reasons...)
	}
	return trace, slices.Compact(reasons)
}

func TestTheGateHasHysteresisAndFailsOpen(t *testing.T) {
	const troubled = ".!..!!!.!.......!!!!"
	vitals, _ := simulate(model.Micros(len(troubled))*scrapeEvery, model.Components(), func(elapsed model.Micros, s *simulated) {
		if step := elapsed / scrapeEvery; step > 0 && troubled[step-1] == '!' {
			*s.reading(model.APIFailures, "") += 30
		}
	})
	config := &model.Config{Health: model.HealthSettings{Window: 15 * time.Second}}
	trace, reasons := gateTrace(vitals, config, 26*scrapeEvery)
	if want := ".....XXXXXXXX....XXXXXX???"; trace != want || !slices.Equal(reasons, []string{"apiserver 5xx responses at 2%, over 1%"}) {
		t.Errorf("\nfor  %s\ngot  %s\nwant %s\nwith %q", troubled, trace, want, reasons)
	}
}

func TestEachKindOfTroubleClosesTheGate(t *testing.T) {
	for reason, trouble := range map[string]func(*simulated){
		"apiserver request p99 at": func(s *simulated) { s.observe(model.APILatency, 9, 500) },
		"etcd write p99 at":        func(s *simulated) { s.observe(model.WALFsyncLatency, 0.05, 50) },
		"leader just changed":      func(s *simulated) { *s.reading(model.LeaderChanges, "") = 1 },
		"health score at 87, under 90": func(s *simulated) {
			*s.reading(model.DatabaseBytes, "") = 16e10
		},
	} {
		vitals, _ := simulate(5*model.Minute, model.Components(), func(elapsed model.Micros, s *simulated) {
			wrongHistogram := strings.Contains(reason, "p99") && !strings.HasPrefix(reason, string(s.Component))
			if elapsed > model.Minute && !wrongHistogram {
				trouble(s)
			}
		})
		config := &model.Config{Gate: model.GateSettings{MinScore: new(90.0)}}
		if trace, reasons := gateTrace(vitals, config, 5*model.Minute); !strings.HasPrefix(trace, ".....X") || !strings.Contains(fmt.Sprint(reasons), reason) {
			t.Errorf("%s: got %s with %q", reason, trace, reasons)
		}
	}
}

func TestThrottlingCapsTheScoreAndLeavesTheGateOpen(t *testing.T) {
	vitals, period := simulate(10*model.Minute, model.Components(), func(_ model.Micros, s *simulated) {
		if s.Component == model.APIServer {
			*s.reading(model.APIThrottled, "") += 0.71 * 1500
		}
	})
	if score := *vitals.Health(&model.HealthSettings{}, period).Score; score != 29 {
		t.Errorf("with 71%% of requests refused, the score is %g", score)
	}
	if reasons := vitals.reasonsToHold(&model.HealthSettings{}, model.GateSettings{}.WithDefaults(), period.To, model.Components()); len(reasons) > 0 {
		t.Errorf("the gate's own denials would keep it closed: %v", reasons)
	}
}
