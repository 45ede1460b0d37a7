package audit

import (
	"encoding/binary"
	"hash/maphash"
	"strings"
)

const (
	// Enough for some 40,000 service accounts.
	callerCacheBytes = 24 << 20
	callCacheBytes   = 2 << 20
	// entryBytes is what an entry costs beyond its text.
	entryBytes = 300

	arenaBytes = 8 << 10

	stringCacheSlots     = 1 << 14
	maxCachedStringBytes = 256
)

// cost is what a cached value weighs, given the text that it was decoded from.
func cost(key []byte) int { return len(key) + entryBytes }

// appendPart adds one field to a cache key. Its length keeps it apart from its neighbours.
func appendPart(key, part []byte) []byte {
	return append(binary.AppendUvarint(key, uint64(len(part))), part...)
}

// stringCache holds clean strings, one per hash slot. They are the parts of callers and calls.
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

// arena makes many short strings of one allocation. Object names come and go too fast to be worth sharing,
// and later stages read them fastest where they lie in order.
type arena struct{ chunk strings.Builder }

func (a *arena) copy(text []byte) string {
	if a.chunk.Cap()-a.chunk.Len() < len(text) {
		a.chunk.Reset()
		a.chunk.Grow(max(arenaBytes, len(text)))
	}
	a.chunk.Write(text)
	return a.chunk.String()[a.chunk.Len()-len(text):]
}
