package census

// follower takes one holding's roll through one slot. The tally counted as if every object that a request met
// had been there, and had been counted, when the slot began. The roll knows better, and corrects the opening count.
type follower struct {
	*roll
	census     *Census
	population *Population
	holding    *Holding
	slot       period
	size       Size
	// counted is set if an inventory has just given the opening count.
	counted bool
	// wide is set if the slot's size rests on most of the holding's objects.
	wide bool
	// anonymous counts the objects that are on no roll, and that no request of this slot has claimed.
	anonymous float64
	// missed is set if an object went that the log should have seen come.
	missed bool
}

func (c *Census) follow(p *Population, h *Holding, stock *StockReport, counted bool) {
	if h.roll == nil {
		h.roll = &roll{base: h.Size}
	}
	c.reconcile(h)
	h.roll.during = h.roll.now
	f := follower{
		roll: h.roll, census: c, population: p, holding: h, slot: c.slot, size: stock.Size, counted: counted,
		wide: float64(stock.Found) >= nearlyAsSure*h.Objects, anonymous: h.Objects - h.roll.now.objects,
	}
	names := stock.Names
	unnamed := names.unnamed
	for _, o := range names.objects {
		for ; len(unnamed) > 0 && unnamed[0].at <= o.first; unnamed = unnamed[1:] {
			f.create(f.enrolNew(0), unnamed[0])
		}
		f.take(o, names.cleared)
	}
	for _, b := range unnamed {
		f.create(f.enrolNew(0), b)
	}
	if names.cleared != 0 {
		f.clear(f.slot.at(names.cleared), f.slot)
	}
	f.sweep(names.sweeps)
	if f.missed {
		f.doubtAll(f.slot)
	}
	if size, known := f.meanSize(f.during, f.anonymous); known {
		h.Size = size
	}
}

// reconcile forgets the members if other evidence has shown that some are gone, since it does not say which.
func (c *Census) reconcile(h *Holding) {
	if r := h.roll; r != nil && r.now.objects > h.Objects+0.5 {
		c.members -= int(r.now.objects)
		r.base = h.Size
		r.keep(func(m *member) bool { return !m.counts() })
	}
}

// enrolNew returns nil if the census is full. The object then stays anonymous.
func (f *follower) enrolNew(key uint32) *member {
	if f.census.members >= maxMembers {
		return nil
	}
	f.census.members++
	return f.enrol(member{key: key, fate: deleted})
}

func (f *follower) create(m *member, b birth) {
	if m == nil {
		f.anonymous++
		return
	}
	*m = member{key: m.key, born: f.slot.at(b.at), by: b.by}
	if f.accepts(m, f.size) {
		m.setSize(f.size)
	}
	f.addCohort(b.by)
	f.count(m, f.slot.after(m.born))
}

func (f *follower) take(o namedObject, cleared tick) {
	m := f.find(o.key)
	switch {
	case o.older:
		m = f.meet(m, o)
	case m != nil && m.counts() && cleared != 0:
		f.strike(m, deleted, f.slot.at(cleared), f.slot.after(f.slot.at(cleared)))
	case m != nil && m.counts(): // Its name was free, so its delete went unseen.
		f.strike(m, deleted, f.slot.from, 1)
		f.correct(-1)
	}
	if o.born != 0 {
		if m == nil {
			m = f.enrolNew(o.key)
		} else if m.counts() {
			f.remove(m, f.slot.at(o.born))
		}
		f.create(m, birth{o.born, o.by})
	}
	if o.gone != 0 && m != nil {
		f.remove(m, f.slot.at(o.gone))
	}
}

func (f *follower) remove(m *member, at instant) {
	f.noteDeath(m, at)
	f.trust(m)
	fate := deleted
	if m.left != 0 {
		fate = lingering
	}
	f.strike(m, fate, at, f.slot.after(at))
}

func (f *follower) correct(objects float64) {
	if !f.counted {
		f.holding.Objects = max(0, f.holding.Objects+objects)
	}
}

// After a sweep, finalizers may take this long to let an object go.
const finalizing = 10 * minute

// meet takes an object whose first request in the slot was not its create.
func (f *follower) meet(m *member, o namedObject) *member {
	if m == nil {
		if m = f.name(o.key); m == nil {
			return f.meetStranger(o)
		}
	}
	goes := o.born != 0 || o.gone != 0
	switch {
	case m.counts():
		f.trust(m)
		f.resize(m)
	case goes:
		if m.fate != presumed {
			m.born = 0 // Its age was noted at the first delete.
		}
		f.count(m, 1)
		f.correct(1)
		m.left = f.slot.from
	case m.fate != presumed:
		m.fate, m.left = lingering, f.slot.to
	case m.left+finalizing <= f.slot.from:
		f.count(m, 1)
		f.correct(1)
	}
	return m
}

// meetStranger takes an object that is on no roll. It is most likely one of those that are only counted. But once
// all of those that come and go have had time to go, one that appears after a gap was made in the gap.
func (f *follower) meetStranger(o namedObject) *member {
	by, lifespan := f.busiest()
	gap, countedAt := f.census.lastGap, max(f.census.since, instantOf(f.census.inventoryAt))
	followsGap := lifespan != 0 && gap.to != 0 && f.slot.from <= gap.to+lifespan
	settled := lifespan != 0 && f.slot.from > countedAt+2*max(day, lifespan)
	isNew := f.anonymous < 0.5 || followsGap && settled
	switch {
	case !isNew:
		f.anonymous--
	case followsGap && settled:
		f.correct(1)
	case !f.counted:
		f.population.place(f.holding, 1)
		f.missed = f.missed || settled && o.gone != 0
	}
	m := f.enrolNew(o.key)
	if m == nil {
		return nil
	}
	if f.accepts(m, f.size) && (isNew || f.wide || f.base.Bytes == 0) {
		m.setSize(f.size)
	}
	f.count(m, 1)
	if isNew && followsGap { // It may have been deleted in the gap too.
		m.born, m.by = min(gap.from+(gap.to-gap.from)/2, f.slot.from), by
		f.doubt(m, m.born)
	}
	return m
}

// resize takes the slot's size for a member. One that the base stands for keeps it, since the base is a mean
// that includes it: a large object that is often read must not come to stand for the quiet ones.
func (f *follower) resize(m *member) {
	if !f.accepts(m, f.size) || m.bytes == 0 && f.base.Bytes > 0 && !f.wide {
		return
	}
	share := f.slot.after(m.born)
	f.strike(m, deleted, 0, share)
	m.setSize(f.size)
	f.count(m, share)
}

// clear removes all that was made before an instant.
func (r *roll) clear(at instant, slot period) {
	for i := range r.members {
		if m := &r.members[i]; m.counts() && m.born < at {
			r.strike(m, deleted, at, slot.after(at))
		}
	}
}
