//go:build !amd64

package jsonscan

func classify(block *[blockBytes]byte) (quotes, backslashes, opens, closes uint64) {
	return classifyPortable(block)
}
