package lookup

import "iter"

const pileChunk = 512

// Pile is a list whose items never move. A slice needs its memory twice while it grows, and leaves
// several times as much garbage. The zero Pile is empty.
type Pile[T any] struct {
	// A pointer to an array would be checked by reading it, which is one more wait for memory.
	chunks [][]T
	length uint32
}

// Len is the number of items.
func (p *Pile[T]) Len() int { return int(p.length) }

// At returns an item.
func (p *Pile[T]) At(index uint32) *T { return &p.chunks[index/pileChunk][index%pileChunk] }

// Add appends an item, and returns its index.
func (p *Pile[T]) Add(item T) uint32 {
	if int(p.length) == len(p.chunks)*pileChunk {
		p.chunks = append(p.chunks, make([]T, pileChunk))
	}
	*p.At(p.length) = item
	p.length++
	return p.length - 1
}

// Clear removes all items, and keeps the memory.
func (p *Pile[T]) Clear() { p.length = 0 }

// All gives the items in the order in which they were added.
func (p *Pile[T]) All() iter.Seq2[uint32, *T] {
	return func(yield func(uint32, *T) bool) {
		for i := uint32(0); i < p.length && yield(i, p.At(i)); i++ {
		}
	}
}
