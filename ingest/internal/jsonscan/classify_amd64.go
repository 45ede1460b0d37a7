package jsonscan

// classify is classifyPortable in SSE2, which every amd64 processor has.
//
//go:noescape
func classify(block *[blockBytes]byte) (quotes, backslashes, opens, closes uint64)
