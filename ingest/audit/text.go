package audit

import (
	"bytes"
	"unicode/utf8"

	"github.com/kubetoll/kubetoll/ingest/internal/jsonscan"
)

// Clients choose most of an event's text, so every field is cut to a length that honest values stay under.
const (
	// maxWordBytes is for verbs, resources, namespaces, nodes, groups and paths.
	maxWordBytes      = 256
	maxNameBytes      = 512
	maxUserAgentBytes = 512
	maxUserBytes      = 1024
	maxSelectorBytes  = 1024
	maxGroups         = 256
)

// clip drops the end of escaped text that cannot be within limit bytes once decoded.
func clip(escaped []byte, limit int) []byte {
	const longestEscape = len(`\u0000`)
	return escaped[:min(len(escaped), (limit+utf8.UTFMax)*longestEscape)]
}

// ownText is text for what belongs to one request, and is not kept in a cache.
func (d *Decoder) ownText(escaped []byte, limit int) string {
	switch {
	case len(escaped) == 0:
		return ""
	case len(escaped) <= limit && isPlain(escaped):
		return d.arena.copy(escaped)
	}
	return clean(jsonscan.Unescape(&d.unescaped, clip(escaped, limit)), limit)
}

// isPlain reports whether text needs neither unescaping nor cleaning.
func isPlain(text []byte) bool {
	for _, b := range text {
		if b-' ' >= utf8.RuneSelf-' ' || b == '\\' {
			return false
		}
	}
	return true
}

// text decodes a JSON string's text into a clean string of at most limit bytes.
func (d *Decoder) text(escaped []byte, limit int) string {
	if len(escaped) == 0 {
		return ""
	}
	return d.strings.get(jsonscan.Unescape(&d.unescaped, clip(escaped, limit)), limit)
}

// clean cuts text between characters, and puts U+FFFD for invalid UTF-8 and for the two bytes that
// later stages use as separators: NUL and line feed.
func clean(text []byte, limit int) string {
	if len(text) <= limit && utf8.Valid(text) && bytes.IndexByte(text, 0) < 0 && bytes.IndexByte(text, '\n') < 0 {
		return string(text)
	}
	out := make([]byte, 0, min(len(text), limit))
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r == 0 || r == '\n' {
			r = utf8.RuneError
		}
		if len(out)+utf8.RuneLen(r) > limit {
			break
		}
		out, text = utf8.AppendRune(out, r), text[size:]
	}
	return string(out)
}
