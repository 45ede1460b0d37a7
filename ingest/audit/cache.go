package audit

import (
	"encoding/binary"
	"hash/maphash"
)

const (
	// Enough for some 40,000 service accounts.
	callerCacheBytes = 24 << 20
	callCacheBytes   = 2 << 20
	// entryBytes is what an entry costs beyond its text, which it holds as both key and value.
	entryBytes = 200

	stringCacheSlots     = 1 << 14
	maxCachedStringBytes = 256
)

// cache maps raw text to what it decodes to. When full it forgets entries at random, which
// degrades gently when callers take turns, where forgetting the oldest would miss every time.
type cache[V any] struct {
	entries      map[string]V
	bytes, limit int
}

func newCache[V any](limit int) cache[V] {
	return cache[V]{entries: map[string]V{}, limit: limit}
}

func (c *cache[V]) put(key []byte, value V) {
	cost := func(keyBytes int) int { return 2*keyBytes + entryBytes }
	if cost(len(key)) > c.limit/64 {
		return
	}
	if c.bytes += cost(len(key)); c.bytes > c.limit {
		for old := range c.entries {
			delete(c.entries, old)
			if c.bytes -= cost(len(old)); c.bytes < c.limit-c.limit/16 {
				break
			}
		}
	}
	c.entries[string(key)] = value
}

// appendPart adds one field to a cache key. Its length keeps it apart from its neighbours.
func appendPart(key, part []byte) []byte {
	return append(binary.AppendUvarint(key, uint64(len(part))), part...)
}

// stringCache holds clean strings, one per hash slot. Object names come and go too fast for a map.
type stringCache struct {
	seed  maphash.Seed
	slots *[stringCacheSlots]string
}

func newStringCache() stringCache {
	return stringCache{seed: maphash.MakeSeed(), slots: new([stringCacheSlots]string)}
}

// get returns text as a clean string of at most limit bytes.
func (c *stringCache) get(text []byte, limit int) string {
	if len(text) > min(limit, maxCachedStringBytes) {
		return clean(text, limit)
	}
	slot := &c.slots[maphash.Bytes(c.seed, text)%stringCacheSlots]
	if *slot != string(text) {
		*slot = clean(text, limit)
	}
	return *slot
}
