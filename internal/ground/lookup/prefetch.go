package lookup

import "unsafe"

// Prefetch starts to fetch a value into the processor's cache, and does not wait for it.
func Prefetch[T any](value *T) { prefetch(unsafe.Pointer(value), unsafe.Sizeof(*value)) }

// PrefetchText is Prefetch for the start of a string.
func PrefetchText(text string) {
	if text != "" {
		prefetch(unsafe.Pointer(unsafe.StringData(text)), 1)
	}
}
