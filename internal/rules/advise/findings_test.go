package advise

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	habitsStart = 1741953600 * model.Second
	tenant      = "system:serviceaccount:web:app"
)

// habit is a tenant's requests at an even pace. The target reads "resource namespace/name".
func habit(verb, target string, requests int64, every model.Micros, changes ...func(*model.Habit)) model.Habit {
	resource, object, _ := strings.Cut(target, " ")
	h := model.Habit{
		Caller: &model.Caller{User: tenant, UserAgent: "app/v1"}, Call: &model.Call{Verb: verb, Version: "v1"},
		Class: model.CallerClass{Kind: model.TenantCaller, User: tenant, Name: tenant, Authenticated: tenant, Component: "app", Client: "app", Home: "web"}, Payer: "web",
		Requests: requests, First: habitsStart, Last: habitsStart + model.Micros(requests-1)*every, Replicas: 1,
	}
	h.Minutes = min(requests, int64((h.Last-h.First)/model.Minute)+1)
	h.Call.Resource, h.Call.Group, _ = strings.Cut(resource, ".")
	h.Namespace, h.Name, _ = strings.Cut(object, "/")
	for _, change := range changes {
		change(&h)
	}
	return h
}

func failingWith(code uint16) func(*model.Habit) { return func(h *model.Habit) { h.Code = code } }
func replicas(n int64) func(*model.Habit)        { return func(h *model.Habit) { h.Replicas = n } }
func labelled(h *model.Habit)                    { h.LabelSelector = "app=cart" }
func byControlPlane(h *model.Habit)              { h.Class.Kind = model.ControlPlaneCaller }
func byHand(h *model.Habit)                      { h.Class.Kind, h.Class.Client = model.PersonCaller, "kubectl" }

func agent(name string) func(*model.Habit) {
	return func(h *model.Habit) {
		h.Caller.UserAgent = name
		h.Class.Client, _, _ = strings.Cut(name, "/")
	}
}

func repeated(verb, target string, requests int64, every model.Micros, changes ...func(*model.Habit)) model.Habits {
	return model.Habits{Objects: []model.Habit{habit(verb, target, requests, every, changes...)}}
}

// listed is lists with a page limit.
func listed(target string, lists int64, every model.Micros, changes ...func(*model.Habit)) model.Habits {
	c := model.CollectionHabit{Habit: habit("list", target, lists, every, changes...)}
	for i := range model.Micros(lists) {
		c.Moments = append(c.Moments, model.Moment{At: habitsStart + i*every, Requests: 1})
	}
	return model.Habits{Collections: []model.CollectionHabit{c}}
}

func with(habits model.Habits, change func(*model.CollectionHabit)) model.Habits {
	change(&habits.Collections[0])
	return habits
}

func unpaged(c *model.CollectionHabit) { c.Unpaged = c.Requests }
func watched(c *model.CollectionHabit) { c.Watches = c.Requests }

// at moves the lists to these seconds.
func at(seconds ...model.Micros) func(*model.CollectionHabit) {
	return func(c *model.CollectionHabit) {
		for i, second := range seconds {
			c.Moments[i].At, c.Last = habitsStart+second*model.Second, habitsStart+second*model.Second
		}
	}
}

func restarted(watches, short int64) model.Habits {
	h := habit("watch", "pods web", watches, 10*model.Second)
	h.Requests = 0
	return model.Habits{Collections: []model.CollectionHabit{{Habit: h, Watches: watches, ShortWatches: short}}}
}

// crowd is callers that each list thrice, so many seconds apart.
func crowd(callers int, apart model.Micros) (habits model.Habits) {
	for i := range model.Micros(callers) {
		own := listed("services web", 3, 0, func(h *model.Habit) { h.Class.Authenticated = fmt.Sprint("caller-", i) })
		habits.Collections = append(habits.Collections, with(own, at(i*apart, 600+i*apart, 1200+i*apart)).Collections...)
	}
	return habits
}

func loaded(history []int64, recent ...int64) model.Habits {
	return model.Habits{Loads: []model.LoadHabit{{Habit: habit("get", "pods", 1000, model.Second), History: history, Recent: recent}}}
}

// observed is half an hour in which each of the habits' answers had so many bytes.
func observed(habits model.Habits, bytes int64) *Observation {
	window := model.Interval{From: habitsStart, To: habitsStart + 30*model.Minute}
	o := &Observation{Cluster: "prod", Habits: habits, Filter: HabitFilter(window, window.From-model.Hour, 30)}
	habits.Each(func(h *model.Habit) {
		o.Usage = append(o.Usage, model.ReportRow{
			Values:     []string{h.Caller.User, h.Class.Component, h.Call.Verb, h.Call.ResourceName(), h.Payer, "storefront"},
			Quantities: model.Quantities{Requests: 1000 * model.OneRequest, Bytes: 1000 * bytes},
		})
	})
	return o
}

func kindsOf(findings []model.Finding) string {
	var kinds []string
	for _, f := range findings {
		kinds = append(kinds, string(f.Kind))
	}
	slices.Sort(kinds)
	return strings.Join(slices.Compact(kinds), " ")
}

func TestEachRuleOnBothSidesOfItsThreshold(t *testing.T) {
	t.Parallel()
	const (
		second, minute = model.Second, model.Minute
		flags, lock    = "configmaps web/flags", "leases.coordination.k8s.io web/lock"
	)
	usual := []int64{10, 10, 12, 10}
	for name, c := range map[string]struct {
		habits model.Habits
		bytes  int64
		want   string
	}{
		"a fast poller":               {listed("pods web", 30, 5*second, byHand), 0, "list-polling"},
		"a slow timer":                {listed("pods web", 5, 4*minute), 0, "list-polling"},
		"four ticks of it":            {listed("pods web", 4, 4*minute), 0, ""},
		"an informer's pace":          {listed("pods web", 5, 6*minute), 0, ""},
		"a person's timer":            {listed("pods web", 9, minute, byHand), 0, ""},
		"a burst of lists":            {listed("pods web", 30, 2*second), 0, ""},
		"lists that watches follow":   {with(listed("pods", 30, 5*second), watched), 0, ""},
		"an API that has no watch":    {listed("pods.metrics.k8s.io", 30, 5*second), 0, ""},
		"the control plane's polling": {listed("pods", 30, 5*second, byControlPlane), 0, ""},

		"a CronJob's kubectl":        {with(listed("secrets", 4, minute), at(0, 65, 118, 176)), 0, "cluster-wide-list"},
		"a week of nightly dumps":    {listed("secrets", 7, model.Day), 0, "cluster-wide-list"},
		"a deploy tool's few":        {with(listed("secrets", 4, minute), at(0, 50, 400, 1500)), 0, ""},
		"a person's few":             {listed("secrets", 4, minute, byHand), 0, ""},
		"a few unpaged":              {with(with(listed("secrets", 3, minute), at(0, 50, 400)), unpaged), 0, "cluster-wide-list"},
		"a few unpaged in a day":     {with(with(listed("secrets", 3, minute), at(0, 9000, 80_000)), unpaged), 0, ""},
		"a few unpaged and filtered": {with(with(listed("secrets", 3, minute, labelled), at(0, 50, 400)), unpaged), 0, ""},
		"a small collection":         {with(listed("namespaces", 4, minute), unpaged), 0, ""},

		"a hot get":             {repeated("get", flags, 60, 3*second), 0, "hot-get"},
		"a gentler one":         {repeated("get", flags, 60, 4*second), 0, ""},
		"of a large object":     {repeated("get", flags, 60, 4*second), 100_000, "hot-get"},
		"by two replicas":       {repeated("get", flags, 60, 3*second, replicas(2)), 0, ""},
		"by a fleet":            {repeated("get", flags, 2000, second/10, replicas(100)), 0, "hot-get"},
		"leader election":       {repeated("get", lock, 400, second/2), 0, ""},
		"churn":                 {repeated("patch", flags, 60, 4*second), 0, "write-churn"},
		"a heartbeat":           {repeated("patch", flags, 60, 10*second), 0, ""},
		"a leader's renewals":   {repeated("update", lock, 100, 2*second), 0, ""},
		"a loop":                {repeated("get", flags, 60, 5*second, failingWith(404)), 0, "error-loop"},
		"a backoff":             {repeated("get", flags, 60, 30*second, failingWith(404)), 0, ""},
		"a lasting denial":      {repeated("get", flags, 60, 30*second, failingWith(403)), 0, "error-loop"},
		"a storm":               {repeated("get", flags, 300, second/10, failingWith(429)), 0, "error-loop"},
		"short watches":         {restarted(20, 15), 0, "watch-restarts"},
		"fewer of them short":   {restarted(20, 14), 0, ""},
		"much JSON":             {listed("pods web", 4, minute, agent("python-requests/2.32")), 800_000, "json-client"},
		"little JSON":           {listed("pods web", 4, minute, agent("python-requests/2.32")), 700_000, ""},
		"custom resources":      {listed("widgets.example.com web", 4, minute, agent("python-requests/2.32")), 800_000, ""},
		"a herd":                {crowd(5, 0), 0, "thundering-herd"},
		"too few for one":       {crowd(4, 0), 0, ""},
		"jitter":                {crowd(5, 7), 0, ""},
		"a jump":                {loaded(usual, 10, 50), 0, "load-jump"},
		"a rise":                {loaded(usual, 10, 49), 0, ""},
		"as high as before":     {loaded([]int64{10, 10, 40, 10}, 10, 50), 0, ""},
		"a caller that is new":  {loaded([]int64{0, 0, 0, 10}, 10, 50), 0, ""},
		"a deprecated API":      {model.Habits{Deprecated: []model.Habit{habit("get", "cronjobs.batch web/a", 1, 0)}}, 0, "deprecated-api"},
		"a forged agent":        {model.Habits{Claims: []model.Habit{habit("get", "nodes", 1, 0, agent("kubelet/v1.34"))}}, 0, "forged-user-agent"},
		"an add-on's own agent": {model.Habits{Claims: []model.Habit{habit("get", "nodes", 1, 0, agent("kube-scheduler/v1.34"), func(h *model.Habit) { h.Class.Home = "kube-system" })}}, 0, ""},
	} {
		if found := Detect(observed(c.habits, c.bytes)); kindsOf(found) != c.want {
			t.Errorf("%s: want %q, got %+v", name, c.want, found)
		}
	}
}

func TestAScanIsWastefulIfItIsLargeNarrowAndRepeated(t *testing.T) {
	t.Parallel()
	detect := func(habits model.Habits, scanned, returned int64) []model.Finding {
		o := observed(habits, 5_000_000)
		o.Scans = []model.Scan{{
			ScanKey:  model.ScanKey{User: tenant, Resource: "pods", Namespace: "web", Selectors: "app=cart"},
			Requests: 100, Bytes: 100 * 9000, CPUMicros: 100 * 40_000, Scanned: 100 * scanned, Returned: 100 * returned,
		}}
		return slices.DeleteFunc(Detect(o), func(f model.Finding) bool { return f.Kind != "wasteful-scan" })
	}
	often := func() model.Habits { return listed("pods web", 30, 10*model.Second, labelled) }
	for name, found := range map[string][]model.Finding{
		"a small scan":      detect(often(), 199, 1),
		"a wide selector":   detect(often(), 800, 161),
		"an informer":       detect(with(often(), watched), 800, 3),
		"a rollout's wait":  detect(listed("pods web", 30, 2*model.Second, labelled), 800, 3),
		"another namespace": detect(listed("pods db", 30, 10*model.Second, labelled), 800, 3),
	} {
		if len(found) > 0 {
			t.Errorf("%s raises %+v", name, found)
		}
	}
	found := detect(with(often(), func(c *model.CollectionHabit) { c.LaterPages = c.Requests }), 400, 3)
	if len(found) != 1 || found[0].Bytes != 60*9000 || !strings.HasSuffix(found[0].Evidence, "about 800 objects to return 6, and takes 80 ms of CPU.") {
		t.Errorf("lists of two pages raise %+v", found)
	}
}

func TestThePagesOfAListAreOneList(t *testing.T) {
	t.Parallel()
	inThreePages := func(c *model.CollectionHabit) { c.LaterPages = 2 * c.Requests }
	habits := with(listed("pods web", 20, 10*model.Second), inThreePages)
	habits.Collections = append(habits.Collections, with(listed("pods db", 15, 10*model.Second), inThreePages).Collections...)
	found := Detect(observed(habits, 40_000))
	const evidence = "Listed pods in web 20 times in 3 min, every 10 s on average. A list is about 120 kB, in 3 pages. With 1 more like it, that makes 35 lists."
	if len(found) != 1 || found[0].Evidence != evidence || found[0].Lists != 35 || found[0].Requests != 105 || found[0].Bytes != 105*40_000 {
		t.Errorf("got %+v", found)
	}
	if found := Detect(observed(with(listed("pods web", 4, 40*model.Second), func(c *model.CollectionHabit) { c.LaterPages = 400 }), 0)); len(found) > 0 {
		t.Errorf("four long lists raise %+v", found)
	}
}
