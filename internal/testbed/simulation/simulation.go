// Package simulation makes up weeks of a cluster's life, with its audit log and the truth about its objects.
package simulation

import (
	"cmp"
	"encoding/binary"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Start is when the log begins: 2025-03-10 00:00 UTC. The cluster is older.
const Start = 1741564800 * model.Second

const (
	age   = 3 * model.Day
	never = model.LatestTime
	// Pollers is the namespace of the callers that list everything. Each is named after its resource.
	Pollers = "pollers"
)

// Cluster is what happened, and what the log shows of it.
type Cluster struct {
	// Days holds each day's logged requests, in order.
	Days [][]model.Request

	random   *rand.Rand
	end      model.Micros
	objects  []*object
	requests []model.Request
	gaps     []model.Interval
}

type object struct {
	resource, namespace, name string
	// bytes is its size in JSON.
	bytes int64
	life  model.Interval
}

// New runs a cluster for some days. The log misses two hours each night, some shorter stretches, and every tenth day.
func New(seed uint64, days int) *Cluster {
	c := &Cluster{random: rand.New(rand.NewPCG(seed, 35)), end: Start + model.Micros(days)*model.Day, Days: make([][]model.Request, days)}
	for _, workload := range []func(){c.quiet, c.deployments, c.spark, c.batch, c.previews, c.operators, c.poll} {
		workload()
	}
	for day := range model.Micros(days) {
		midnight := Start + day*model.Day
		short := midnight + c.between(5*model.Hour, 23*model.Hour)
		c.gaps = append(c.gaps, model.Interval{From: midnight + 130*model.Minute, To: midnight + 250*model.Minute},
			model.Interval{From: short, To: short + c.between(6*model.Minute, 40*model.Minute)})
		if day%10 == 8 {
			c.gaps = append(c.gaps, model.Interval{From: midnight, To: midnight + model.Day})
		}
	}
	slices.SortStableFunc(c.requests, func(a, b model.Request) int { return cmp.Compare(a.Received, b.Received) })
	for i, r := range c.requests {
		if r.Received >= Start && r.Received < c.end && !slices.ContainsFunc(c.gaps, func(gap model.Interval) bool { return gap.Contains(r.Received) }) {
			binary.BigEndian.PutUint64(r.ID.UUID[:], uint64(i+1))
			day := (r.Received - Start) / model.Day
			c.Days[day] = append(c.Days[day], r)
		}
	}
	return c
}

func (c *Cluster) between(least, most model.Micros) model.Micros {
	return least + model.Micros(c.random.Int64N(int64(most-least)))
}

// every calls visit at about the given interval, from before the log to its end.
func (c *Cluster) every(interval model.Micros, visit func(at model.Micros)) {
	for at := Start - age + c.between(0, interval); at < c.end; at += c.between(interval/2, interval*3/2) {
		visit(at)
	}
}

// call adds a successful request. The resource reads "pods/binding" or "jobs.batch". The pointer holds until the next call.
func (c *Cluster) call(at model.Micros, user, verb, resource, namespace, name string) *model.Request {
	resource, subresource, _ := strings.Cut(resource, "/")
	resource, group, _ := strings.Cut(resource, ".")
	request := model.Request{
		Received: at, Ended: at, Namespace: namespace, Name: name, Code: 200, Stage: model.ResponseComplete,
		Caller: &model.Caller{User: user, UserAgent: "OpenAPI-Generator/31.0.0/python"},
		Call:   &model.Call{Verb: verb, Group: group, Version: "v1", Resource: resource, Subresource: subresource},
	}
	if verb == "create" {
		request.Code = 201
	}
	c.requests = append(c.requests, request)
	return &c.requests[len(c.requests)-1]
}

// create logs the new object's body, as managed clusters do. A name that ends in a dash is generated, and is not logged.
func (c *Cluster) create(at model.Micros, user, resource, namespace, name string, typicalBytes int64) *object {
	o := &object{resource, namespace, name, typicalBytes * (90 + c.random.Int64N(21)) / 100, model.Interval{From: at, To: never}}
	if strings.HasSuffix(name, "-") {
		o.name, name = name+c.suffix(), ""
	}
	c.call(at, user, "create", resource, namespace, name).ResponseBytes = uint32(o.bytes)
	c.objects = append(c.objects, o)
	return o
}

func (c *Cluster) suffix() string {
	const letters = "bcdfghjklmnpqrstvwxz2456789"
	suffix := make([]byte, 5)
	for i := range suffix {
		suffix[i] = letters[c.random.IntN(len(letters))]
	}
	return string(suffix)
}

// touch adds a request for an object, or for its subresource.
func (c *Cluster) touch(at model.Micros, user, verb, subresource string, o *object) *model.Request {
	return c.call(at, user, verb, o.resource+subresource, o.namespace, o.name)
}

func (c *Cluster) remove(at model.Micros, user string, o *object) {
	c.touch(at, user, "delete", "", o)
	o.life.To = at
}

// Inventory is what a dump would show at the log's start.
func (c *Cluster) Inventory() model.Inventory {
	totals := map[[2]string][2]int64{}
	for _, o := range c.objects {
		if key := [2]string{o.resource, o.namespace}; o.life.Contains(Start) {
			totals[key] = [2]int64{totals[key][0] + 1, totals[key][1] + o.bytes}
		}
	}
	inventory := model.Inventory{At: Start}
	for _, key := range slices.SortedFunc(maps.Keys(totals), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		resource, group, _ := strings.Cut(key[0], ".")
		inventory.Counts = append(inventory.Counts,
			model.ObjectCount{Group: group, Resource: resource, Namespace: key[1], Objects: totals[key][0], MeanBytes: totals[key][1] / totals[key][0]})
	}
	return inventory
}

// Figures are a day's byte-hours by tenant, and its bytes by poller.
type Figures struct{ Stored, Listed map[string]float64 }

// Add counts a row of usage.
func (f Figures) Add(namespace, component string, byteHours, bytes float64) {
	if namespace == Pollers {
		f.Listed[component] += bytes
	} else if byteHours > 0 && !strings.HasPrefix(namespace, "(") {
		tenant, _, _ := strings.Cut(namespace, "-")
		f.Stored[tenant] += byteHours
	}
}

// NewFigures returns some that are empty.
func NewFigures() Figures { return Figures{map[string]float64{}, map[string]float64{}} }

// Truth returns a day's true figures, over the hours and the lists that were logged.
func (c *Cluster) Truth(day int) Figures {
	truth, hours := NewFigures(), map[model.Micros]bool{}
	for _, r := range c.Days[day] {
		hours[r.Received.Floor(model.Hour)] = true
		for i := 0; r.Call.Verb == "list" && i < len(c.objects); i++ {
			if o := c.objects[i]; o.life.Contains(r.Received) && o.resource == r.Call.ResourceName() {
				truth.Listed[r.Call.Resource] += float64(o.bytes)
			}
		}
	}
	for _, hour := range slices.Sorted(maps.Keys(hours)) {
		for _, o := range c.objects {
			if held := min(o.life.To, hour+model.Hour) - max(o.life.From, hour); held > 0 && o.namespace != "" {
				truth.Add(o.namespace, "", float64(o.bytes)*storedShare(o.resource)*float64(held)/float64(model.Hour), 0)
			}
		}
	}
	return truth
}

// storedShare is the size in etcd over that in JSON.
func storedShare(resource string) float64 {
	switch {
	case strings.HasSuffix(resource, ".example.com"):
		return 1
	case resource == "configmaps":
		return 0.95
	}
	return 0.72
}

// Error is the sum of the differences from the true figures, as a percentage of those.
func Error(got, truth map[string]float64) float64 {
	var wrong, all float64
	for _, key := range slices.Sorted(maps.Keys(truth)) {
		wrong, all = wrong+math.Abs(got[key]-truth[key]), all+truth[key]
	}
	return 100 * wrong / all
}
