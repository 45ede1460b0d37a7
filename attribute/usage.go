package attribute

import (
	"github.com/kubetoll/kubetoll/attribute/internal/apportion"
	"github.com/kubetoll/kubetoll/attribute/internal/cause"
	"github.com/kubetoll/kubetoll/attribute/internal/census"
	"github.com/kubetoll/kubetoll/attribute/internal/cpu"
	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/attribute/internal/sizes"
	"github.com/kubetoll/kubetoll/internal/ground/lookup"
	"github.com/kubetoll/kubetoll/internal/model"
)

// piece is the part of a group that has one kind of evidence.
type piece struct {
	*series
	group    groupID
	cause    cause.User
	evidence evidence
	// cpuCalibrated is the evidence of CPUMicros, which need not be that of the bytes.
	cpuCalibrated bool
	// count is of requests, or of watches for their ending.
	count int64
	model.Quantities
}

// usage turns the groups into rows. It goes a quarter-hour at a time, since none shares a row with another.
func (r *Run) usage(objects *census.Census, spent *cpu.Estimate, yield func(*model.UsageRow) bool) {
	for _, s := range r.groups.series.All() {
		if s.isSplit() && r.actors.onEveryNode(s.actor) {
			s.payer = r.texts.Of(model.Platform)
		}
	}
	out := newRows(r)
	cut := cutter{groups: &r.groups, cpu: cpuDealer{Estimate: spent}, left: make([]unclaimed, r.groups.series.Len())}
	split := newSplitter(r, objects, out)
	for quarter := uint32(0); r.quarterStart(quarter) < r.slot.To; quarter++ {
		var shared []groupID
		pooled := map[poolKey][]groupID{}
		for id, g := range r.groups.all.All() {
			if g.quarter != quarter {
				continue
			}
			cut.prefetchAfter(id)
			switch s := r.groups.series.At(g.series); {
			case s.isSplit():
				shared = append(shared, id)
			case s.actor.PerNode && s.actor.pool == nil:
				key := poolKey{s.actor, s.op.label, s.key.phase}
				pooled[key] = append(pooled[key], id)
			default:
				for _, p := range cut.pieces(id) {
					out.add(&p, s.actor, s.payer, p.Quantities)
				}
			}
		}
		r.dealPools(quarter, pooled, cut.piecesOf, out)
		split.split(cut.piecesOf(shared))
		if !out.flush(r.quarterStart(quarter), yield) || !r.background(&cut.cpu, quarter, yield) {
			return
		}
	}
}

func (r *Run) quarterStart(quarter uint32) model.Micros {
	return r.slot.From.Floor(model.Quarter) + model.Micros(quarter)*model.Quarter
}

// cutter gives each group its share of its shape's estimate. Give it the groups of one quarter-hour after another.
type cutter struct {
	groups *groups
	cpu    cpuDealer
	// left is by series.
	left []unclaimed
}

// unclaimed is what a series' groups have not yet taken of a quarter-hour's estimate.
type unclaimed struct {
	sizes.Quarter
	// through is one more than that quarter-hour.
	through uint32
}

// prefetchAfter starts to fetch what the groups a little after this one need.
func (c *cutter) prefetchAfter(id groupID) {
	const step = 4
	if int(id)+3*step >= c.groups.all.Len() {
		return
	}
	seriesAt := func(steps uint32) *series { return c.groups.series.At(c.groups.all.At(id + steps*step).series) }
	lookup.Prefetch(seriesAt(3))
	lookup.Prefetch(seriesAt(2).actor)
	lookup.Prefetch(seriesAt(2).stock)
	if shape := seriesAt(2).shape; shape != nil {
		lookup.Prefetch(shape)
	}
	if shape := seriesAt(1).shape; shape != nil {
		shape.PrefetchSamples()
	}
}

// piecesOf leaves out the pieces that are empty.
func (c *cutter) piecesOf(groups []groupID) []piece {
	pieces := make([]piece, 0, len(groups))
	for _, id := range groups {
		for _, p := range c.pieces(id) {
			if p.count != 0 {
				pieces = append(pieces, p)
			}
		}
	}
	return pieces
}

func (c *cutter) pieces(id groupID) (pieces [evidenceKinds]piece) {
	g := c.groups.all.At(id)
	s := c.groups.series.At(g.series)
	amounts := [evidenceKinds]sizes.Amount{measured: {Requests: int64(g.measured), Bytes: g.measuredBytes}, modelled: {Requests: g.unmeasured}}
	if s.shape != nil && g.unmeasured != 0 {
		left := &c.left[g.series]
		if left.through != g.quarter+1 {
			*left = unclaimed{s.shape.In(int(g.quarter)), g.quarter + 1}
		}
		fitted := apportion.Share(g.unmeasured, left.Calibrated.Requests, left.Calibrated.Requests+left.Modelled.Requests)
		amounts[calibrated], amounts[modelled] = take(&left.Calibrated, fitted), take(&left.Modelled, g.unmeasured-fitted)
	}
	logged := sizes.Amount{Requests: int64(g.measured) + g.unmeasured, Bytes: g.loggedBytes}
	for known, amount := range amounts {
		if amount.Requests != 0 {
			pieces[known] = piece{series: s, group: id, cause: g.cause, evidence: evidence(known), count: amount.Requests, Quantities: s.quantities(amount)}
			pieces[known].AuditBytes = take(&logged, amount.Requests).Bytes
			c.cpu.charge(&pieces[known], g)
		}
	}
	return pieces
}

func take(from *sizes.Amount, requests int64) sizes.Amount {
	if requests == 0 {
		return sizes.Amount{}
	}
	taken := sizes.Amount{Requests: requests, Bytes: apportion.Share(from.Bytes, requests, from.Requests)}
	from.Requests, from.Bytes = from.Requests-requests, from.Bytes-taken.Bytes
	return taken
}

// quantities is what some of the series' requests used.
func (s *series) quantities(amount sizes.Amount) (used model.Quantities) {
	if s.key.phase != ending {
		used.Requests = amount.Requests * model.OneRequest
	}
	if s.key.phase != opening {
		used.Bytes = amount.Bytes
	}
	if s.key.outcome != kube.Succeeded || s.op.Effect == kube.None {
		return used
	}
	used.Writes = amount.Requests
	if s.op.Binds {
		used.Schedulings = amount.Requests
	}
	if s.actor.Controller && s.op.Stored != kube.Leases { // Renewing its leadership reconciles nothing.
		used.Reconciles = amount.Requests
	}
	return used
}
