package attribute

import (
	"hash/maphash"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/kubetoll/kubetoll/attribute/internal/cause"
	"github.com/kubetoll/kubetoll/attribute/internal/census"
	"github.com/kubetoll/kubetoll/attribute/internal/cpu"
	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/attribute/internal/sizes"
	"github.com/kubetoll/kubetoll/internal/ground/lookup"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Bounds on a slot's memory. Each gives up some detail, but never a payer's or a user's count.
const (
	// Shapes that tell one object or selector from another, in all and for one actor.
	maxDetails, maxDetailsPerActor = 30_000, 1000
	// Beyond this many shapes of node agents, each component's nodes are pooled.
	maxAgentShapes = 5000
	// Beyond this many shapes, a tenant's requests lose their target namespace.
	maxShapes = 200_000
	// Beyond this many groups, requests lose their cause.
	maxGroups = 500_000
)

// seriesKey has no padding, so that it hashes as plain memory.
type seriesKey struct {
	detail           uint64
	actor, op, stock uint32
	outcome          kube.Outcome
	selection        kube.Selection
	phase            phase
	namespaced       bool
}

// series is the requests that have one shape and one payer.
type series struct {
	key   seriesKey
	actor *actor
	op    *operation
	stock *census.Stock
	// shape is nil for the opening of watches.
	shape *sizes.Shape
	payer model.Text
	habit cpu.Habit
}

// isSplit reports whether the requests are split across namespaces.
func (s *series) isSplit() bool { return s.payer == 0 }

// group is the requests of a series that share a usage row. A large cluster's hour has most of a million.
type group struct {
	series                    seriesID
	cause                     cause.User
	quarter, measured         uint32
	unmeasured, measuredBytes int64
	loggedBytes               int64
}

type (
	seriesID = uint32
	groupID  = uint32
)

// groups holds a slot's series and groups, in the order in which they began.
type groups struct {
	responses *sizes.Responses
	cpu       *cpu.Habits
	// buckets holds the texts of those that a request can be charged to.
	buckets map[string]model.Text
	seed    maphash.Seed

	series      lookup.Pile[series]
	seriesIndex lookup.Table[seriesID]
	all         lookup.Pile[group]
	index       lookup.Table[groupID]
	// moments holds, by group, when the requests of a split one read.
	moments lookup.Table[[]moment]
	pools   pools

	shapes, details, agentShapes int
}

func newGroups(responses *sizes.Responses, habits *cpu.Habits, texts *model.Texts) groups {
	buckets := map[string]model.Text{model.Platform: texts.Of(model.Platform), model.Unassigned: texts.Of(model.Unassigned)}
	return groups{responses: responses, cpu: habits, buckets: buckets, seed: maphash.MakeSeed()}
}

func (gs *groups) forgetIndexes() {
	gs.seriesIndex, gs.index = lookup.Table[seriesID]{}, lookup.Table[groupID]{}
}

// place is where a request's series is to be found.
type place struct {
	pooled bool
	key    seriesKey
	// hash is the key's, and plainHash that of the key without its detail.
	hash, plainHash uint64
	// likely is the series that prefetch found under one of them, or nil.
	likely   *series
	likelyID seriesID
}

func (gs *groups) isPooled(e *entry) bool {
	return e.actor.pool != nil && gs.agentShapes >= maxAgentShapes
}

// locate sets a request's place.
func (gs *groups) locate(e *entry) {
	p, by := &e.place, e.actor
	if p.pooled = gs.isPooled(e); p.pooled {
		by = by.pool
		gs.pools.prefetch(e)
	}
	p.key = seriesKey{
		actor: by.id, op: e.op.id, stock: e.stockID,
		outcome: e.outcome, selection: e.selection, phase: e.phase, namespaced: e.namespaced,
	}
	p.plainHash = gs.hashOf(p.key)
	p.hash = p.plainHash
	if name, selectors := e.detail(by); name != "" || selectors != "" {
		p.key.detail = xxhash.Sum64String(name) ^ xxhash.Sum64String(selectors)>>1
		p.hash = gs.hashOf(p.key)
		gs.seriesIndex.Prefetch(p.hash)
	}
	gs.seriesIndex.Prefetch(p.plainHash)
}

func (gs *groups) hashOf(key seriesKey) uint64 { return maphash.Comparable(gs.seed, key) }

// prefetch starts to fetch what counting some located requests will read.
func (gs *groups) prefetch(entries []entry) {
	for i := range entries {
		e := &entries[i]
		id := gs.seriesIndex.Find(e.place.hash)
		if id == nil && e.place.key.detail != 0 {
			id = gs.seriesIndex.Find(e.place.plainHash)
		}
		if id != nil {
			e.place.likely, e.place.likelyID = gs.series.At(*id), *id
			lookup.Prefetch(e.place.likely)
			gs.index.Prefetch(groupKey(*id, e.cause, e.quarter))
		}
	}
	for i := range entries {
		if e := &entries[i]; e.place.likely != nil {
			lookup.Prefetch(e.place.likely.shape)
			if id := gs.index.Find(groupKey(e.place.likelyID, e.cause, e.quarter)); id != nil {
				lookup.Prefetch(gs.all.At(*id))
			}
		}
	}
	for i := range entries {
		if likely := entries[i].place.likely; likely != nil {
			likely.shape.PrefetchSamples()
		}
	}
}

func (gs *groups) locateAndCount(e *entry) (*series, groupID) {
	gs.locate(e)
	return gs.count(e)
}

// count adds a located request to its group.
func (gs *groups) count(e *entry) (*series, groupID) {
	if e.place.pooled != gs.isPooled(e) {
		gs.locate(e)
	}
	if e.place.pooled {
		gs.pools.join(e)
	}
	series := gs.seriesOf(e)
	id := gs.groupOf(series, e.cause, e.quarter)
	gs.all.At(id).add(e.measured, e.logged(), 1)
	s := gs.series.At(series)
	gs.cpu.Count(s.habit, e.answered(), e.phase == opening)
	return s, id
}

func (g *group) add(measured, logged, requests int64) {
	g.loggedBytes += requests * logged
	if measured < 0 {
		g.unmeasured += requests
	} else {
		g.measured, g.measuredBytes = g.measured+uint32(requests), g.measuredBytes+requests*measured
	}
}

// detail is what tells the size of a request's response from that of its caller's others.
func (e *entry) detail(by *actor) (name, fields string) {
	switch {
	case e.outcome != kube.Succeeded || e.phase == opening || by.PerNode && by.pool == nil:
	case e.op.Answer == kube.Object || e.selection == kube.OneObject:
		return kube.Family(e.op.Stored, e.request.Name), ""
	case e.selection == kube.Some || e.selection == kube.Most:
		return e.request.LabelSelector, e.request.FieldSelector
	}
	return "", ""
}

// find returns a key's series, or else a free hash for it. A key whose hash is taken lies under the next free one.
func (gs *groups) find(key seriesKey, hash uint64) (id *seriesID, free uint64) {
	for ; ; hash++ {
		if id = gs.seriesIndex.Find(hash); id == nil || gs.series.At(*id).key == key {
			return id, hash
		}
	}
}

// seriesOf finds or makes the series of a located request, within the bounds.
func (gs *groups) seriesOf(e *entry) seriesID {
	key := e.place.key
	id, hash := gs.find(key, e.place.hash)
	if id == nil && key.detail != 0 && (gs.details >= maxDetails || e.actor.details >= maxDetailsPerActor) {
		key.detail = 0
		id, hash = gs.find(key, e.place.plainHash)
	}
	if id == nil && gs.shapes >= maxShapes && e.actor.Kind == model.TenantCaller {
		e.stock = e.op.unplaced
		key.stock, key.detail = e.stock.ID, 0
		id, hash = gs.find(key, gs.hashOf(key))
	}
	if id != nil {
		return *id
	}
	s := series{key: key, actor: e.actor, op: e.op, stock: e.stock, payer: gs.payerOf(e)}
	s.habit = gs.cpu.HabitOf(e.actor.program, e.op.key, s.call())
	if e.phase != opening {
		s.shape = gs.newShape(key, e)
	}
	id, _ = gs.seriesIndex.Put(hash)
	*id = gs.series.Add(s)
	return *id
}

// payerOf does without the run's texts, which the first half of counting may be adding to.
func (gs *groups) payerOf(e *entry) model.Text {
	request := *e.request
	request.Namespace = e.stock.Namespace
	switch payer := e.actor.Charged(&request); payer {
	case e.stock.Namespace:
		return e.stock.NamespaceText
	case e.actor.Home:
		return e.actor.home
	default:
		return gs.buckets[payer]
	}
}

func (gs *groups) newShape(key seriesKey, e *entry) *sizes.Shape {
	const odd1, odd2 = 0x9e3779b97f4a7c15, 0xc2b2ae3d27d4eb4f
	query := sizes.Query{
		Op: &e.op.Operation, Stock: e.stock, Namespaced: e.namespaced, Selection: e.selection, Outcome: e.outcome,
		Client: e.actor.library, Program: e.actor.program,
		Key: ((e.actor.program*odd1^e.op.key)*odd2^e.stock.Key)*odd1 ^ key.detail + uint64(e.outcome)<<8 + uint64(e.selection),
	}
	if key.detail != 0 {
		name, fields := e.detail(e.actor)
		query.Detail = strings.Trim(name+","+fields, ",")
		gs.details++
		e.actor.details++
	}
	if e.actor.pool != nil {
		gs.agentShapes++
	}
	gs.shapes++
	return gs.responses.NewShape(query)
}

// groupKey has room for more series and users than fit in memory.
func groupKey(series seriesID, by cause.User, quarter int) uint64 {
	return uint64(series)<<36 | uint64(by)<<8 | uint64(quarter)
}

// groupOf finds or makes a group, within the bound.
func (gs *groups) groupOf(series seriesID, by cause.User, quarter int) groupID {
	if by != 0 && gs.all.Len() >= maxGroups && gs.index.Find(groupKey(series, by, quarter)) == nil {
		by = 0
	}
	id, known := gs.index.Put(groupKey(series, by, quarter))
	if !known {
		*id = gs.all.Add(group{series: series, cause: by, quarter: uint32(quarter)})
	}
	return *id
}

// move gives one of a group's requests another cause.
func (gs *groups) move(id groupID, measured, logged int64, to cause.User) {
	from := gs.all.At(id)
	if to == gs.series.At(from.series).actor.paying {
		to = 0
	}
	if gs.all.Len() < maxGroups || gs.index.Find(groupKey(from.series, to, int(from.quarter))) != nil {
		from.add(measured, logged, -1)
		gs.all.At(gs.groupOf(from.series, to, int(from.quarter))).add(measured, logged, 1)
	}
}
