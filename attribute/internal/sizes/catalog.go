package sizes

import (
	"math"

	"github.com/kubetoll/kubetoll/attribute/internal/census"
	"github.com/kubetoll/kubetoll/attribute/internal/fit"
	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/internal/ground/lookup"
)

// catalog holds the JSON sizes of one resource's objects. An object is like the others in its
// namespace, and a namespace like the others, so whatever shows one size informs the rest.
type catalog struct {
	resource   *census.Resource
	profile    kube.Profile
	population *census.Population
	// shelves are in a fixed order. The first is that of the empty namespace.
	shelves []*shelf
	// byStock holds the shelves of the namespaces that the slot's requests went to.
	byStock lookup.Table[*shelf]
	// byFamily is by the stock's key of the family.
	byFamily lookup.Table[*item]
	all      []*item
	// mean is evidence on the mean size of all the objects.
	mean belief
	// size and variance are those of that mean, as of the last solve.
	size, variance float64
}

// shelf is the objects of one namespace.
type shelf struct {
	stock   *census.Stock
	objects float64
	// items holds the rest first: the objects that no shape names.
	items          []*item
	mean           belief
	size, variance float64
	evidence       belief
}

// item is one object, or a family of objects of about one size.
type item struct {
	family  string
	members float64
	// offset is how its name suggests that it differs from the typical, as a logarithm.
	offset   float64
	evidence belief
	// written is set if it changed during the slot.
	written bool
	// size and variance are as of the last solve.
	size, variance float64
}

func newCatalog(resource *census.Resource, population *census.Population) *catalog {
	c := &catalog{resource: resource, profile: kube.ProfileOf(resource.Name), population: population}
	byNamespace := make(map[string]*shelf, len(resource.Stocks))
	for _, stock := range resource.Stocks {
		s := c.addShelf()
		place, _ := c.byStock.Put(uint64(stock.ID))
		*place, byNamespace[stock.Namespace], s.stock, s.objects = s, s, stock, float64(stock.Created)
	}
	for _, holding := range population.Holdings {
		s := byNamespace[holding.Namespace]
		if s == nil {
			s = c.addShelf()
		}
		s.objects += holding.Objects
		if size := holding.Size; size.Certainty > 0 && size.Bytes > 0 {
			s.mean = beliefIn(size.Bytes, 0.05+c.spread()*(1-size.Certainty)/size.Certainty)
		}
	}
	c.shelves[0].objects += population.Unplaced
	if population.StoredSize > 0 {
		// The gauge is refreshed about once a minute, so it says little of a resource that has since grown.
		created := resource.Created()
		c.mean = beliefIn(population.StoredSize/c.profile.Protobuf, 0.05+c.spread()*created/(created+population.Total()+1))
	}
	return c
}

func (c *catalog) spread() float64 { return c.profile.Spread * c.profile.Spread }

func (c *catalog) addShelf() *shelf {
	c.shelves = append(c.shelves, &shelf{items: []*item{{}}})
	return c.shelves[len(c.shelves)-1]
}

func (c *catalog) shelf(stock *census.Stock) *shelf { return c.byStock.Get(uint64(stock.ID)) }

// item returns a family's entry, or the rest's for an empty name.
func (c *catalog) item(stock *census.Stock, family string) (it *item, isNew bool) {
	s := c.shelf(stock)
	if family == "" {
		return s.items[0], false
	}
	place, known := c.byFamily.Put(stock.KeyOf(family))
	if !known {
		it = &item{family: family, members: float64(max(1, stock.Members(family)))}
		if typical := kube.TypicalBytes(c.resource.Name, family); typical > 0 {
			it.offset = math.Log(typical / c.profile.Bytes)
		}
		*place, s.items = it, append(s.items, it)
	}
	return *place, !known
}

// solve sets every size from the evidence so far.
func (c *catalog) solve() {
	betweenItems, betweenShelves := 0.45*c.spread(), 0.3*c.spread()
	if c.profile.Custom { // They differ more from one definition to the next than within one.
		betweenItems, betweenShelves = 0.25*c.spread(), 0.1*c.spread()
	}
	typical := beliefIn(c.profile.Bytes, c.spread()-betweenItems-betweenShelves+0.05)
	for _, s := range c.shelves {
		s.evidence = belief{}
		for _, it := range s.items {
			s.evidence = s.evidence.and(it.evidence.moved(-it.offset, betweenItems))
		}
		typical = typical.and(s.evidence.moved(0, betweenShelves))
	}
	for _, s := range c.shelves {
		local := typical.without(s.evidence.moved(0, betweenShelves)).moved(0, betweenShelves).and(s.evidence)
		rest := s.objects
		for _, it := range s.items {
			b := local.without(it.evidence.moved(-it.offset, betweenItems)).moved(it.offset, betweenItems).and(it.evidence)
			it.size, it.variance = b.size(), b.variance()
			if it.family != "" {
				rest -= it.members
			}
		}
		s.items[0].members = max(0, rest)
		anchor(s.items, s.mean)
	}
	c.all = c.all[:0]
	for _, s := range c.shelves {
		c.all = append(c.all, s.items...)
	}
	anchor(c.all, c.mean)
	for _, s := range c.shelves {
		s.size, s.variance = meanOf(s.items)
	}
	c.size, c.variance = meanOf(c.all)
}

// meanOf returns the mean size of the items' objects, and the mean of their variances by bytes.
func meanOf(items []*item) (size, variance float64) {
	var members, bytes float64
	for _, it := range items {
		members, bytes, variance = members+it.members, bytes+it.members*it.size, variance+it.members*it.size*it.variance
	}
	if members == 0 {
		return items[0].size, items[0].variance
	}
	return bytes / members, variance / bytes
}

// anchor moves the items' mean towards evidence on it. The least certain items move most.
func anchor(items []*item, evidence belief) {
	if !evidence.known() {
		return
	}
	size, variance := meanOf(items)
	joined := beliefIn(size, variance).and(evidence)
	parts, members := make([]fit.Part, len(items)), 0.0
	for i, it := range items {
		// An item with no members still follows the others.
		weight := it.members + 1e-6
		parts[i], members = fit.Part{Amount: weight * it.size, Give: it.variance}, members+weight
	}
	fit.Tilt(parts, members*joined.size())
	for i, it := range items {
		// A total pins down an item only as far as that item makes up the total.
		share := parts[i].Amount / (members * joined.size())
		it.size = min(parts[i].Amount/(it.members+1e-6), maxObjectBytes)
		it.variance *= 1 - max(share, 0.5)*(1-joined.variance()/variance)
	}
}

// etcd refuses a larger object, even after JSON has added its third.
const maxObjectBytes = 2 << 20

// certainty is how much of the prior doubt about a shelf's size the evidence has removed.
func (c *catalog) certainty(s *shelf) float64 {
	return max(0, 1-s.variance/(c.spread()+0.05))
}
