package attribute

import (
	"hash/maphash"

	"github.com/kubetoll/kubetoll/attribute/internal/cause"
	"github.com/kubetoll/kubetoll/internal/ground/lookup"
	"github.com/kubetoll/kubetoll/internal/model"
)

// evidence is a model.Evidence.
type evidence uint32

const (
	measured evidence = iota
	calibrated
	modelled
	evidenceKinds
)

// rowKey has no padding, so that it hashes as plain memory.
type rowKey struct {
	label         label
	payer, target model.Text
	actor         uint32
	cause         cause.User
	evidence      evidence
}

type row struct {
	rowKey
	model.Quantities
}

// rowsAtOnce is how many rows wait while their places in the index are fetched.
const rowsAtOnce = 16

// rows sums a quarter-hour's usage by its dimensions.
type rows struct {
	run      *Run
	seed     maphash.Seed
	index    lookup.Table[uint32]
	all      lookup.Pile[row]
	waiting  []row
	hashes   [rowsAtOnce]uint64
	evidence [evidenceKinds]model.Text
}

func newRows(r *Run) *rows {
	rs := &rows{run: r, seed: maphash.MakeSeed()}
	for known, name := range [...]model.Evidence{measured: model.Measured, calibrated: model.Calibrated, modelled: model.Modelled} {
		rs.evidence[known] = r.texts.Of(string(name))
	}
	return rs
}

// add puts the CPU on a row of its own if it is known in another way than the bytes are.
func (rs *rows) add(p *piece, by *actor, payer model.Text, used model.Quantities) {
	if used == (model.Quantities{}) {
		return
	}
	key := rowKey{p.op.label, payer, p.stock.NamespaceText, by.id, p.cause, modelled}
	if p.cpuCalibrated {
		key.evidence = calibrated
	}
	if key.evidence != p.evidence {
		rs.addAt(key, model.Quantities{CPUMicros: used.CPUMicros})
		key.evidence, used.CPUMicros = p.evidence, 0
	}
	rs.addAt(key, used)
}

func (rs *rows) addAt(key rowKey, used model.Quantities) {
	if used == (model.Quantities{}) {
		return
	}
	hash := maphash.Comparable(rs.seed, key)
	rs.index.Prefetch(hash)
	rs.hashes[len(rs.waiting)] = hash
	if rs.waiting = append(rs.waiting, row{key, used}); len(rs.waiting) == rowsAtOnce {
		rs.sumWaiting()
	}
}

func (rs *rows) sumWaiting() {
	for i := range rs.waiting {
		rs.sum(&rs.waiting[i], rs.hashes[i])
	}
	rs.waiting = rs.waiting[:0]
}

// sum puts a key whose hash is taken under the next free one.
func (rs *rows) sum(next *row, hash uint64) {
	for ; ; hash++ {
		place, known := rs.index.Put(hash)
		if !known {
			*place = rs.all.Add(*next)
			return
		}
		if same := rs.all.At(*place); same.rowKey == next.rowKey {
			same.Add(next.Quantities)
			return
		}
	}
}

// flush hands the rows on, and reports whether more are wanted.
func (rs *rows) flush(quarter model.Micros, yield func(*model.UsageRow) bool) bool {
	rs.sumWaiting()
	var out model.UsageRow
	for _, r := range rs.all.All() {
		by := rs.run.actors.all.At(r.actor)
		out = model.UsageRow{
			Quarter: quarter, Namespace: r.payer, Component: by.component, User: by.authenticated, Client: by.client,
			Verb: r.label.verb, Resource: r.label.resource, TargetNamespace: r.target, Cause: r.cause,
			Evidence: rs.evidence[r.evidence], Quantities: r.Quantities,
		}
		if by.kind == model.PersonCaller {
			out.Subject, out.Groups = by.subject, by.groups
		}
		if by.paying != by.authenticated {
			out.Caller = by.paying
		}
		if r.cause == 0 {
			out.Cause = by.paying
		}
		if !yield(&out) {
			return false
		}
	}
	rs.index.Clear()
	rs.all.Clear()
	return true
}
