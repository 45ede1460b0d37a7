package model

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

const (
	// The apiserver cuts the audit ID on a trace span to this length.
	tracedIDBytes = 64
	maxIDBytes    = 128
	uuidTextBytes = 36
)

// AuditID is a request's audit ID. Clients may choose it, so it is no key by itself.
type AuditID struct {
	// UUID is the ID itself when that is a lower-case UUID, else a hash of the part that a span keeps.
	UUID [16]byte
	// Text is empty for a UUID.
	Text string
}

// ParseAuditID reads an ID as the apiserver logs it. It does not keep raw.
func ParseAuditID(raw []byte) AuditID {
	if uuid, ok := parseUUID(raw); ok {
		return AuditID{UUID: uuid}
	}
	traced := sha256.Sum256(raw[:min(len(raw), tracedIDBytes)])
	id := AuditID{UUID: [16]byte(traced[:16])}
	if len(raw) <= maxIDBytes {
		id.Text = string(raw)
		return id
	}
	// The digest keeps long IDs with a common start apart.
	whole := sha256.Sum256(raw)
	id.Text = strings.ToValidUTF8(string(raw[:tracedIDBytes]), "") + "~" + hex.EncodeToString(whole[:16])
	return id
}

func (id AuditID) String() string {
	if id.Text != "" {
		return id.Text
	}
	h := hex.EncodeToString(id.UUID[:])
	return h[:8] + "-" + h[8:12] + "-" + h[12:16] + "-" + h[16:20] + "-" + h[20:]
}

func parseUUID(raw []byte) (uuid [16]byte, ok bool) {
	if len(raw) != uuidTextBytes || raw[8] != '-' || raw[13] != '-' || raw[18] != '-' || raw[23] != '-' {
		return uuid, false
	}
	// Random digits defeat branch prediction, so a table stands in for comparisons.
	const digits = "................................................" +
		"\x00\x01\x02\x03\x04\x05\x06\x07\x08\x09......................................." +
		"\x0a\x0b\x0c\x0d\x0e\x0f........................."
	var high, invalid byte
	for i, at := range [16]uint8{0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34} {
		a, b := raw[at], raw[at+1]
		high |= a | b
		a, b = digits[a&0x7f], digits[b&0x7f]
		invalid |= a | b
		uuid[i] = a<<4 | b
	}
	return uuid, high < 0x80 && invalid < 16
}
