package attribute

import (
	"github.com/kubetoll/kubetoll/attribute/internal/apportion"
	"github.com/kubetoll/kubetoll/internal/ground/lookup"
	"github.com/kubetoll/kubetoll/internal/model"
)

// membership is one node's agent in its component's pool, for one operation, quarter-hour and phase.
type membership uint64

func membershipOf(e *entry) membership {
	return membership(e.actor.id)<<32 | membership(e.op.id)<<10 | membership(e.quarter)<<2 | membership(e.phase)
}

func (m membership) actor() uint32   { return uint32(m >> 32) }
func (m membership) op() uint32      { return uint32(m) >> 10 }
func (m membership) quarter() uint32 { return uint32(m) >> 2 & 0xff }
func (m membership) phase() phase    { return phase(m & 3) }

// pools counts the requests that nodes' agents gave to their pools.
type pools struct {
	order    lookup.Pile[membership]
	requests lookup.Table[int64]
}

func (p *pools) prefetch(e *entry) { p.requests.Prefetch(uint64(membershipOf(e))) }

// join makes a request its actor's pool's.
func (p *pools) join(e *entry) {
	requests, known := p.requests.Put(uint64(membershipOf(e)))
	if !known {
		p.order.Add(membershipOf(e))
	}
	*requests++
	e.actor = e.actor.pool
}

// poolKey is the requests of a pool that share usage rows.
type poolKey struct {
	pool  *actor
	label label
	phase phase
}

// dealPools hands each pool's usage in a quarter-hour back to the nodes. Every node's count and every
// namespace's usage stay exact, but which node served which namespace is no longer known.
func (r *Run) dealPools(quarter uint32, pooled map[poolKey][]groupID, piecesOf func([]groupID) []piece, out *rows) {
	var order []poolKey
	members := map[poolKey][]membership{}
	for _, m := range r.groups.pools.order.All() {
		if m.quarter() != quarter {
			continue
		}
		key := poolKey{r.actors.all.At(m.actor()).pool, r.operations.all[m.op()].label, m.phase()}
		if members[key] == nil {
			order = append(order, key)
		}
		members[key] = append(members[key], *m)
	}
	for _, key := range order {
		members, pieces := members[key], piecesOf(pooled[key])
		byMember, byPiece := make([]int64, len(members)), make([]int64, len(pieces))
		for i, member := range members {
			byMember[i] = r.groups.pools.requests.Get(uint64(member))
		}
		for i := range pieces {
			byPiece[i] = pieces[i].count
		}
		apportion.Staircase(byMember, byPiece, func(member, i int, count int64) {
			p := &pieces[i]
			out.add(p, r.actors.all.At(members[member].actor()), p.payer, p.take(count))
		})
	}
}

// take removes some of the piece's requests, and returns what they used.
func (p *piece) take(count int64) model.Quantities {
	var taken model.Quantities
	for d, left := range p.Amounts() {
		if left != 0 {
			share := apportion.Share(left, count, p.count)
			taken.Amounts()[d], p.Amounts()[d] = share, left-share
		}
	}
	p.count -= count
	return taken
}
