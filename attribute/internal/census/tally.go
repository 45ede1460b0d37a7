// Package census follows objects from create to delete: how many each namespace holds, and when they were written.
package census

import (
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Bounds on a slot's memory. Past them, detail is lost but no write is.
const (
	maxStocks           = 100_000
	maxObjects          = 400_000
	maxFamilies         = 50_000
	maxFamiliesPerStock = 200
	// The grain of the curves doubles each time this many bursts were added.
	burstsPerGrain = 150_000
)

// Tally is what one slot's requests show of the objects.
type Tally struct {
	slot             model.Interval
	resources        map[string]*Resource
	objects          map[uint64]object
	stocks, families int
	bursts           int
	grain            int32
}

type object struct {
	writes  uint32
	removed bool
}

// Resource is the objects of one stored resource.
type Resource struct {
	Name string
	// Stocks are in the order of their first request. The first is that of the empty namespace.
	Stocks      []*Stock
	byNamespace map[string]*Stock
	curve       curve
	net         int32
}

// Created counts the objects made in the slot.
func (r *Resource) Created() (objects float64) {
	for _, stock := range r.Stocks {
		objects += float64(stock.Created)
	}
	return objects
}

// Stock is the objects of one resource in one namespace.
type Stock struct {
	ID        uint32
	Resource  *Resource
	Namespace string
	// Key is the same in every slot.
	Key uint64
	// Created counts the objects made in the slot, and Found those that it shows to be older.
	Created, Found int32
	// Families counts the objects that were named, by kube.Family.
	Families map[string]int32

	curve curve
	net   int32
	// unnamed counts the creates with a generated name that has not appeared yet.
	unnamed int32
	// cleared is when the whole collection was first deleted, or zero.
	cleared model.Micros
	// area is the integral of net over the slot, if nothing more happens.
	area float64
}

// NewTally starts a slot.
func NewTally(slot model.Interval) *Tally {
	return &Tally{slot: slot, resources: map[string]*Resource{}, objects: map[uint64]object{}, grain: 1000}
}

// Resource returns the entry for a stored resource.
func (t *Tally) Resource(name string) *Resource {
	resource := t.resources[name]
	if resource == nil {
		resource = &Resource{Name: name, byNamespace: map[string]*Stock{}}
		t.resources[name] = resource
		t.newStock(resource, "")
	}
	return resource
}

// Stock returns a namespace's entry. When the tally is full, a new namespace gets the empty one's.
func (t *Tally) Stock(resource *Resource, namespace string) *Stock {
	if stock := resource.byNamespace[namespace]; stock != nil {
		return stock
	}
	if t.stocks >= maxStocks {
		return resource.Stocks[0]
	}
	return t.newStock(resource, strings.Clone(namespace))
}

func (t *Tally) newStock(resource *Resource, namespace string) *Stock {
	stock := &Stock{
		ID: uint32(t.stocks), Resource: resource, Namespace: namespace,
		Key: xxhash.Sum64String(resource.Name + "\x00" + namespace),
	}
	t.stocks++
	resource.byNamespace[namespace], resource.Stocks = stock, append(resource.Stocks, stock)
	return stock
}

// KeyOf identifies one of the stock's objects or families in every slot.
func (s *Stock) KeyOf(name string) uint64 { return s.Key ^ xxhash.Sum64String(name) }

// Touch is a successful request for one object, or for a whole collection.
type Touch struct {
	At     model.Micros
	Name   string
	Effect kube.Effect
	// Creates is set if the status was 201.
	Creates bool
}

// Finding is what a request showed of its object.
type Finding struct {
	// Revealed is set if it was the first to name an object whose create had no name.
	Revealed bool
	// Removed is set if it was the first to delete the object.
	Removed bool
}

// Record notes a request.
func (t *Tally) Record(stock *Stock, touch Touch) (finding Finding) {
	before := stock.net
	creates := touch.Creates && touch.Effect == kube.Put
	if creates {
		stock.Created++
		stock.net++
	}
	switch {
	case touch.Effect == kube.RemoveAll:
		stock.net, stock.unnamed = 0, 0
		if stock.cleared == 0 {
			stock.cleared = touch.At
		}
	case stock.Resource.Name == kube.Events: // They expire unseen, and their names would fill the table.
	case touch.Name != "":
		finding.Revealed = t.recordNamed(stock, touch, creates)
		finding.Removed = stock.net < before
	case creates:
		stock.unnamed++
	}
	if touch.Effect != kube.None {
		t.recordWrite(stock, touch.At, stock.net-before)
	}
	return finding
}

func (t *Tally) recordNamed(stock *Stock, touch Touch, creates bool) (revealed bool) {
	key := stock.KeyOf(touch.Name)
	state, known := t.objects[key]
	if known && touch.Effect == kube.None {
		return false
	}
	tracked := known || len(t.objects) < maxObjects
	if !known {
		revealed = !creates && stock.unnamed > 0
		if revealed {
			stock.unnamed--
		} else if !creates && tracked && stock.cleared == 0 {
			stock.Found++
		}
		if tracked {
			t.addToFamily(stock, kube.Family(stock.Resource.Name, touch.Name))
		}
	}
	if touch.Effect == kube.Remove && !state.removed {
		stock.net--
	}
	if touch.Effect != kube.None {
		state.writes++
	}
	state.removed = !creates && (state.removed || touch.Effect == kube.Remove)
	if tracked {
		t.objects[key] = state
	}
	return revealed
}

func (t *Tally) addToFamily(stock *Stock, family string) {
	if stock.Families[family] == 0 {
		if family == "" || t.families >= maxFamilies || len(stock.Families) >= maxFamiliesPerStock {
			return
		}
		if stock.Families == nil {
			stock.Families = map[string]int32{}
		}
		t.families++
	}
	stock.Families[family]++
}

func (t *Tally) recordWrite(stock *Stock, at model.Micros, gained int32) {
	resource, when := stock.Resource, max(0, offset(t.slot.From, at))
	stock.area += float64(gained) * float64(t.slot.To-at)
	resource.net += gained
	resource.curve.add(when, 500, resource.net)
	if stock.curve.add(when, t.grain, stock.net) {
		if t.bursts++; t.bursts%burstsPerGrain == 0 {
			t.grain = min(2*t.grain, 1<<29)
		}
	}
}

// Gained is how many more objects there were at an instant than when the slot began:
// in the stock's namespace, or in all of them for the empty one.
func (t *Tally) Gained(stock *Stock, at model.Micros) float64 {
	c := stock.curve
	if stock.Namespace == "" {
		c = stock.Resource.curve
	}
	when := offset(t.slot.From, at)
	if end := c.end(); when >= end.last {
		return float64(end.net)
	}
	_, net := c.before(when)
	return net
}

// ObjectWrites estimates how often one object was written in an interval, from its rate in the slot.
func (t *Tally) ObjectWrites(stock *Stock, name string, during model.Interval) float64 {
	writes := float64(t.objects[stock.KeyOf(name)].writes)
	if writes == 0 {
		return 0
	}
	return writes * stock.curve.writesDuring(t.slot.From, during) / float64(stock.curve.end().writes)
}

// EachHolder gives each namespace's objects at an instant, from the population at the slot's start.
// Those with no known namespace come under the empty one.
func (t *Tally) EachHolder(resource *Resource, opening *Population, at model.Micros, visit func(namespace string, objects float64)) {
	visit("", opening.Unplaced)
	for _, holding := range opening.Holdings {
		if resource.byNamespace[holding.Namespace] == nil {
			visit(holding.Namespace, holding.Objects)
		}
	}
	for _, stock := range resource.Stocks {
		_, objects := stock.curve.before(offset(t.slot.From, at))
		if stock.cleared == 0 || at < stock.cleared {
			objects += opening.In(stock.Namespace).Objects
		}
		visit(stock.Namespace, objects)
	}
}
