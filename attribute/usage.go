package attribute

import (
	"slices"

	"github.com/kubetoll/kubetoll/attribute/internal/apportion"
	"github.com/kubetoll/kubetoll/attribute/internal/cause"
	"github.com/kubetoll/kubetoll/attribute/internal/census"
	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/attribute/internal/sizes"
	"github.com/kubetoll/kubetoll/internal/model"
)

// piece is the part of a group that has one kind of evidence.
type piece struct {
	*group
	evidence model.Evidence
	// count is of requests, or of watches for their ending.
	count int64
	model.Quantities
}

// usage turns the groups into rows.
func (r *Run) usage(estimate *sizes.Estimate, objects *census.Census) []model.Usage {
	out := &rows{run: r, index: make(map[rowKey]int32, len(r.groups.all)), usage: make([]model.Usage, 0, len(r.groups.all)+len(r.groups.memberships))}
	var shared []piece
	pooled := map[poolKey][]piece{}
	for _, g := range r.groups.all {
		if g.payer == "" && r.actors.onEveryNode(g.actor) {
			g.payer = model.Platform
		}
		for _, p := range g.pieces(estimate) {
			switch {
			case p.count == 0:
			case g.payer == "":
				shared = append(shared, p)
			case g.actor.PerNode && g.actor.pool == nil:
				key := poolKey{g.actor, g.op.label, g.key.quarter, g.key.phase}
				pooled[key] = append(pooled[key], p)
			default:
				out.add(&p, g.actor, g.payer, p.Quantities)
			}
		}
	}
	r.dealPools(pooled, out)
	splitter{run: r, census: objects, out: out}.split(shared)
	return out.usage
}

// pieces takes the group's share of its shape's estimate.
func (g *group) pieces(estimate *sizes.Estimate) [3]piece {
	measured := g.piece(model.Measured, sizes.Amount{Requests: g.measured, Bytes: g.measuredBytes})
	if g.shape == nil || g.unmeasured == 0 {
		return [3]piece{measured, g.piece(model.Modelled, sizes.Amount{Requests: g.unmeasured})}
	}
	quarters := estimate.Shapes[g.shape.ID]
	left := &quarters[slices.IndexFunc(quarters, func(q sizes.Quarter) bool { return q.Index == int(g.key.quarter) })]
	calibrated := apportion.Share(g.unmeasured, left.Calibrated.Requests, left.Calibrated.Requests+left.Modelled.Requests)
	return [3]piece{
		measured,
		g.piece(model.Calibrated, take(&left.Calibrated, calibrated)),
		g.piece(model.Modelled, take(&left.Modelled, g.unmeasured-calibrated)),
	}
}

func take(from *sizes.Amount, requests int64) sizes.Amount {
	if requests == 0 {
		return sizes.Amount{}
	}
	taken := sizes.Amount{Requests: requests, Bytes: apportion.Share(from.Bytes, requests, from.Requests)}
	from.Requests, from.Bytes = from.Requests-requests, from.Bytes-taken.Bytes
	return taken
}

func (g *group) piece(evidence model.Evidence, amount sizes.Amount) piece {
	p := piece{group: g, evidence: evidence, count: amount.Requests}
	if g.key.phase != ending {
		p.Requests = p.count * model.OneRequest
	}
	if g.key.phase != opening {
		p.Bytes = amount.Bytes
	}
	if g.key.outcome != kube.Succeeded || g.op.Effect == kube.None {
		return p
	}
	p.Writes = p.count
	if g.op.Binds {
		p.Schedulings = p.count
	}
	if g.actor.Controller && g.op.Stored != kube.Leases { // Renewing its leadership reconciles nothing.
		p.Reconciles = p.count
	}
	return p
}

// dealPools hands each pool's usage back to the nodes. Every node's count and every namespace's
// usage stay exact, but which node served which namespace is no longer known.
func (r *Run) dealPools(pooled map[poolKey][]piece, out *rows) {
	var order []poolKey
	members := map[poolKey][]int{}
	for i, m := range r.groups.memberships {
		if members[m.poolKey] == nil {
			order = append(order, m.poolKey)
		}
		members[m.poolKey] = append(members[m.poolKey], i)
	}
	for _, key := range order {
		pieces := pooled[key]
		byMember, byPiece := make([]int64, len(members[key])), make([]int64, len(pieces))
		for i, member := range members[key] {
			byMember[i] = r.groups.memberRequests[member]
		}
		for i := range pieces {
			byPiece[i] = pieces[i].count
		}
		apportion.Staircase(byMember, byPiece, func(member, i int, count int64) {
			p := &pieces[i]
			out.add(p, r.groups.memberships[members[key][member]].member, p.payer, p.take(count))
		})
	}
}

// take removes some of the piece's requests, and returns what they used.
func (p *piece) take(count int64) model.Quantities {
	share := func(left *int64) int64 {
		taken := apportion.Share(*left, count, p.count)
		*left -= taken
		return taken
	}
	taken := model.Quantities{
		Requests: share(&p.Requests), Bytes: share(&p.Bytes), Writes: share(&p.Writes),
		Schedulings: share(&p.Schedulings), Reconciles: share(&p.Reconciles),
	}
	p.count -= count
	return taken
}

// rows sums usage by its dimensions.
type rows struct {
	run   *Run
	index map[rowKey]int32
	usage []model.Usage
}

type rowKey struct {
	label                 *label
	payer                 string
	actor, stock, quarter uint32
	cause                 cause.User
	measured, calibrated  bool
}

func (rs *rows) add(p *piece, by *actor, payer string, used model.Quantities) {
	if used == (model.Quantities{}) {
		return
	}
	key := rowKey{p.op.label, payer, by.id, p.stock.ID, p.key.quarter, p.key.cause, p.evidence == model.Measured, p.evidence == model.Calibrated}
	if i, ok := rs.index[key]; ok {
		rs.usage[i].Add(used)
		return
	}
	row := model.Usage{
		Quarter:   rs.run.slot.From.Floor(model.Quarter) + model.Micros(key.quarter)*model.Quarter,
		Payer:     model.Payer{Namespace: payer},
		Component: by.Component, User: by.authenticated, Client: by.client, Verb: key.label.verb, Resource: key.label.resource,
		TargetNamespace: p.stock.Namespace, Cause: by.paying, Evidence: p.evidence, Quantities: used,
	}
	if by.Kind == model.PersonCaller {
		row.Subject, row.Groups = by.paying, by.groups
	}
	if key.cause != 0 {
		row.Cause = rs.run.tracer.Name(key.cause)
	}
	rs.index[key], rs.usage = int32(len(rs.usage)), append(rs.usage, row)
}
