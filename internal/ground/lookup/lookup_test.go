package lookup

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"
)

func TestATableHoldsWhatAMapDoes(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 1))
		var table Table[int]
		want := map[uint64]int{}
		// Keys that differ in a few low or high bits, with zero among them.
		key := func() uint64 { return random.Uint64N(1<<(seed%18)) << (seed * 7 % 47) }
		for step := range 50_000 {
			if step == 20_000 && seed%2 == 0 {
				table.Clear()
				clear(want)
			}
			k := key()
			table.Prefetch(k)
			expected, exists := want[k]
			if (table.Find(k) != nil) != exists || table.Get(k) != expected {
				t.Fatalf("seed %d: key %d gives %d, want %d", seed, k, table.Get(k), expected)
			}
			if random.IntN(3) > 0 {
				value, known := table.Put(k)
				if known != exists {
					t.Fatalf("seed %d: key %d was known: %t", seed, k, known)
				}
				*value, want[k] = *value+step, expected+step
			}
		}
		got := map[uint64]int{}
		for k, value := range table.All() {
			got[k] = *value
		}
		if table.Len() != len(want) || !maps.Equal(got, want) {
			t.Errorf("seed %d: the table lists %d of %d keys", seed, len(got), len(want))
		}
	}
}

func TestACacheStaysWithinItsLimitAndNeverGivesAnothersValue(t *testing.T) {
	const limit, texts = 1000, 1100
	printer, cache := NewPrinter(), Cache[int]{Limit: 10 * limit}
	key := func(n int) Print { return printer.Of(fmt.Append(nil, n/40)).And(printer.Of(fmt.Append(nil, n%40))) }
	hits := 0
	for turn := range 10 * texts {
		value, known := cache.Get(key(turn % texts))
		switch {
		case !known:
			cache.Put(key(turn%texts), turn%texts, 10)
		case value != turn%texts:
			t.Fatalf("%d gives %d", turn%texts, value)
		default:
			hits++
		}
		if cache.entries.Len() > limit {
			t.Fatalf("it holds %d values", cache.entries.Len())
		}
	}
	if hits < 5*texts {
		t.Errorf("only %d hits when slightly too many take turns", hits)
	}
	first := key(1)
	cache.Put(first, 1, 10)
	if _, known := cache.Get(Print{first.key, first.check + 1}); known {
		t.Error("half a print was enough")
	}
}

func TestAPilesItemsStayInPlace(t *testing.T) {
	var pile Pile[int]
	first := pile.At(pile.Add(-1))
	for n := 1; n < 3*pileChunk; n++ {
		if index := pile.Add(n); int(index) != n {
			t.Fatalf("item %d got the index %d", n, index)
		}
	}
	*first = 0
	count := 0
	for index, item := range pile.All() {
		if count++; int(index) != *item {
			t.Fatalf("item %d is %d", index, *item)
		}
	}
	if pile.Clear(); count != 3*pileChunk || pile.Len() != 0 || pile.Add(7) != 0 {
		t.Errorf("%d items were listed, and %d are left", count, pile.Len())
	}
}
