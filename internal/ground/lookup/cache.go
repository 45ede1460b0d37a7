package lookup

import (
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"unsafe"
)

// Print stands for a text or a pointer in a Cache. Texts have 128 bits under random seeds, which nobody outside the
// process can learn, so two with one Print are as likely as a guessed key.
type Print struct{ key, check uint64 }

// Printer makes the Prints of texts. Those of two Printers cannot be compared.
type Printer struct{ first, second maphash.Seed }

// NewPrinter returns a Printer with seeds of its own.
func NewPrinter() Printer { return Printer{maphash.MakeSeed(), maphash.MakeSeed()} }

// Of returns the Print of a text.
func (p Printer) Of(text []byte) Print {
	return Print{maphash.Bytes(p.first, text), maphash.Bytes(p.second, text)}
}

// And returns the Print of two texts in order.
func (p Print) And(next Print) Print {
	return Print{bits.RotateLeft64(p.key, 1) + next.key, bits.RotateLeft64(p.check, 1) + next.check}
}

// Address returns the Print of a pointer. The cached value must hold the pointer, or another may take its place.
func Address[T any](pointer *T) Print { return Print{key: Number(pointer)} }

// Number returns a pointer as the key for a Table. It must point into the heap, where Go moves nothing.
func Number[T any](pointer *T) uint64 { return uint64(uintptr(unsafe.Pointer(pointer))) }

// Cache remembers values up to a limit on their cost. When full it forgets some at random, which
// degrades gently when callers take turns, where forgetting the oldest would miss every time.
type Cache[V any] struct {
	// Limit is in the unit of the costs that Put is given.
	Limit   int
	entries Table[cached[V]]
	cost    int
}

type cached[V any] struct {
	check uint64
	cost  int
	value V
}

// Prefetch starts to fetch what Get will read.
func (c *Cache[V]) Prefetch(key Print) { c.entries.Prefetch(key.key) }

// Get returns the value that was put under a key, unless it has been forgotten.
func (c *Cache[V]) Get(key Print) (value V, known bool) {
	if entry := c.entries.Find(key.key); entry != nil && entry.check == key.check {
		return entry.value, true
	}
	return value, false
}

// Put remembers a value.
func (c *Cache[V]) Put(key Print, value V, cost int) {
	for c.cost > 0 && c.cost+cost > c.Limit {
		c.forgetSome()
	}
	entry, _ := c.entries.Put(key.key)
	c.cost += cost - entry.cost
	*entry = cached[V]{key.check, cost, value}
}

// forgetSome drops a quarter, so that its work is small beside that of making the values again.
func (c *Cache[V]) forgetSome() {
	old := c.entries
	c.entries, c.cost = Table[cached[V]]{}, 0
	for key, entry := range old.All() {
		if rand.N(4) > 0 {
			kept, _ := c.entries.Put(key)
			*kept, c.cost = *entry, c.cost+entry.cost
		}
	}
}
