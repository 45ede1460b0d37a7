package census

import (
	"cmp"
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
	// slot is the one that was last opened.
	slot period
	// since is when the log began.
	since    instant
	lastGap  period
	followed model.Micros
	// members counts those of all the rolls.
	members int
	// goneNamespaces are presumed to go in the open slot.
	goneNamespaces map[uint32]instant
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

	roll *roll
	// lost counts the objects that go in the open slot with no request that names them, and meanLost is its mean.
	lost, meanLost float64
}

func (h *Holding) lose(objects, shareOfSlot float64) {
	h.lost, h.meanLost = h.lost+objects, h.meanLost+objects*shareOfSlot
}

// New returns the census of a cluster of which nothing is known.
func New() *Census { return &Census{resources: map[string]*Population{}} }

const longestFollowed = 14 * model.Day

// Followed is the length of the slots opened so far, up to two weeks.
func (c *Census) Followed() model.Micros { return c.followed }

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
	c.slot = periodOf(report.Slot)
	c.makeRoom()
	c.followed = min(c.followed+report.Slot.To-report.Slot.From, longestFollowed)
	c.since = cmp.Or(c.since, c.slot.from)
	gap, isGap := c.gapBefore(report)
	if isGap {
		c.lastGap = gap
	}
	c.expireEvents(report.Slot.From)
	fresh := report.InventoryAt > c.inventoryAt
	c.inventoryAt = max(c.inventoryAt, report.InventoryAt)
	for i := range report.Resources {
		part := &report.Resources[i]
		c.open(part, report.Listed[part.Name], fresh)
	}
	c.goneNamespaces = c.judge(report, gap, isGap)
}

func (c *Census) open(part *ResourceReport, listed map[string]Count, freshInventory bool) {
	p, inventoried := c.Population(part.Name), freshInventory && part.Inventoried
	if freshInventory {
		p.takeInventory(part)
	}
	if !inventoried {
		p.correctNamespaces(listed)
	}
	// The gauge lags, so it corrects only what differs by more than a slot's churn could explain.
	gauged := float64(part.Gauged)
	slack := 2 + 0.05*gauged
	if placed := p.placed(); gauged >= 0 && !inventoried && placed > gauged+slack {
		p.scale(gauged / placed)
	}
	for i := range part.Stocks {
		c.openHolding(p, &part.Stocks[i], inventoried)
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

// An inventory's sizes are exact, but the objects change after it.
const inventoryCertainty = 0.96

func (p *Population) takeInventory(part *ResourceReport) {
	if part.Inventoried {
		p.scale(0)
		p.Unplaced = 0
		for _, h := range p.Holdings {
			if h.roll != nil { // The count is right, whichever of them went.
				h.roll.trustAll()
			}
		}
	}
	for _, stock := range part.Stocks {
		if h, counted := p.holding(stock.Namespace), float64(stock.Counted); counted > 0 && counted >= h.Objects {
			if p.place(h, counted-h.Objects); stock.CountedBytes > 0 {
				h.Size, h.roll = Size{float64(stock.CountedBytes), inventoryCertainty}, nil
			}
		}
	}
}

func (c *Census) openHolding(p *Population, stock *StockReport, inventoried bool) {
	h := p.holding(stock.Namespace)
	if stock.Names != nil {
		c.follow(p, h, stock, inventoried)
	} else if stock.Net != 0 || stock.Cleared > 0 {
		h.roll = nil
	}
	if !inventoried && (stock.Names == nil || stock.Names.sampled) {
		p.place(h, float64(stock.Found)-h.Objects)
	}
	if stock.Names == nil && (h.roll == nil || h.Size.Bytes == 0) {
		h.learn(stock)
	}
}

// place adds objects that turn out to have been in a namespace all along, if their number is positive.
func (p *Population) place(h *Holding, objects float64) {
	if objects > 0 {
		p.Unplaced, h.Objects = max(0, p.Unplaced-objects), h.Objects+objects
	}
}

// learn weighs a slot's size by the share of the holding's objects that the slot saw, where it does not name them.
func (h *Holding) learn(stock *StockReport) {
	added := float64(max(stock.Net, 0))
	weight := stock.Size.Certainty * min(1, (float64(stock.Found)+added+0.01)/(h.Objects+added+0.01))
	if weight <= 0 || weight < nearlyAsSure*h.Size.Certainty && added == 0 || stock.Size.Certainty < nearlyAsSure*h.Size.Certainty {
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
func (c *Census) Close(report *Report) { c.close(report, func(*Holding) {}) }

func (c *Census) close(report *Report, each func(*Holding)) {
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
	c.wipeAll(report.wipes, c.goneNamespaces)
	for _, p := range c.resources {
		for _, h := range p.Holdings {
			each(h)
			h.Objects, h.lost, h.meanLost = max(0, h.Objects-h.lost), 0, 0
			if h.roll == nil {
				continue
			}
			c.reconcile(h)
			if size, known := h.roll.meanSize(h.roll.now, h.Objects-h.roll.now.objects); known {
				h.Size = size
			}
		}
	}
}

// Held is a holding's mean count and size over a slot.
type Held struct {
	Objects float64
	Size    Size
}

// Pass closes an opened census, and returns what each holding held in the report's slot.
func (c *Census) Pass(report *Report) map[*Holding]Held {
	means := map[*Holding]Held{}
	for name, p := range c.resources {
		left := 1.0
		if name == kube.Events {
			left = max(0, 1-float64(report.Slot.To-report.Slot.From)/float64(2*eventLifetime))
		}
		for _, h := range p.Holdings {
			means[h] = Held{h.Objects * left, h.Size}
		}
	}
	for _, part := range report.Resources {
		p := c.Population(part.Name)
		for _, stock := range part.Stocks {
			h := p.holding(stock.Namespace)
			means[h] = Held{means[h].Objects*(1-stock.Cleared) + stock.MeanNet, h.Size}
		}
	}
	c.close(report, func(h *Holding) {
		if held := means[h]; h.meanLost > 0 || held.Objects < 0 {
			means[h] = Held{max(0, held.Objects-h.meanLost), held.Size}
		}
	})
	return means
}
