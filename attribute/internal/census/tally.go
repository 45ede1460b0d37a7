// Package census follows objects from create to delete: how many each namespace holds, and when they were written.
package census

import (
	"hash/maphash"

	"github.com/cespare/xxhash/v2"

	"github.com/kubetoll/kubetoll/internal/ground/lookup"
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
	slot      model.Interval
	texts     *model.Texts
	resources map[string]*Resource
	seed      maphash.Seed
	// byKey finds the stocks. One whose key is taken lies under the next free one.
	byKey    lookup.Table[*Stock]
	objects  lookup.Table[object]
	families int
	bursts   int
	grain    int32
	// births counts the creates with no name.
	births int
	wipes  []wipe
	// minutes has a bit for each of the slot's minutes with a request.
	minutes uint64
}

// Resource is the objects of one stored resource.
type Resource struct {
	Name string
	// Stocks are in the order of their first request. The first is that of the empty namespace.
	Stocks []*Stock
	key    uint64
	curve  curve
	net    int32
	// members counts the objects that were named, by the key of their kube.Family.
	members lookup.Table[int32]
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
	ID uint32
	// NamespaceText is Namespace in the tally's texts.
	NamespaceText model.Text
	Resource      *Resource
	Namespace     string
	// Key is the same in every slot.
	Key uint64
	// Created counts the objects made in the slot, and Found those that it shows to be older.
	Created, Found int32

	curve         curve
	net, families int32
	// unnamed counts the creates with a generated name that has not appeared yet.
	unnamed int32
	// cleared is when the whole collection was first deleted, or zero.
	cleared model.Micros
	clears  uint16
	// untracked is set if the bounds kept one of its creates or deletes from being noted by name.
	untracked bool
	names     *Names
	// area is the integral of net over the slot, if nothing more happens.
	area float64
}

// NewTally starts a slot.
func NewTally(slot model.Interval, texts *model.Texts) *Tally {
	return &Tally{slot: slot, texts: texts, seed: maphash.MakeSeed(), resources: map[string]*Resource{}, grain: 1000}
}

// Resource returns the entry for a stored resource.
func (t *Tally) Resource(name string) *Resource {
	resource := t.resources[name]
	if resource == nil {
		resource = &Resource{Name: name, key: maphash.String(t.seed, name) << 1}
		t.resources[name] = resource
		t.newStock(resource, "")
	}
	return resource
}

// StockKey is what Stock finds a namespace's entry by. It starts to fetch the entry's address.
func (t *Tally) StockKey(resource *Resource, namespace string) uint64 {
	key := resource.key + maphash.String(t.seed, namespace)
	t.byKey.Prefetch(key)
	return key
}

// PrefetchStock starts to fetch the entry that a key most likely stands for.
func (t *Tally) PrefetchStock(key uint64) {
	if stock := t.byKey.Get(key); stock != nil {
		lookup.Prefetch(stock)
	}
}

// Stock returns a namespace's entry. When the tally is full, a new namespace gets the empty one's.
func (t *Tally) Stock(resource *Resource, namespace string, key uint64) *Stock {
	if stock := t.find(resource, namespace, key); stock != nil {
		return stock
	}
	if t.byKey.Len() >= maxStocks {
		return resource.Stocks[0]
	}
	return t.newStock(resource, namespace)
}

func (t *Tally) find(resource *Resource, namespace string, key uint64) *Stock {
	for ; ; key++ {
		if stock := t.byKey.Get(key); stock == nil || stock.Resource == resource && stock.Namespace == namespace {
			return stock
		}
	}
}

func (t *Tally) newStock(resource *Resource, namespace string) *Stock {
	text := t.texts.Of(namespace)
	stock := &Stock{
		ID: uint32(t.byKey.Len()), NamespaceText: text, Resource: resource, Namespace: t.texts.At(text),
		Key: stockKey(resource.Name, namespace),
	}
	resource.Stocks = append(resource.Stocks, stock)
	for key := t.StockKey(resource, namespace); ; key++ {
		if place, taken := t.byKey.Put(key); !taken {
			*place = stock
			return stock
		}
	}
}

func stockKey(resource, namespace string) uint64 {
	return xxhash.Sum64String(resource + "\x00" + namespace)
}

// PrefetchObject starts to fetch what Record reads.
func (t *Tally) PrefetchObject(stock *Stock, name string, writes bool) {
	if name != "" {
		t.objects.Prefetch(stock.KeyOf(name))
	}
	if n := len(stock.curve); writes && n > 0 {
		lookup.Prefetch(&stock.curve[n-1])
	}
}

// Members counts the objects of a kube.Family that were named.
func (s *Stock) Members(family string) int32 { return s.Resource.members.Get(s.KeyOf(family)) }

// KeyOf identifies one of the stock's objects or families in every slot.
func (s *Stock) KeyOf(name string) uint64 { return s.Key ^ xxhash.Sum64String(name) }

func (t *Tally) addToFamily(stock *Stock, family string) {
	if family == "" {
		return
	}
	key := stock.KeyOf(family)
	if members := stock.Resource.members.Find(key); members != nil {
		*members++
	} else if t.families < maxFamilies && stock.families < maxFamiliesPerStock {
		members, _ = stock.Resource.members.Put(key)
		*members, t.families, stock.families = 1, t.families+1, stock.families+1
	}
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
	writes := float64(t.objects.Get(stock.KeyOf(name)).writes)
	if writes == 0 {
		return 0
	}
	return writes * stock.curve.writesDuring(t.slot.From, during) / float64(stock.curve.end().writes)
}
