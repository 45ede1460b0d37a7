package census

import (
	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	maxSweepsPerStock = 2000
	maxWipes          = 50_000
	// A kubelet's delete answers a sweep if it follows within this many seconds.
	answerWithin = 300
)

// Maker tells apart the callers that create a namespace's objects.
type Maker uint16

// NewMaker takes a hash of the caller's name. A caller tends its objects if it would replace any that others delete.
func NewMaker(hash uint64, tends bool) Maker {
	maker := Maker(hash) &^ 1
	if tends {
		maker |= 1
	}
	return maker
}

func (m Maker) tends() bool { return m&1 != 0 }

// Touch is a successful request for one object, or for a whole collection.
type Touch struct {
	At     model.Micros
	Name   string
	Effect kube.Effect
	By     Maker
	// Creates is set if the status was 201.
	Creates bool
	// Selects is set if a delete of the collection had a selector, which makes it a sweep.
	Selects bool
	// Completes is set for a kubelet's delete, which ends one that someone else began.
	Completes bool
}

// Finding is what a request showed of its object.
type Finding struct {
	// Revealed is set if it was the first to name an object whose create had no name.
	Revealed bool
	// Removed is set if it was the first to delete the object.
	Removed bool
}

// object is what the slot has shown of one name.
type object struct {
	writes, stock     uint32
	first, born, gone tick
	by                Maker
	// clears is the stock's when the object was last known to exist.
	clears uint16
	older  bool
}

// Record notes a request.
func (t *Tally) Record(stock *Stock, touch Touch) (finding Finding) {
	before := stock.net
	touch.Creates = touch.Creates && touch.Effect == kube.Put
	if touch.Creates {
		stock.Created++
	}
	switch {
	case touch.Effect == kube.RemoveAll && touch.Selects:
		stock.sweep(t.tickOf(touch.At), touch.By)
	case touch.Effect == kube.RemoveAll:
		stock.clear(touch.At, t.tickOf(touch.At))
	case stock.Resource.Name == kube.Events: // They expire unseen, and their names would fill the table.
		if touch.Creates {
			stock.net++
		}
	case touch.Name != "":
		finding.Revealed = t.recordNamed(stock, &touch)
		finding.Removed = stock.net < before
	case touch.Creates:
		t.recordUnnamed(stock, &touch)
	}
	if touch.Effect != kube.None {
		t.recordWrite(stock, touch.At, stock.net-before)
	}
	return finding
}

// rarely returns what few stocks need, which is kept apart so that the others stay small.
func (s *Stock) rarely() *Names {
	if s.names == nil {
		s.names = &Names{}
	}
	return s.names
}

func (s *Stock) sweep(at tick, by Maker) {
	names := s.rarely()
	// The last one stands for those beyond the bound.
	names.sweeps = append(names.sweeps[:min(len(names.sweeps), maxSweepsPerStock-1)], sweep{at: at, by: by})
}

func (s *Stock) clear(at model.Micros, when tick) {
	s.net, s.unnamed, s.clears = 0, 0, s.clears+1
	if s.cleared == 0 {
		s.cleared = at
	}
	names := s.rarely()
	names.cleared, names.sweeps = when, nil
}

func (t *Tally) recordUnnamed(stock *Stock, touch *Touch) {
	stock.net++
	stock.unnamed++
	if t.births++; t.births > maxObjects {
		stock.untracked = true
		return
	}
	names := stock.rarely()
	names.unnamed = append(names.unnamed, birth{t.tickOf(touch.At), touch.By})
}

func (t *Tally) recordNamed(stock *Stock, touch *Touch) (revealed bool) {
	key := stock.KeyOf(touch.Name)
	state := t.objects.Find(key)
	known := state != nil
	if known && touch.Effect == kube.None {
		return false
	}
	now := t.tickOf(touch.At)
	if !known {
		// After the collection's delete, the kubelets delete what went with it.
		revealed = !touch.Creates && stock.unnamed > 0 && (stock.cleared == 0 || touch.Effect != kube.Remove)
		state = t.meet(stock, key, touch, revealed)
		state.stock, state.first, state.older = stock.ID, now, !touch.Creates
	}
	state.settle(stock)
	switch {
	case touch.Creates:
		if !known || state.gone != 0 { // Otherwise it takes the place of one that went unseen.
			stock.net++
		}
		state.born, state.gone, state.by, state.clears = now, 0, touch.By, stock.clears
	case touch.Effect == kube.Remove && state.gone == 0:
		stock.net--
		state.gone = now
		if touch.Completes && stock.names != nil {
			stock.names.answer(now)
		}
	}
	if touch.Effect != kube.None {
		state.writes++
	}
	return revealed
}

// meet returns the state of a name that is new to the slot.
func (t *Tally) meet(stock *Stock, key uint64, touch *Touch, revealed bool) (state *object) {
	tracked := t.objects.Len() < maxObjects
	if tracked {
		state, _ = t.objects.Put(key)
		t.addToFamily(stock, kube.Family(stock.Resource.Name, touch.Name))
	} else {
		state = &object{}
		stock.untracked = stock.untracked || touch.Creates || touch.Effect == kube.Remove
		if touch.Completes && (stock.names == nil || len(stock.names.sweeps) == 0) {
			touch.Effect = kube.Change // The delete that it ends was counted.
		}
	}
	switch {
	case revealed:
		stock.unnamed--
		state.clears = stock.clears
	case !touch.Creates && tracked && stock.cleared == 0:
		stock.Found++
	}
	return state
}

// settle notes that the object went with its collection, if it did.
func (o *object) settle(stock *Stock) {
	if o.gone == 0 && o.clears != stock.clears {
		o.gone = stock.names.cleared
	}
}

func (n *Names) answer(at tick) {
	if last := len(n.sweeps) - 1; last >= 0 && at-n.sweeps[last].at <= answerWithin {
		n.sweeps[last].answered = true
	}
}

// Wipe notes the delete of a namespace or of a custom resource's definition, whichever is not empty.
// Their objects go with them, and the log need not show it.
func (t *Tally) Wipe(namespace, resource string, at model.Micros) {
	if len(t.wipes) < maxWipes && namespace+resource != "" {
		t.wipes = append(t.wipes, wipe{t.texts.At(t.texts.Of(namespace)), t.texts.At(t.texts.Of(resource)), t.tickOf(at)})
	}
}

// Heard notes that the log holds a request at an instant in the slot.
func (t *Tally) Heard(at model.Micros) {
	t.minutes |= 1 << (uint64(at-t.slot.From) / uint64(model.Minute) % 64)
}
