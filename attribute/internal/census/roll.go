package census

import (
	"math"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	// Beyond this many, further objects are only counted.
	maxMembers = 600_000
	// Evidence on a size replaces what is held only if it is at least this share as certain.
	nearlyAsSure = 0.7
)

// instant is in seconds since the epoch. Zero is unknown.
type instant uint32

func instantOf(at model.Micros) instant { return instant(at / model.Second) }

const (
	minute instant = 60
	hour           = 60 * minute
	day            = 24 * hour
)

// period is the slot that is being followed.
type period struct{ from, to instant }

func periodOf(slot model.Interval) period {
	return period{instantOf(slot.From), max(instantOf(slot.To), instantOf(slot.From)+1)}
}

func (p period) at(t tick) instant { return min(p.from+instant(max(t, 1))-1, p.to) }

// after is the share of the period that follows an instant.
func (p period) after(at instant) float64 {
	return float64(p.to-min(max(at, p.from), p.to)) / float64(p.to-p.from)
}

// fate is what is known of whether an object exists. The values are stored.
type fate uint8

const (
	alive fate = iota
	// doubted may have gone unseen. It counts until it has outlived its kind.
	doubted
	// presumed is taken for gone, until a request names it.
	presumed
	// deleted is remembered so that no second delete counts.
	deleted
	// lingering was named in a later slot than that of its delete, as when a finalizer holds it.
	lingering
)

// member is an object that is known singly.
type member struct {
	// key is zero until a request shows the name.
	key uint32
	// born is unknown for an object from before the log. left is when it went, may have gone, or last lingered.
	born, left instant
	// bytes is its size in JSON, or zero if the roll's base stands for it. certainty is in fiftieths.
	bytes     uint32
	by        Maker
	certainty uint8
	fate      fate
}

func (m *member) counts() bool { return m.fate <= doubted }

// roll is the objects of a holding that are known singly. The holding may count more.
type roll struct {
	members []member
	// byKey is made when first needed, since a slot names objects in few of the rolls that it reads.
	byKey map[uint32]int32
	// unnamed holds the places of the members that await their name, oldest first.
	unnamed []int32
	cohorts []cohort
	// base is the size of the objects that have none of their own.
	base Size
	// now sums the members that count, and during is its mean over the slot.
	now, during sums
	doubts      int
}

type sums struct{ objects, sized, bytes, certainty float64 }

func (s *sums) add(m *member, weight float64) {
	s.objects += weight
	if m.bytes > 0 {
		s.sized, s.bytes = s.sized+weight, s.bytes+weight*float64(m.bytes)
		s.certainty += weight * float64(m.certainty)
	}
}

// find returns nil for a name that is not on the roll. The pointer holds until the next enrol.
func (r *roll) find(key uint32) *member {
	if r.byKey == nil {
		r.byKey = make(map[uint32]int32, len(r.members))
		for place, m := range r.members {
			r.index(m.key, int32(place))
		}
	}
	if i, known := r.byKey[key]; known {
		return &r.members[i]
	}
	return nil
}

// enrol adds a member without counting it.
func (r *roll) enrol(m member) *member {
	place := int32(len(r.members))
	r.members = append(r.members, m)
	if m.key == 0 {
		r.unnamed = append(r.unnamed, place)
	} else {
		r.index(m.key, place)
	}
	return &r.members[place]
}

func (r *roll) index(key uint32, place int32) {
	if r.byKey != nil && key != 0 {
		r.byKey[key] = place
	}
}

// name gives the newest unnamed member a key, and returns nil if there is none.
func (r *roll) name(key uint32) *member {
	for n := len(r.unnamed); n > 0; n-- {
		place := r.unnamed[n-1]
		if r.unnamed = r.unnamed[:n-1]; r.members[place].counts() {
			r.members[place].key = key
			r.index(key, place)
			return &r.members[place]
		}
	}
	return nil
}

// count lets a member count for the given last share of the slot.
func (r *roll) count(m *member, share float64) {
	m.fate, m.left = alive, 0
	r.now.add(m, 1)
	r.during.add(m, share)
}

// strike stops counting a member, for the given last share of the slot.
func (r *roll) strike(m *member, to fate, at instant, share float64) {
	r.trust(m)
	m.fate, m.left = to, at
	r.now.add(m, -1)
	r.during.add(m, -share)
}

// doubt keeps the first doubt's time. Nothing can be judged of an object whose age is unknown.
func (r *roll) doubt(m *member, at instant) {
	if m.fate == alive && m.born != 0 {
		m.fate, m.left = doubted, at
		r.doubts++
	}
}

func (r *roll) trust(m *member) {
	if m.fate == doubted {
		m.fate, m.left = alive, 0
		r.doubts--
	}
}

func (r *roll) trustAll() {
	for i := 0; r.doubts > 0; i++ {
		r.trust(&r.members[i])
	}
}

// keep drops the other members, and sums up anew.
func (r *roll) keep(wanted func(*member) bool) {
	members := r.members
	*r = roll{cohorts: r.cohorts, base: r.base}
	for i := range members {
		if m := &members[i]; wanted(m) {
			r.restore(*m)
		}
	}
}

func (r *roll) restore(m member) {
	r.enrol(m)
	if m.counts() {
		r.now.add(&m, 1)
		r.during = r.now
	}
	r.doubts += int(bit(m.fate == doubted))
}

// accepts reports whether evidence on a member's size is worth taking.
func (r *roll) accepts(m *member, size Size) bool {
	return size.Bytes >= 1 && size.Certainty > 0 && size.Certainty >= nearlyAsSure*max(float64(m.certainty)/50, r.base.Certainty)
}

func (m *member) setSize(size Size) {
	m.bytes, m.certainty = uint32(rounded(min(size.Bytes, 1<<30), figureDigits, math.Round)), uint8(max(1, math.Round(50*min(size.Certainty, 1))))
}

// meanSize is that of the summed members and of some more objects. It reports false if nothing shows it.
func (r *roll) meanSize(s sums, more float64) (Size, bool) {
	const few = 1e-6
	rest := max(0, s.objects-s.sized) + max(0, more)
	switch {
	case s.sized < few:
		return r.base, r.base.Bytes > 0
	case r.base.Bytes > 0:
		return Size{(s.bytes + rest*r.base.Bytes) / (s.sized + rest), (s.certainty/50 + rest*r.base.Certainty) / (s.sized + rest)}, true
	}
	return Size{s.bytes / s.sized, s.certainty / 50 / (s.sized + rest)}, true
}
