package jsonscan

// closingBracket finds the bracket that closes the container which is open at start, or returns -1.
func closingBracket(data []byte, start int) (end int, tooDeep bool) {
	depth := 1
	for at := start; at < len(data); at++ {
		switch data[at] {
		case '"':
			if at = closingQuote(data, at+1); at < 0 {
				return -1, false
			}
		case '{', '[':
			if depth++; depth > MaxDepth {
				return -1, true
			}
		case '}', ']':
			if depth--; depth == 0 {
				return at, false
			}
		}
	}
	return -1, false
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
