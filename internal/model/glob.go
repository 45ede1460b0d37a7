package model

import (
	"strings"
	"unicode/utf8"
)

// MatchGlob knows * and ?. Unlike path.Match's, its * crosses a slash, as in an ARN or an OIDC name.
func MatchGlob(glob, name string) bool {
	g, n, star, resume := 0, 0, -1, 0
	for n < len(name) {
		switch {
		case g < len(glob) && glob[g] == '*':
			star, resume = g, n
			g++
		case g < len(glob) && glob[g] == '?':
			_, size := utf8.DecodeRuneInString(name[n:])
			g, n = g+1, n+size
		case g < len(glob) && glob[g] == name[n]:
			g, n = g+1, n+1
		case star >= 0:
			_, size := utf8.DecodeRuneInString(name[resume:])
			resume += size
			g, n = star+1, resume
		default:
			return false
		}
	}
	return strings.Trim(glob[g:], "*") == ""
}

// starred returns what each of the first nine stars stands for in a name that the glob matches. Each takes as little as it can.
func starred(glob, name string) (texts []string) {
	for len(texts) < 9 {
		before, rest, found := strings.Cut(glob, "*")
		if !found {
			break
		}
		for range before {
			_, size := utf8.DecodeRuneInString(name)
			name = name[size:]
		}
		end := 0
		for end < len(name) && !MatchGlob(rest, name[end:]) {
			_, size := utf8.DecodeRuneInString(name[end:])
			end += size
		}
		texts, glob, name = append(texts, name[:end]), rest, name[end:]
	}
	return texts
}
