//go:build !amd64

package lookup

import "unsafe"

func prefetch(unsafe.Pointer, uintptr) {}
