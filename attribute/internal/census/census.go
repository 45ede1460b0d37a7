package census

import (
	"maps"
	"slices"

	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/internal/model"
)

// The apiserver's default --event-ttl.
const eventLifetime = model.Hour

// Census is how many objects each namespace holds at one instant. Each slot opens it and then closes it.
type Census struct {
	at, inventoryAt model.Micros
	resources       map[string]*Population
}

// Population is the objects of one resource.
type Population struct {
	// Holdings are in the order in which they became known.
	Holdings    []*Holding
	byNamespace map[string]*Holding
	// Unplaced counts the objects that the apiserver's gauge shows and no request or inventory has placed.
	Unplaced float64
	// StoredSize is the mean size of an object in etcd by the gauges, or zero.
	StoredSize float64
	// Anchored is set once a gauge or an inventory has given the total.
	Anchored bool
}

// Holding is a namespace's objects of one resource.
type Holding struct {
	Namespace string
	Objects   float64
	Size      Size
}

// New returns the census of a cluster of which nothing is known.
func New() *Census { return &Census{resources: map[string]*Population{}} }

// Resources lists the known resources by name.
func (c *Census) Resources() []string { return slices.Sorted(maps.Keys(c.resources)) }

// Population returns a resource's objects.
func (c *Census) Population(resource string) *Population {
	p := c.resources[resource]
	if p == nil {
		p = &Population{byNamespace: map[string]*Holding{}}
		c.resources[resource] = p
	}
	return p
}

// In returns a namespace's holding, which is zero if it has none.
func (p *Population) In(namespace string) Holding {
	if h := p.byNamespace[namespace]; h != nil {
		return *h
	}
	return Holding{Namespace: namespace}
}

// Total counts all the objects.
func (p *Population) Total() float64 { return p.placed() + p.Unplaced }

func (p *Population) placed() (objects float64) {
	for _, h := range p.Holdings {
		objects += h.Objects
	}
	return objects
}

func (p *Population) holding(namespace string) *Holding {
	h := p.byNamespace[namespace]
	if h == nil {
		h = &Holding{Namespace: namespace}
		p.byNamespace[namespace], p.Holdings = h, append(p.Holdings, h)
	}
	return h
}

// Open corrects the census to what a report shows of the start of its slot.
func (c *Census) Open(report *Report) {
	c.expireEvents(report.Slot.From)
	fresh := report.InventoryAt > c.inventoryAt
	c.inventoryAt = max(c.inventoryAt, report.InventoryAt)
	for i := range report.Resources {
		part := &report.Resources[i]
		c.Population(part.Name).open(part, report.Listed[part.Name], fresh && part.Inventoried)
	}
}

func (p *Population) open(part *ResourceReport, listed map[string]Count, inventoried bool) {
	if inventoried {
		p.scale(0)
		p.Unplaced = 0
	} else {
		p.correctNamespaces(listed)
	}
	// The gauge lags, so it corrects only what differs by more than a slot's churn could explain.
	gauged := float64(part.Gauged)
	slack := 2 + 0.05*gauged
	if placed := p.placed(); gauged >= 0 && placed > gauged+slack {
		p.scale(gauged / placed)
	}
	for i := range part.Stocks {
		stock := &part.Stocks[i]
		h := p.holding(stock.Namespace)
		if inventoried {
			h.Objects = float64(stock.Counted)
		} else {
			p.place(h, float64(stock.Found)-h.Objects)
		}
		h.learn(stock)
	}
	if gauged >= 0 && !inventoried {
		if p.Unplaced = gauged - p.placed(); p.Unplaced <= slack && len(p.Holdings) > 0 {
			p.Unplaced = 0
		}
	} else if count, ok := listed[""]; ok && !inventoried {
		p.correctTotal(count)
	}
	if part.StoredSize > 0 {
		p.StoredSize = float64(part.StoredSize)
	}
	p.Anchored = p.Anchored || inventoried || gauged >= 0
}

// place adds objects that turn out to have been in a namespace all along, if their number is positive.
func (p *Population) place(h *Holding, objects float64) {
	if objects > 0 {
		p.Unplaced, h.Objects = max(0, p.Unplaced-objects), h.Objects+objects
	}
}

// learn weighs a slot's size by the share of the holding's objects that the slot saw.
func (h *Holding) learn(stock *StockReport) {
	added := float64(max(stock.Net, 0))
	weight := stock.Size.Certainty * min(1, (float64(stock.Found)+added+0.01)/(h.Objects+added+0.01))
	if weight <= 0 {
		return
	}
	kept := h.Size.Certainty * (1 - weight)
	h.Size = Size{Bytes: (weight*stock.Size.Bytes + kept*h.Size.Bytes) / (weight + kept), Certainty: weight + kept}
}

func (p *Population) scale(factor float64) {
	for _, h := range p.Holdings {
		h.Objects *= factor
	}
}

func (c *Census) expireEvents(until model.Micros) {
	if events := c.resources[kube.Events]; events != nil && until > c.at {
		left := max(0, 1-float64(until-c.at)/float64(eventLifetime))
		events.scale(left)
		events.Unplaced *= left
	}
	c.at = until
}

// Close moves an opened census to the end of the report's slot.
func (c *Census) Close(report *Report) {
	c.expireEvents(report.Slot.To)
	for _, part := range report.Resources {
		p := c.Population(part.Name)
		for _, stock := range part.Stocks {
			h := p.holding(stock.Namespace)
			if stock.Cleared > 0 {
				h.Objects = 0
			}
			h.Objects = max(0, h.Objects+float64(stock.Net))
		}
	}
}

// MeanObjects returns, for an opened census, each holding's mean count over the report's slot, by resource.
func (c *Census) MeanObjects(report *Report) map[*Holding]float64 {
	means := map[*Holding]float64{}
	for name, p := range c.resources {
		left := 1.0
		if name == kube.Events {
			left = max(0, 1-float64(report.Slot.To-report.Slot.From)/float64(2*eventLifetime))
		}
		for _, h := range p.Holdings {
			means[h] = h.Objects * left
		}
	}
	for _, part := range report.Resources {
		p := c.Population(part.Name)
		for _, stock := range part.Stocks {
			h := p.holding(stock.Namespace)
			means[h] = max(0, means[h]*(1-stock.Cleared)+stock.MeanNet)
		}
	}
	return means
}
