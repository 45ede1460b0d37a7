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
	holding
}

// holding is the objects of a namespace, or of the whole cluster.
type holding struct {
	count   count
	created float64
	// mean is evidence on their mean size.
	mean belief
	// As of the last solve, size is that mean and meanVariance its variance. variance is that of a single object's size.
	size, meanVariance, variance float64
}

// shelf is the objects of one namespace.
type shelf struct {
	holding
	// stock is nil if no request of the slot went there.
	stock     *census.Stock
	namespace string
	// counted is the evidence on its hidden objects.
	counted belief
	// objects counts those created in the slot too.
	objects float64
	// carried is the census's mean size of the objects that were there when the slot began.
	carried census.Size
	// untouched is set if no object was ever seen there.
	untouched bool
	// lists counts the requests that listed it.
	lists uint32
	// items holds the rest first: the objects that no shape names.
	items    []*item
	evidence belief
}

// item is one object, or a family of objects of about one size.
type item struct {
	family  string
	members float64
	// offset is how its name suggests that it differs from the typical, as a logarithm.
	offset   float64
	evidence belief
	// written is set if it changed during the slot, and created if it was made in it.
	written, created bool
	// size and variance are as of the last solve. Most objects are smaller than the mean of those like them, which is skew times size.
	size, variance, skew float64
	// looseness is the part of variance that evidence on its whole namespace leaves free.
	looseness float64
}

func newCatalog(resource *census.Resource, population *census.Population) *catalog {
	c := &catalog{resource: resource, profile: kube.ProfileOf(resource.Name), population: population}
	c.created = resource.Created()
	byNamespace := make(map[string]*shelf, len(resource.Stocks))
	for _, stock := range resource.Stocks {
		s := c.addShelf()
		place, _ := c.byStock.Put(uint64(stock.ID))
		*place, byNamespace[stock.Namespace], s.stock = s, s, stock
		s.namespace, s.created, s.untouched = stock.Namespace, float64(stock.Created), stock.Created == 0
	}
	for _, holding := range population.Holdings {
		s := byNamespace[holding.Namespace]
		if s == nil {
			s = c.addShelf()
		}
		s.namespace, s.count.known, s.untouched = holding.Namespace, holding.Objects, false
		if size := holding.Size; size.Certainty > 0 && size.Bytes > 0 {
			s.carried = size
		}
	}
	if population.StoredSize > 0 {
		// The gauge is refreshed about once a minute, so it says little of a resource that has since grown.
		c.mean = beliefIn(population.StoredSize/c.profile.Protobuf, 0.05+c.spread()*c.created/(c.created+population.Total()+1))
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
	c.all = c.all[:0]
	for _, s := range c.shelves {
		local := typical.without(s.evidence.moved(0, betweenShelves)).moved(0, betweenShelves).and(s.evidence)
		rest := s.objects
		for _, it := range s.items {
			b := local.without(it.evidence.moved(-it.offset, betweenItems)).moved(it.offset, betweenItems).and(it.evidence)
			it.size, it.variance, it.looseness = b.size(), b.variance(), 1
			it.skew = math.Exp(0.4 * min(it.variance, betweenItems) * min(1, max(0, s.objects-1)/4))
			if it.family != "" {
				rest -= it.members
			}
		}
		s.items[0].members = max(0, rest)
		c.carryOver(s)
		s.meanVariance = anchor(s.items, s.mean)
		_, variance := meanOf(s.items)
		for _, it := range s.items {
			it.looseness = min(1, s.meanVariance/variance)
		}
		c.all = append(c.all, s.items...)
	}
	c.meanVariance = anchor(c.all, c.mean)
	for _, it := range c.all {
		it.looseness = 1
	}
	for _, s := range c.shelves {
		s.size, s.variance = meanOf(s.items)
		s.meanVariance = min(s.meanVariance, s.variance)
	}
	c.size, c.variance = meanOf(c.all)
}

// carryOver makes a shelf's older objects add up to what the census holds. Its figure has been weighed against
// the defaults already, so it replaces them. Objects with evidence of their own keep their sizes.
func (c *catalog) carryOver(s *shelf) {
	if s.carried.Certainty == 0 {
		return
	}
	var unknown []*item
	var members, left float64
	for _, it := range s.items {
		switch {
		case it.created:
		case it.evidence.known():
			left += it.members * (s.carried.Bytes - it.size*it.skew)
		default:
			unknown, members = append(unknown, it), members+it.members
		}
	}
	if len(unknown) > 0 {
		size, variance := meanOf(unknown)
		carried, weight := max(s.carried.Bytes+left/max(members, 1), s.carried.Bytes/10), min(1, 2*s.carried.Certainty)
		doubt := 0.02 + c.spread()*(1-s.carried.Certainty)
		moveMean(unknown, normal(weight*math.Log(carried)+(1-weight)*math.Log(size), min(variance, doubt)))
	}
}

// meanOf returns the mean size of the items' objects, and the mean of their variances by bytes.
func meanOf(items []*item) (size, variance float64) {
	var members, bytes float64
	for _, it := range items {
		own := it.members * it.size * it.skew
		members, bytes, variance = members+it.members, bytes+own, variance+own*it.variance*it.looseness
	}
	if members == 0 {
		return items[0].size, items[0].variance
	}
	return bytes / members, variance / bytes
}

// anchor moves the items' mean towards evidence on it. It returns the variance that the mean is left with.
func anchor(items []*item, evidence belief) float64 {
	size, variance := meanOf(items)
	if !evidence.known() {
		return variance
	}
	joined := beliefIn(size, variance).and(evidence)
	moveMean(items, joined)
	return joined.variance()
}

// moveMean gives the items a new mean. The least certain move most.
func moveMean(items []*item, mean belief) {
	_, variance := meanOf(items)
	parts, members := make([]fit.Part, len(items)), 0.0
	for i, it := range items {
		// An item with no members still follows the others.
		weight := it.members + 1e-6
		parts[i], members = fit.Part{Amount: weight * it.size * it.skew, Give: it.variance * it.looseness}, members+weight
	}
	fit.Tilt(parts, members*mean.size())
	for i, it := range items {
		// A total pins down an item only as far as that item makes up the total.
		share := parts[i].Amount / (members * mean.size())
		it.size = min(parts[i].Amount/(it.members+1e-6)/it.skew, maxObjectBytes)
		it.variance *= 1 - max(share, 0.5)*(1-mean.variance()/variance)
	}
}

// etcd refuses a larger object, even after JSON has added its third.
const maxObjectBytes = 2 << 20

// certainty is how much of the prior doubt about a shelf's size the evidence has removed.
func (c *catalog) certainty(s *shelf) float64 {
	return max(0, 1-s.variance/(c.spread()+0.05))
}

// departure is the evidence on how far the objects' mean size lies from the typical.
func (c *catalog) departure() belief {
	return beliefIn(c.size, c.meanVariance).shownBeyond(beliefIn(c.profile.Bytes, c.spread()+0.05)).moved(-math.Log(c.profile.Bytes), 0)
}
