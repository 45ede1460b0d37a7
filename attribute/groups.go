package attribute

import (
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/kubetoll/kubetoll/attribute/internal/cause"
	"github.com/kubetoll/kubetoll/attribute/internal/census"
	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/attribute/internal/sizes"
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

// groupKey has no padding, so that it hashes as plain memory.
type groupKey struct {
	detail           uint64
	actor, op, stock uint32
	cause            cause.User
	quarter          uint32
	outcome          kube.Outcome
	selection        kube.Selection
	phase            phase
	namespaced       bool
}

// group is the requests that have one shape and share a usage row.
type group struct {
	key   groupKey
	actor *actor
	op    *operation
	stock *census.Stock
	// shape is nil for the opening of watches.
	shape *sizes.Shape
	// payer is empty if the group is split across namespaces.
	payer                               string
	unmeasured, measured, measuredBytes int64
	// moments are when the requests of a split group read.
	moments []moment
}

// membership counts the requests that one node's agent gave to its component's pool.
type membership struct {
	poolKey
	member *actor
}

type poolKey struct {
	pool    *actor
	label   *label
	quarter uint32
	phase   phase
}

// groups holds a slot's groups and shapes, in the order in which they began.
type groups struct {
	ledger *sizes.Ledger
	all    []*group
	index  map[groupKey]*group
	shapes map[groupKey]*sizes.Shape

	details, agentShapes int
	memberships          []membership
	memberRequests       []int64
	memberIndex          map[uint64]int32
}

func newGroups(ledger *sizes.Ledger) groups {
	return groups{ledger: ledger, index: map[groupKey]*group{}, shapes: map[groupKey]*sizes.Shape{}, memberIndex: map[uint64]int32{}}
}

// count adds a request to its group.
func (gs *groups) count(e *entry) *group {
	if e.actor.pool != nil && gs.agentShapes >= maxAgentShapes {
		gs.joinPool(e)
	}
	key := gs.keyOf(e)
	g := gs.index[key]
	if g == nil {
		g = gs.begin(key, e)
	}
	g.add(e.measured, 1)
	return g
}

func (g *group) add(measured, requests int64) {
	if measured < 0 {
		g.unmeasured += requests
	} else {
		g.measured, g.measuredBytes = g.measured+requests, g.measuredBytes+requests*measured
	}
}

func (gs *groups) joinPool(e *entry) {
	key := uint64(e.actor.id)<<32 | uint64(e.op.id)<<16 | uint64(e.quarter)<<2 | uint64(e.phase)
	i, ok := gs.memberIndex[key]
	if !ok {
		i = int32(len(gs.memberships))
		gs.memberIndex[key], gs.memberRequests = i, append(gs.memberRequests, 0)
		gs.memberships = append(gs.memberships, membership{poolKey{e.actor.pool, e.op.label, uint32(e.quarter), e.phase}, e.actor})
	}
	gs.memberRequests[i]++
	e.actor = e.actor.pool
}

func (gs *groups) keyOf(e *entry) groupKey {
	key := groupKey{
		actor: e.actor.id, op: e.op.id, stock: e.stock.ID, cause: e.cause, quarter: uint32(e.quarter),
		outcome: e.outcome, selection: e.selection, phase: e.phase, namespaced: e.namespaced,
	}
	if name, selectors := e.detail(); name != "" || selectors != "" {
		key.detail = xxhash.Sum64String(name) ^ xxhash.Sum64String(selectors)>>1
	}
	return key
}

// detail is what tells the size of a request's response from that of its caller's others.
func (e *entry) detail() (name, fields string) {
	switch {
	case e.outcome != kube.Succeeded || e.phase == opening || e.actor.PerNode && e.actor.pool == nil:
	case e.op.Answer == kube.Object || e.selection == kube.OneObject:
		return kube.Family(e.op.Stored, e.request.Name), ""
	case e.selection == kube.Some || e.selection == kube.Most:
		return e.request.LabelSelector, e.request.FieldSelector
	}
	return "", ""
}

// begin finds or makes the group for a request whose key is new, within the bounds.
func (gs *groups) begin(key groupKey, e *entry) *group {
	isNew := func() bool { return gs.shapes[key.shape()] == nil }
	if key.detail != 0 && (gs.details >= maxDetails || e.actor.details >= maxDetailsPerActor) && isNew() {
		key.detail = 0
	}
	if len(gs.shapes) >= maxShapes && e.actor.Kind == model.TenantCaller && isNew() {
		e.stock = e.op.resource.Stocks[0]
		key.stock, key.detail = e.stock.ID, 0
	}
	if len(gs.all) >= maxGroups {
		key.cause = 0
	}
	if g := gs.index[key]; g != nil {
		return g
	}
	request := *e.request
	request.Namespace = e.stock.Namespace
	g := &group{key: key, actor: e.actor, op: e.op, stock: e.stock, payer: e.actor.Charged(&request)}
	if e.phase != opening {
		g.shape = gs.shapeOf(key, e)
	}
	gs.index[key], gs.all = g, append(gs.all, g)
	return g
}

func (key groupKey) shape() groupKey {
	key.cause, key.quarter = 0, 0
	return key
}

func (gs *groups) shapeOf(key groupKey, e *entry) *sizes.Shape {
	if shape := gs.shapes[key.shape()]; shape != nil {
		return shape
	}
	const odd1, odd2 = 0x9e3779b97f4a7c15, 0xc2b2ae3d27d4eb4f
	query := sizes.Query{
		Op: &e.op.Operation, Stock: e.stock, Namespaced: e.namespaced, Selection: e.selection, Outcome: e.outcome,
		Client: e.actor.library, Program: e.actor.program,
		Key: ((e.actor.program*odd1^e.op.key)*odd2^e.stock.Key)*odd1 ^ key.detail + uint64(e.outcome)<<8 + uint64(e.selection),
	}
	if key.detail != 0 {
		name, fields := e.detail()
		query.Detail = strings.Trim(name+","+fields, ",")
		gs.details++
		e.actor.details++
	}
	if e.actor.pool != nil {
		gs.agentShapes++
	}
	shape := gs.ledger.NewShape(query)
	gs.shapes[key.shape()] = shape
	return shape
}

// move gives one of a group's requests another cause.
func (gs *groups) move(from *group, measured int64, to cause.User) {
	key := from.key
	if key.cause = to; to == from.actor.asCause {
		key.cause = 0
	}
	g := gs.index[key]
	if g == nil {
		if len(gs.all) >= maxGroups {
			return
		}
		g = &group{key: key, actor: from.actor, op: from.op, stock: from.stock, shape: from.shape, payer: from.payer}
		gs.index[key], gs.all = g, append(gs.all, g)
	}
	from.add(measured, -1)
	g.add(measured, 1)
}
