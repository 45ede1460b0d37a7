package jsonscan

import (
	"encoding/binary"
	"math/bits"
)

const blockBytes = 64

// closingBracket finds the bracket that closes the container which is open at start, or returns -1.
//
// It works on 64 bytes at a time, each a bit of a word, as simdjson does.
func closingBracket(data []byte, start int) (end int, tooDeep bool) {
	depth := 1
	// What one block hands to the next: a string that is open, and a backslash in its last byte.
	var inString, escapeCarry uint64
	for at := start; at < len(data); at += blockBytes {
		var quotes, backslashes, opens, closes uint64
		if len(data)-at >= blockBytes {
			quotes, backslashes, opens, closes = classify((*[blockBytes]byte)(data[at:]))
		} else {
			var padded [blockBytes]byte
			copy(padded[:], data[at:])
			quotes, backslashes, opens, closes = classify(&padded)
		}
		if backslashes|escapeCarry != 0 {
			var escaped uint64
			escaped, escapeCarry = escapedBytes(backslashes, escapeCarry)
			quotes &^= escaped
		}
		quoted := prefixParity(quotes) ^ inString
		inString = uint64(int64(quoted) >> 63)
		opens, closes = opens&^quoted, closes&^quoted

		// The container ends at the first closing bracket that the opening ones before it cannot match.
		for ; bits.OnesCount64(closes) >= depth; closes &= closes - 1 {
			before := opens & (closes&-closes - 1)
			opens &^= before
			if depth += bits.OnesCount64(before) - 1; depth == 0 {
				return at + bits.TrailingZeros64(closes), false
			}
		}
		if depth += bits.OnesCount64(opens) - bits.OnesCount64(closes); depth > MaxDepth {
			return -1, true
		}
	}
	return -1, false
}

// escapedBytes marks each byte that follows an odd number of backslashes.
func escapedBytes(backslashes, carryIn uint64) (escaped, carryOut uint64) {
	const evenBits = 0x5555555555555555
	backslashes &^= carryIn
	follows := backslashes<<1 | carryIn
	// Adding a run's first bit to the run clears it, which singles out the runs that start at an odd bit.
	evenRuns, carryOut := bits.Add64(backslashes&^evenBits&^follows, backslashes, 0)
	return (evenBits ^ evenRuns<<1) & follows, carryOut
}

// prefixParity sets each bit to the parity of the bits up to it.
func prefixParity(word uint64) uint64 {
	word ^= word << 1
	word ^= word << 2
	word ^= word << 4
	word ^= word << 8
	word ^= word << 16
	return word ^ word<<32
}

// classifyPortable marks a block's quotes, backslashes, and opening and closing brackets of either kind.
func classifyPortable(block *[blockBytes]byte) (quotes, backslashes, opens, closes uint64) {
	const ones, lows = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	equal := func(word uint64, b uint64) uint64 {
		word ^= ones * b
		highs := ^(word&lows + lows | word | lows)
		return highs * 0x0002040810204081 >> 56 // This gathers the eight high bits.
	}
	for at := 0; at < blockBytes; at += 8 {
		word := binary.LittleEndian.Uint64(block[at:])
		quotes |= equal(word, '"') << at
		backslashes |= equal(word, '\\') << at
		// Square and curly brackets differ in one bit.
		opens |= equal(word|ones*0x20, '{') << at
		closes |= equal(word|ones*0x20, '}') << at
	}
	return quotes, backslashes, opens, closes
}

// CompactLen is the length of a value without the white space between its tokens.
func CompactLen(value []byte) int {
	length := len(value)
	for at := 0; at < len(value); at++ {
		if value[at] == '"' {
			if at = closingQuote(value, at+1); at < 0 {
				break
			}
		} else if IsSpace(value[at]) {
			length--
		}
	}
	return length
}
