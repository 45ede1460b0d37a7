package census

import (
	"cmp"
	"math"
	"slices"

	"github.com/kubetoll/kubetoll/attribute/internal/codec"
	"github.com/kubetoll/kubetoll/internal/model"
)

// A report's bounds. The stocks with most creates and deletes give only their counts. Of the objects that
// merely were there, each slot takes another sample.
const maxChangedNames, maxSeenNames = 120_000, 20_000

// tick is a second of a slot, counted from one. Zero is never.
type tick uint16

func (t *Tally) tickOf(at model.Micros) tick {
	return tick(max(0, min((at-t.slot.From)/model.Second, math.MaxUint16-1)) + 1)
}

// Names is what a slot shows of one stock's single objects.
type Names struct {
	// objects are in the order of their first request.
	objects []namedObject
	// unnamed are the creates whose name the apiserver made up. The log shows it only in a later request.
	unnamed []birth
	// sweeps are the deletes by selector since cleared, the last delete of the whole collection.
	sweeps  []sweep
	cleared tick
	sampled bool
}

type namedObject struct {
	key uint32
	// first is kept only where it tells which of the unnamed creates this may be. born is its last create.
	first, born, gone tick
	by                Maker
	// older is set if its first request was not its create.
	older bool
}

type birth struct {
	at tick
	by Maker
}

type sweep struct {
	at tick
	by Maker
	// answered is set if kubelets then deleted pods, and so named those that were running.
	answered bool
}

type wipe struct {
	namespace, resource string
	at                  tick
}

// shortKey is never zero, which stands for no name.
func shortKey(key uint64) uint32 { return max(1, uint32(key)) }

func (o *object) changed() bool { return o.born != 0 || o.gone != 0 }

// collectNames gives each stock its named objects, or takes its names away if they cannot all be kept.
func (t *Tally) collectNames() {
	stocks, changes, seen := make([]*Stock, t.byKey.Len()), make([]int, t.byKey.Len()), 0
	for _, stock := range t.byKey.All() {
		if stocks[(*stock).ID] = *stock; (*stock).names != nil {
			changes[(*stock).ID] = len((*stock).names.unnamed)
		}
	}
	for _, o := range t.objects.All() {
		if o.settle(stocks[o.stock]); o.changed() {
			changes[o.stock]++
		} else {
			seen++
		}
	}
	most := mostThatFit(slices.Clone(changes), maxChangedNames)
	// The sample is a stretch of the keys that moves on by its own length from hour to hour.
	stretch := uint32(math.MaxUint32 * min(1, maxSeenNames/float64(seen+1)))
	from := uint32(t.slot.From/model.Hour) * stretch
	for key, o := range t.objects.All() {
		stock := stocks[o.stock]
		if stock.untracked || changes[o.stock] > most {
			continue
		}
		names := stock.rarely()
		if !o.changed() && uint32(key>>32)-from > stretch {
			names.sampled = true
			continue
		}
		named := namedObject{key: shortKey(key), born: o.born, gone: o.gone, by: o.by, older: o.older}
		if o.older && len(names.unnamed) > 0 {
			named.first = o.first
		}
		names.objects = append(names.objects, named)
	}
	for id, stock := range stocks {
		if stock.untracked || changes[id] > most {
			stock.names = nil
		} else if stock.names != nil {
			slices.SortFunc(stock.names.objects, namedObject.compare)
		}
	}
}

func (o namedObject) compare(other namedObject) int {
	order := func(o namedObject) uint64 { return uint64(o.first)<<32 | uint64(o.key) }
	if order(o) != order(other) {
		return cmp.Compare(order(o), order(other))
	}
	return slices.Compare(o.fields(), other.fields())
}

// mostThatFit returns the largest size such that those up to it add up to no more than the limit.
func mostThatFit(sizes []int, limit int) int {
	slices.Sort(sizes)
	for _, size := range sizes {
		if limit -= size; limit < 0 {
			return size - 1
		}
	}
	return math.MaxInt
}

func bit(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

func (o namedObject) fields() []int64 {
	return []int64{int64(o.first), int64(o.born), int64(o.gone), int64(o.by), bit(!o.older)}
}

// write stores nil too.
func (n *Names) write(w *codec.Writer) {
	if w.Count(int(bit(n != nil))); n == nil {
		return
	}
	w.Sparse([]int64{int64(n.cleared), bit(n.sampled)})
	w.Count(len(n.objects))
	for _, o := range n.objects {
		w.ShortHash(o.key)
		w.Sparse(o.fields())
	}
	w.Count(len(n.unnamed))
	for _, b := range n.unnamed {
		w.Count(int(b.at))
		w.Count(int(b.by))
	}
	w.Count(len(n.sweeps))
	for _, s := range n.sweeps {
		w.Sparse([]int64{int64(s.at), int64(s.by), bit(s.answered)})
	}
}

func readNames(r *codec.Reader) *Names {
	if r.Count(1) == 0 {
		return nil
	}
	var head [2]int64
	r.Sparse(head[:])
	n := &Names{cleared: tick(head[0]), sampled: head[1] != 0, objects: make([]namedObject, r.Length())}
	for i := range n.objects {
		var f [5]int64
		key := r.ShortHash()
		r.Sparse(f[:])
		n.objects[i] = namedObject{key: key, first: tick(f[0]), born: tick(f[1]), gone: tick(f[2]), by: Maker(f[3]), older: f[4] == 0}
	}
	for range r.Length() {
		n.unnamed = append(n.unnamed, birth{tick(r.Count(math.MaxUint16)), Maker(r.Count(math.MaxUint16))})
	}
	for range r.Length() {
		var f [3]int64
		r.Sparse(f[:])
		n.sweeps = append(n.sweeps, sweep{tick(f[0]), Maker(f[1]), f[2] != 0})
	}
	return n
}
