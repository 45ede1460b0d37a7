// Package lookup holds the tables that every request passes through.
//
// On a large cluster they outgrow the processor's caches, and a lookup's time is that of its reads from
// memory. A Go map makes three in a row. These make one, which can be asked for ahead of time, so that
// the reads for many requests overlap.
package lookup

import (
	"iter"
	"math/bits"
	"math/rand/v2"
	"unsafe"
)

const firstSlots = 16

// Table maps numbers to values. The zero Table is empty. A pointer to a value is void after the next Put.
type Table[V any] struct {
	// A slot with the key zero is free, so that key has a place of its own.
	slots   []slot[V]
	zero    V
	hasZero bool
	used    int
	// scramble is random, since clients choose the names that keys are made from.
	scramble uint64
}

type slot[V any] struct {
	key   uint64
	value V
}

// Len is the number of keys.
func (t *Table[V]) Len() int { return t.used }

func (t *Table[V]) home(key uint64) int {
	high, low := bits.Mul64(key^t.scramble, 0x9e3779b97f4a7c15)
	place, _ := bits.Mul64((high^low)*t.scramble, uint64(len(t.slots)))
	return int(place)
}

// Prefetch starts to fetch what a lookup of the key will read.
func (t *Table[V]) Prefetch(key uint64) {
	if len(t.slots) > 0 {
		// A search often goes on to the next slots. Asking for memory past the last is harmless.
		prefetch(unsafe.Pointer(&t.slots[t.home(key)]), 3*unsafe.Sizeof(t.slots[0]))
	}
}

// probe returns the key's slot, or the free one where it belongs.
func (t *Table[V]) probe(key uint64) *slot[V] {
	for i := t.home(key); ; {
		if s := &t.slots[i]; s.key == key || s.key == 0 {
			return s
		}
		if i++; i == len(t.slots) {
			i = 0
		}
	}
}

// Find returns a key's value, or nil.
func (t *Table[V]) Find(key uint64) *V {
	switch {
	case key == 0 && t.hasZero:
		return &t.zero
	case key != 0 && len(t.slots) > 0:
		if s := t.probe(key); s.key != 0 {
			return &s.value
		}
	}
	return nil
}

// Get returns a key's value, or the zero value.
func (t *Table[V]) Get(key uint64) (value V) {
	if found := t.Find(key); found != nil {
		return *found
	}
	return value
}

// Put returns a key's value, and whether it was there. If not, it is added as the zero value.
func (t *Table[V]) Put(key uint64) (value *V, known bool) {
	if key == 0 {
		if known = t.hasZero; !known {
			t.hasZero, t.used = true, t.used+1
		}
		return &t.zero, known
	}
	if 10*t.used >= 7*len(t.slots) {
		t.grow()
	}
	s := t.probe(key)
	if known = s.key != 0; !known {
		s.key, t.used = key, t.used+1
	}
	return &s.value, known
}

// grow keeps the scramble, so that it reads and writes the slots in order.
func (t *Table[V]) grow() {
	old := t.slots
	if old == nil {
		t.scramble = rand.Uint64() | 1
	}
	size := 4 * len(old)
	if len(old) >= 1<<14 {
		size = len(old) + len(old)/2
	}
	t.slots = make([]slot[V], max(size, firstSlots))
	for i := range old {
		if old[i].key != 0 {
			*t.probe(old[i].key) = old[i]
		}
	}
}

// Clear removes all keys, and keeps the memory.
func (t *Table[V]) Clear() {
	clear(t.slots)
	*t = Table[V]{slots: t.slots, scramble: t.scramble}
}

// All gives the keys and values in an order that differs from one table to the next.
func (t *Table[V]) All() iter.Seq2[uint64, *V] {
	return func(yield func(uint64, *V) bool) {
		if t.hasZero && !yield(0, &t.zero) {
			return
		}
		for i := range t.slots {
			if s := &t.slots[i]; s.key != 0 && !yield(s.key, &s.value) {
				return
			}
		}
	}
}
