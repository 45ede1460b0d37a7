package lookup

import "unsafe"

//go:noescape
func prefetch(start unsafe.Pointer, size uintptr)
