package sizes

import (
	"math"

	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/attribute/internal/meter"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	podsPerNode = 25
	// Pods come and go, so a log names more of them each day. Other objects may stay quiet for years.
	podLifetime = 2 * model.Day
	// The variance of the logarithm of a guessed count, and of one namespace's about the typical one.
	guessVariance, namespaceVariance = 1.2, 0.8
	// A cluster has more namespaces than the log shows.
	unseenNamespaces = 3
)

// count is how many objects a scope held when the slot began.
type count struct {
	known float64
	// hidden is the belief in the number that no request has named. If it knows nothing, there are none.
	hidden belief
}

func guess(objects, variance float64) belief {
	if objects < 0.01 {
		return belief{}
	}
	return normal(math.Log(objects), variance)
}

func (c count) unnamed() float64 {
	if !c.hidden.known() {
		return 0
	}
	return c.hidden.size()
}

func (c count) objects() float64 { return c.known + c.unnamed() }

// variance is that of the logarithm of the count, once some more objects have come.
func (c count) variance(gained float64) float64 {
	if !c.hidden.known() {
		return 0.02
	}
	share := c.unnamed() / (c.objects() + max(0, gained) + 0.5)
	return 0.02 + share*c.hidden.variance()
}

// cluster is what the slot shows of the cluster's size, whatever the resource.
type cluster struct {
	namespaces float64
	// oldNodes and oldNamespaces were there before the slot.
	oldNodes, oldNamespaces float64
}

func (rs *Responses) clusterOf(known Knowledge) cluster {
	named, created := map[string]bool{}, map[string]float64{}
	for _, shape := range rs.shapes.All() {
		if resource := shape.Stock.Resource; resource.Name == kube.Nodes || resource.Name == kube.Namespaces {
			created[resource.Name] = float64(resource.Stocks[0].Created)
		} else if shape.Outcome == kube.Succeeded {
			named[shape.Stock.Namespace] = true
		}
		if resource := shape.Stock.Resource; resource.Name == kube.Namespaces && shape.Outcome == kube.Succeeded {
			named[shape.Stock.Namespace] = true
		}
	}
	for _, resource := range known.Census.Resources() {
		for _, holding := range known.Census.Population(resource).Holdings {
			if holding.Objects >= 1 {
				named[holding.Namespace] = true
			}
		}
	}
	delete(named, "")
	c := cluster{namespaces: float64(len(named)) + unseenNamespaces, oldNodes: max(0, float64(known.Nodes)-created[kube.Nodes])}
	if namespaces := known.Census.Population(kube.Namespaces); namespaces.Anchored {
		c.namespaces = max(1, float64(len(named)), namespaces.Total()+created[kube.Namespaces])
	}
	c.oldNamespaces = max(0, c.namespaces-created[kube.Namespaces])
	return c
}

// guessCount sets the cluster's count before any list is looked at. Objects that were there before the log
// and that nobody touched are invisible, so a cluster whose kubelets are older than the log is taken to hold
// what such a cluster usually does. The more objects the log has shown, the less that adds.
func (e *estimator) guessCount() {
	c := e.catalog
	population := c.population
	c.count = count{known: population.Total() - population.Unplaced}
	if population.Anchored {
		c.count.hidden = guess(population.Unplaced, 0.01)
		return
	}
	seen, usual := c.count.known+c.resource.Created(), 0.0
	switch {
	case c.resource.Name == kube.Nodes:
		usual = e.cluster.oldNodes
	case c.resource.Name == kube.Namespaces:
		usual = e.cluster.oldNamespaces
	case c.resource.Name == kube.Pods && e.cluster.oldNodes > 0:
		usual = podsPerNode * e.cluster.oldNodes * math.Exp(-float64(e.Census.Followed())/float64(podLifetime))
	case e.cluster.oldNodes > 0, len(population.Holdings) == 0 && seen == 0:
		usual = c.profile.PerNamespace * e.cluster.oldNamespaces
	}
	switch c.resource.Name {
	case kube.Nodes, kube.Namespaces:
		c.count.hidden = guess(usual-c.count.known, 0.3)
	default:
		c.count.hidden = guess(usual*math.Exp(-seen/(usual+0.01))+0.02*c.count.known, guessVariance)
	}
	if population.Unplaced >= 1 { // Pages have shown them.
		c.count.hidden = guess(population.Unplaced, 0.1)
	} else if learned := e.Learned.belief(c.countKey()); learned.known() {
		hidden := max(learned.size()-c.count.known, 0.02*learned.size())
		c.count.hidden = c.count.hidden.and(guess(hidden, learned.variance()*learned.size()/hidden))
	}
}

// settleCounts joins the guesses with what pages prove.
func (e *estimator) settleCounts(lists []*shapeModel) {
	c := e.catalog
	e.guessCount()
	for _, m := range lists {
		if m.isListOfMany() {
			c.shelf(m.Stock).lists += m.all().count
		}
	}
	e.listed = e.countPages(lists)
	if scanned := e.mostScanned(); !c.population.Anchored && scanned > e.listed[""].AtLeast {
		proved := e.listed[""]
		if proved.AtLeast, proved.Likely = scanned, max(scanned, proved.Likely); proved.AtMost < scanned {
			proved.AtMost = 0
		}
		e.listed[""] = proved
	}
	if proved, ok := e.listed[""]; ok && !c.population.Anchored {
		c.count.hidden, e.counted = bounded(c.count, proved), true
	}
	e.spreadCount()
}

// mostScanned is the fewest objects that the slot can have begun with, going by the apiserver's counters
// of lists: no list scans more objects than there are. It stands in where the gauges read -1.
func (e *estimator) mostScanned() (objects float64) {
	for _, window := range e.responses.meter.Lists(e.catalog.resource.Name) {
		for _, source := range [...]meter.Listed{window.Cache, window.Storage} {
			if source.Lists >= 1 {
				objects = max(objects, source.Scanned/source.Lists)
			}
		}
	}
	return math.Floor(objects - e.catalog.created)
}

// spreadCount gives each namespace its part of the objects that are hidden, as far as its own lists allow.
func (e *estimator) spreadCount() {
	c := e.catalog
	if proved, ok := e.listed[""]; ok && !c.population.Anchored && c.count.hidden.known() {
		hidden := max(c.count.unnamed(), proved.AtLeast-c.count.known)
		if proved.AtMost > 0 {
			hidden = min(hidden, proved.AtMost-c.count.known)
		}
		c.count.hidden = guess(hidden, c.count.hidden.variance())
	}
	// Namespaces differ so much in size that the typical one is smaller than their mean.
	unplaced := c.count.unnamed()
	for _, s := range c.shelves[1:] {
		unplaced -= max(0, e.listed[s.namespace].Likely-s.count.known)
	}
	typical, placed := 0.8*max(unplaced, c.count.unnamed()/10)/e.cluster.namespaces, 0.0
	for _, s := range c.shelves[1:] {
		usual, variance := typical, namespaceVariance
		if !c.population.Anchored {
			variance += c.count.hidden.varianceOr(guessVariance)
			if s.untouched && s.lists >= 3 { // Nobody keeps listing where there is nothing.
				usual = max(usual, c.profile.PerNamespace)
			}
		}
		if s.count.hidden = guess(usual, variance); s.count.hidden.known() {
			s.count.hidden = s.count.hidden.and(s.counted)
		}
		if proved, ok := e.listed[s.namespace]; ok && (!c.population.Anchored || c.population.Unplaced > 0) {
			s.count.hidden = bounded(s.count, proved)
		}
		placed += s.count.unnamed()
	}
	left := c.count.unnamed() - placed
	for _, s := range c.shelves[1:] {
		if left < 0 && c.population.Anchored {
			s.count.hidden = s.count.hidden.moved(math.Log(c.count.unnamed()/placed), 0)
		}
		s.objects = s.count.objects() + s.created
	}
	c.shelves[0].objects = c.shelves[0].count.known + c.shelves[0].created + max(0, left)
}

// gatherCounts takes the namespaces whose lists have shown their hidden objects as a sample of all.
func (e *estimator) gatherCounts() {
	c := e.catalog
	var sample belief
	for _, s := range c.shelves[1:] {
		if s.counted.known() {
			sample = sample.and(s.counted.moved(math.Log(e.cluster.namespaces/0.8), namespaceVariance))
		}
	}
	if c.count.hidden.known() && !c.population.Anchored {
		sample = sample.moved(0, 0.3) // The busy namespaces are the ones that get listed.
		c.count.hidden, e.gathered = c.count.hidden.without(e.gathered).and(sample), sample
	}
}

// countKey is what the resource's count is learned under.
func (c *catalog) countKey() uint64 { return c.resource.Stocks[0].KeyOf("\x00count") }
