package census

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kubetoll/kubetoll/attribute/internal/codec"
	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/attribute/internal/meter"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	midnight = 1741564800 * model.Second

	driver, person, janitor Maker = 2, 4, 6
	replicaSets             Maker = 9
)

// cluster is a log of one namespace's pods, which is followed through everything that is stored on the way.
type cluster struct {
	touches []Touch
	// silent are the stretches that the log lacks.
	silent []model.Interval
	// edit may change each hour's report before it is stored.
	edit      func(hour model.Micros, report *Report) *Report
	inventory *model.Inventory
}

func (c *cluster) add(after model.Micros, touch Touch) {
	touch.At = midnight + after
	c.touches = append(c.touches, touch)
}

func (c *cluster) create(after model.Micros, by Maker, names ...string) {
	for _, name := range names {
		c.add(after, Touch{Name: name, Effect: kube.Put, Creates: true, By: by})
	}
}

func (c *cluster) do(after model.Micros, effect kube.Effect, names ...string) {
	for _, name := range names {
		c.add(after, Touch{Name: name, Effect: effect})
	}
}

func (c *cluster) complete(after model.Micros, names ...string) {
	for _, name := range names {
		c.add(after, Touch{Name: name, Effect: kube.Remove, Completes: true})
	}
}

func (c *cluster) sweep(after model.Micros, by Maker) {
	c.add(after, Touch{Effect: kube.RemoveAll, Selects: true, By: by})
}

func named(prefix any, count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprint(prefix, "-", i))
	}
	return names
}

func stored(write func(*codec.Writer)) codec.Reader {
	var w codec.Writer
	write(&w)
	return codec.Reader(w)
}

// report returns nil for an hour that the log lacks.
func (c *cluster) report(hour model.Micros) *Report {
	slot := model.Interval{From: midnight + hour*model.Hour, To: midnight + (hour+1)*model.Hour}
	logged := func(at model.Micros) bool {
		return !slices.ContainsFunc(c.silent, func(gap model.Interval) bool { return gap.Contains(at - midnight) })
	}
	tally := NewTally(slot, &model.Texts{})
	for at := slot.From; at < slot.To; at += model.Minute {
		if logged(at) {
			tally.Heard(at)
		}
	}
	if tally.minutes == 0 {
		return nil
	}
	pods := tally.Resource(kube.Pods)
	stock := tally.Stock(pods, "web", tally.StockKey(pods, "web"))
	for _, touch := range c.touches {
		if slot.Contains(touch.At) && logged(touch.At) {
			tally.Record(stock, touch)
		}
	}
	var inventory *model.Inventory
	if c.inventory != nil && slot.Contains(c.inventory.At) {
		inventory = c.inventory
	}
	report := tally.Report(nil, inventory)
	if c.edit != nil {
		report = c.edit(hour, report)
	}
	return ReadReport(slot, stored(report.Write))
}

func overnight(c *Census) *Census {
	c.EndDay()
	counts := stored(c.Write)
	next := Read(&counts)
	next.ReadAnchors(stored(c.WriteAnchors))
	next.ReadRolls(stored(c.WriteRolls))
	return next
}

// follow returns the pods after some hours, and the object-hours until then.
func (c *cluster) follow(hours model.Micros) (pods *Population, objectHours float64) {
	slices.SortStableFunc(c.touches, func(a, b Touch) int { return cmp.Compare(a.At, b.At) })
	census := New()
	for hour := range hours {
		if report := c.report(hour); report != nil {
			census.Open(report)
			for _, held := range census.Pass(report) {
				objectHours += held.Objects
			}
		}
		if hour%24 == 23 {
			census = overnight(census)
		}
	}
	return census.Population(kube.Pods), objectHours
}

func (c *cluster) expect(t *testing.T, hours model.Micros, want float64) {
	t.Helper()
	if pods, _ := c.follow(hours); pods.Total() != want {
		t.Errorf("after %d hours there are %g objects, want %g", hours, pods.Total(), want)
	}
}

func expectNear(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance*want) {
		t.Errorf("%s: got %g, want %g", what, got, want)
	}
}

func counted(objects, meanBytes int64) *model.Inventory {
	return &model.Inventory{At: midnight, Counts: []model.ObjectCount{{Resource: kube.Pods, Namespace: "web", Objects: objects, MeanBytes: meanBytes}}}
}

func TestQuietObjectsAddUpAsTheyAreNamedAndThenStay(t *testing.T) {
	var c cluster
	for hour := range model.Micros(50) {
		c.do(hour*model.Hour, kube.None, fmt.Sprint("old-", hour%30), "often-read")
	}
	c.expect(t, 24*9, 31)
}

func TestAnObjectGoesOnceHoweverOftenItIsDeleted(t *testing.T) {
	c := cluster{inventory: counted(10, 0)}
	for hour := range model.Micros(70) {
		at, name := (hour+1)*model.Hour, fmt.Sprint("pod-", hour)
		c.create(at-30*model.Minute, driver, name)
		c.do(at-model.Second, kube.Remove, name)
		c.complete(at+30*model.Second, name)
		c.do(at+model.Hour, kube.Put, name) // The last finalizer goes.
		c.do(at, kube.Remove, "stuck")
	}
	c.expect(t, 96, 9)
}

func TestANameMayBeUsedAgain(t *testing.T) {
	var c cluster
	c.create(0, replicaSets, "db-0", "db-1")
	for day := range model.Micros(4) {
		at := (day + 1) * model.Day
		c.do(at-model.Second, kube.Remove, "db-0")
		c.complete(at+model.Second, "db-0")
		c.create(at+2*model.Second, replicaSets, "db-0")
		c.create(at+model.Hour, replicaSets, "db-1") // The log lost its delete.
	}
	c.expect(t, 24*5, 2)
}

func TestAGeneratedNameMayAppearInALaterHour(t *testing.T) {
	var c cluster
	c.create(0, person, "old")
	c.create(2*model.Hour-2*model.Second, replicaSets, "", "")
	c.do(2*model.Hour-model.Second, kube.Change, "old")
	c.do(2*model.Hour, kube.Change, "new-a", "new-b")
	c.do(30*model.Hour, kube.Remove, "new-a")
	c.expect(t, 3, 3)
	c.expect(t, 31, 2)
}

func TestWhatKubeletsDeleteAfterTheWholeCollectionWentCountsOnce(t *testing.T) {
	var c cluster
	c.create(0, driver, named("old", 5)...)
	c.add(90*model.Minute, Touch{Effect: kube.RemoveAll})
	c.create(91*model.Minute, driver, named("new", 3)...)
	c.complete(92*model.Minute, "old-0", "old-1", "never-seen")
	c.complete(2*model.Hour, "old-2", "old-3")
	c.expect(t, 3, 3)
}

func TestADeleteBySelectorTakesWhatItsCallerMade(t *testing.T) {
	for name, running := range map[string]int{"all finished": 0, "half running": 5, "all running": 10} {
		t.Run(name, func(t *testing.T) {
			var c cluster
			c.create(0, person, named("quiet", 7)...)
			for hour := range model.Micros(96) {
				c.create(hour*model.Hour+50*model.Minute, driver, named(hour, 10)...)
				c.sweep(hour*model.Hour+80*model.Minute, driver)
				c.complete(hour*model.Hour+80*model.Minute+model.Second, named(hour, running)...)
			}
			// The finished pods of a first job may stay, since nothing yet shows how long its kind lives.
			pods, objectHours := c.follow(100)
			if got := pods.Total(); got < 7 || got > 7+float64(running%10) {
				t.Errorf("%g objects are left", got)
			}
			expectNear(t, "object-hours", objectHours, pods.Total()*100+96*10/2, 0.02)
		})
	}
}

func TestKubeletsShowWhichOfSeveralJobsASelectorTook(t *testing.T) {
	var c cluster
	for hour := range model.Micros(48) {
		c.create(hour*model.Hour, driver, named(hour, 10)...)
		c.sweep(hour*model.Hour+150*model.Minute, driver)
		c.complete(hour*model.Hour+150*model.Minute, named(hour, 10)...)
	}
	_, objectHours := c.follow(52)
	expectNear(t, "object-hours", objectHours, 48*10*2.5, 0.001)
}

func TestAJanitorsSelectorSparesWhatAControllerTends(t *testing.T) {
	var c cluster
	c.create(0, person, "older")
	for hour := range model.Micros(60) {
		c.sweep(hour*model.Hour+model.Minute, janitor)
		c.create(hour*model.Hour+2*model.Minute, driver, fmt.Sprint("job-", hour))
		c.create(hour*model.Hour+2*model.Minute, replicaSets, fmt.Sprint("replica-", hour))
	}
	c.expect(t, 60, 1+1+60)
}

func TestWhatWasTakenForGoneIsBackOnceItIsNamed(t *testing.T) {
	var c cluster
	c.create(0, driver, named("kept", 4)...)
	c.sweep(model.Hour-model.Second, driver)
	c.do(model.Hour, kube.Put, "kept-0") // This may be its finalizer.
	c.do(5*model.Hour, kube.None, "kept-1", "kept-2")
	c.expect(t, 2, 0)
	c.expect(t, 48, 2)
}

func TestWhatGoesInGapsDoesNotPileUp(t *testing.T) {
	for name, gap := range map[string]model.Interval{
		"hours":   {From: 130 * model.Minute, To: 5 * model.Hour},
		"minutes": {From: 130 * model.Minute, To: 145 * model.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			c := cluster{inventory: counted(50, 0)}
			c.create(0, driver, named("quiet", 20)...)
			for hour := range model.Micros(24 * 12) {
				c.create(hour*model.Hour+40*model.Minute, driver, named(hour, 5)...)
				c.do(hour*model.Hour+80*model.Minute, kube.Remove, named(hour, 5)...)
				if hour%24 == 0 {
					c.silent = append(c.silent, model.Interval{From: hour*model.Hour + gap.From, To: hour*model.Hour + gap.To})
				}
			}
			early, _ := c.follow(24 * 3)
			expectNear(t, "on the third day", early.Total(), 50+20+5, 0.15)
			c.expect(t, 24*12, early.Total())
		})
	}
}

func TestALogThatLosesAThirdOfAllRequestsDoesNotPileUp(t *testing.T) {
	var c cluster
	for hour := range model.Micros(24 * 12) {
		c.create(hour*model.Hour, driver, named(hour, 10)...)
		c.do(hour*model.Hour+150*model.Minute, kube.Remove, named(hour, 10)...)
	}
	random := rand.New(rand.NewPCG(1, 1))
	c.touches = slices.DeleteFunc(c.touches, func(Touch) bool { return random.IntN(3) == 0 })
	early, _ := c.follow(24 * 4)
	late, _ := c.follow(24 * 12)
	if late.Total() > early.Total()+10 {
		t.Errorf("%g objects grew to %g", early.Total(), late.Total())
	}
}

func TestGapsTakeNothingWhereMostObjectsStay(t *testing.T) {
	var c cluster
	for day := range model.Micros(20) {
		c.create(day*model.Day, person, named(day, 10)...)
		c.do(day*model.Day+model.Hour, kube.Remove, fmt.Sprint(day/2, "-", day%2))
		c.silent = append(c.silent, model.Interval{From: day*model.Day + 2*model.Hour, To: day*model.Day + 6*model.Hour})
	}
	c.expect(t, 24*20, 200-20)
}

func sized(bytes, certainty float64) map[string]map[string]Size {
	return map[string]map[string]Size{kube.Pods: {"web": {bytes, certainty}}}
}

func TestWhatIsOftenTouchedDoesNotComeToStandForTheQuietObjects(t *testing.T) {
	for _, inventory := range []*model.Inventory{nil, counted(100, 1000)} {
		c := cluster{inventory: inventory, edit: func(hour model.Micros, report *Report) *Report {
			if hour == 0 {
				return report.WithSizes(sized(1000, 0.9))
			}
			return report.WithSizes(sized(50_000, 0.9))
		}}
		if inventory == nil {
			c.create(0, person, named("quiet", 100)...)
		}
		for hour := range model.Micros(200) {
			c.do((hour+1)*model.Hour, kube.None, "quiet-0")
			c.create((hour+1)*model.Hour, driver, fmt.Sprint("job-", hour))
			c.do((hour+1)*model.Hour+model.Minute, kube.Remove, fmt.Sprint("job-", hour))
		}
		pods, _ := c.follow(200)
		want := 1000.0
		if inventory == nil { // An inventory's mean includes the large one already.
			want += 490
		}
		expectNear(t, "mean size", pods.In("web").Size.Bytes, want, 0.02)
	}
}

func TestWeakEvidenceDoesNotWearDownAnInventorysSizes(t *testing.T) {
	c := cluster{inventory: counted(10, 80_000), edit: func(_ model.Micros, report *Report) *Report { return report.WithSizes(sized(3000, 0.3)) }}
	for hour := range model.Micros(100) {
		c.do(hour*model.Hour, kube.None, named("old", 10)...)
	}
	pods, _ := c.follow(100)
	expectNear(t, "mean size", pods.In("web").Size.Bytes, 80_000, 0.001)
}

func TestAnInventoryReplacesTheCountButAPartialOneOnlyRaisesIt(t *testing.T) {
	for _, c := range []struct {
		objects int64
		partial bool
		want    float64
	}{{3, false, 3}, {3, true, 10}, {30, true, 30}} {
		log := cluster{inventory: counted(c.objects, 0)}
		log.inventory.At, log.inventory.Counts[0].Partial = midnight+30*model.Hour, c.partial
		log.create(0, driver, named("pod", 10)...)
		log.do(50*model.Hour, kube.Remove, "pod-0")
		pods, _ := log.follow(72)
		if pods.Total() != c.want-1 || pods.Anchored == c.partial {
			t.Errorf("%+v: got %g objects, anchored %t", c, pods.Total(), pods.Anchored)
		}
	}
}

func TestWhatListsShowLasts(t *testing.T) {
	listed := map[model.Micros]Count{1: {AtLeast: 501, AtMost: 1000, Likely: 750}, 30: {AtLeast: 501, AtMost: 1000, Likely: 900}, 60: {AtMost: 500}}
	c := cluster{edit: func(hour model.Micros, report *Report) *Report {
		if count, ok := listed[hour]; ok {
			return report.WithListed(Listed{kube.Pods: {"": count}})
		}
		return report
	}}
	c.do(5*model.Hour, kube.None, named("old", 40)...)
	c.expect(t, 50, 750)
	c.expect(t, 90, 500)
	if pods, _ := c.follow(90); pods.In("web").Objects != 40 {
		t.Errorf("the namespace has %g objects", pods.In("web").Objects)
	}
}

func TestRoundingKeepsSmallCountsAndNeverAddsToLargeOnes(t *testing.T) {
	for objects, want := range map[float64]float64{0: 0, 1: 1, 63: 63, 64: 64, 65: 64, 1000: 992, 150_000: 147_456} {
		c := New()
		h := c.Population(kube.Pods).holding("web")
		h.Objects = objects
		if c.Round(); h.Objects != want {
			t.Errorf("%g is rounded to %g, want %g", objects, h.Objects, want)
		}
	}
}

func TestCountsAreExactWhileTheLogMissesNothing(t *testing.T) {
	for seed := range uint64(30) {
		var c cluster
		random, exist, objectHours := rand.New(rand.NewPCG(seed, 2)), map[string]bool{}, 0.0
		const end = 60 * model.Hour
		for at := model.Micros(0); at < end; at += model.Micros(1+random.IntN(1200)) * model.Second {
			name, left := fmt.Sprint("pod-", random.IntN(25)), float64(end-at)/float64(model.Hour)
			switch {
			case random.IntN(100) == 0:
				c.add(at, Touch{Effect: kube.RemoveAll})
				objectHours -= left * float64(len(exist))
				clear(exist)
			case !exist[name]:
				c.create(at, Maker(random.IntN(3)), name)
				exist[name], objectHours = true, objectHours+left
			case random.IntN(2) == 0:
				c.do(at, kube.Remove, name)
				delete(exist, name)
				objectHours -= left
			default:
				c.do(at, kube.Effect(random.IntN(3)), name)
			}
		}
		pods, got := c.follow(end / model.Hour)
		expectNear(t, fmt.Sprint("objects with seed ", seed), pods.Total(), float64(len(exist)), 0)
		expectNear(t, fmt.Sprint("object-hours with seed ", seed), got, objectHours, 0.001)
	}
}

func TestPastTheBoundsNamesAreGivenUpButCountsAreNot(t *testing.T) {
	var c cluster
	c.create(0, driver, named("pod", maxChangedNames+1)...)
	c.do(model.Hour, kube.None, named("pod", 3*maxSeenNames)...)
	c.do(2*model.Hour, kube.Remove, named("pod", 1000)...)
	for hour, most := range []int{100, 6 * maxSeenNames} {
		if size := len(stored(c.report(model.Micros(hour)).Write).Data); size > most {
			t.Errorf("the report of hour %d has %d bytes, want at most %d", hour, size, most)
		}
	}
	c.expect(t, 3, maxChangedNames+1-1000)
}

func TestAGaugeThatLagsBehindTheLogsStartIsPassedOver(t *testing.T) {
	var gauges []meter.Gauge
	for i, objects := range []int64{0, 0, 0, 0, 0, 434, 434, 434, 434, 434} {
		gauges = append(gauges, meter.Gauge{At: midnight + model.Minute + model.Micros(i)*15*model.Second, Objects: objects})
	}
	tally := NewTally(model.Interval{From: midnight, To: midnight + model.Hour}, &model.Texts{})
	c := New()
	c.Open(tally.Report(map[string][]meter.Gauge{kube.Pods: gauges}, nil))
	expectNear(t, "pods", c.Population(kube.Pods).Total(), 434, 0)
}

func TestARoundedCensusStillKnowsWhatIsAboutToGo(t *testing.T) {
	var log cluster
	log.create(0, person, named("quiet", 1001)...)
	for hour := range model.Micros(25) {
		log.create(hour*model.Hour+50*model.Minute, driver, named(hour, 10)...)
		log.sweep(hour*model.Hour+80*model.Minute, driver)
	}
	slices.SortStableFunc(log.touches, func(a, b Touch) int { return cmp.Compare(a.At, b.At) })
	c := New()
	for hour := range model.Micros(26) {
		if hour == 24 {
			c = overnight(c)
			c.Round()
			expectNear(t, "objects known singly", c.Population(kube.Pods).In("web").roll.now.objects, 10, 0)
		}
		c.Open(log.report(hour))
		c.Close(log.report(hour))
	}
	expectNear(t, "objects", c.Population(kube.Pods).Total(), 992, 0)
}
