package jsonscan

import (
	"bytes"
	"encoding/hex"
	"unicode/utf16"
	"unicode/utf8"
)

// Unescape decodes a string's text. It returns text itself if that has no escape, and else uses scratch.
func Unescape(scratch *[]byte, text []byte) []byte {
	if bytes.IndexByte(text, '\\') < 0 {
		return text
	}
	*scratch = AppendUnescaped((*scratch)[:0], text)
	return *scratch
}

// AppendUnescaped decodes a string's text onto out. A broken escape becomes U+FFFD.
func AppendUnescaped(out, text []byte) []byte {
	for {
		plain := bytes.IndexByte(text, '\\')
		if plain < 0 {
			return append(out, text...)
		}
		out, text = append(out, text[:plain]...), text[plain:]
		if len(text) > 1 && text[1] == '"' {
			out, text = append(out, '"'), text[2:]
			continue
		}
		r, size := decodeEscape(text)
		out, text = utf8.AppendRune(out, r), text[size:]
	}
}

func decodeEscape(text []byte) (r rune, size int) {
	if len(text) < 2 {
		return utf8.RuneError, 1
	}
	if i := bytes.IndexByte([]byte(`\/nrtbf`), text[1]); i >= 0 {
		return rune("\\/\n\r\t\b\f"[i]), 2
	}
	r, ok := codeUnit(text)
	if !ok {
		return utf8.RuneError, 2
	}
	if utf16.IsSurrogate(r) {
		low, _ := codeUnit(text[6:])
		if r = utf16.DecodeRune(r, low); r != utf8.RuneError {
			return r, 12
		}
	}
	return r, 6
}

func codeUnit(text []byte) (unit rune, ok bool) {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	var pair [2]byte
	_, err := hex.Decode(pair[:], text[2:6])
	return rune(pair[0])<<8 | rune(pair[1]), err == nil
}

// AppendQuoted appends text as a JSON string. Unlike encoding/json it leaves invalid UTF-8 alone.
func AppendQuoted(out, text []byte) []byte {
	const digits = "0123456789abcdef"
	out = append(out, '"')
	for _, b := range text {
		switch {
		case b == '"' || b == '\\':
			out = append(out, '\\', b)
		case b < ' ':
			out = append(out, '\\', 'u', '0', '0', digits[b>>4], digits[b&15])
		default:
			out = append(out, b)
		}
	}
	return append(out, '"')
}
