package logfile

import (
	"bytes"
	"strings"
)

// Tables and warehouses respell and flatten fields, so here only a name's letters and digits count:
// objectRef.apiGroup is also objectref_apigroup, OBJECT_REF.API_GROUP, and api_group within object_ref.

func isWordByte(b byte) bool { return b|0x20-'a' <= 'z'-'a' || b-'0' <= 9 }

// matchPath compares a key with a dotted path as far as both go, and returns what is left of each.
// A key may end only where a part of the path does.
func matchPath(key []byte, path string) (keyRest []byte, pathRest string, ok bool) {
	for {
		for len(key) > 0 && !isWordByte(key[0]) {
			key = key[1:]
		}
		switch {
		case path == "":
			return key, "", true
		case path[0] == '.' && len(key) == 0:
			return nil, path[1:], true
		case path[0] == '.':
			path = path[1:]
		case len(key) > 0 && key[0]|0x20 == path[0]|0x20:
			key, path = key[1:], path[1:]
		default:
			return nil, "", false
		}
	}
}

// at returns the value at the first of the paths that has one, or nil.
func (r record) at(paths ...string) []byte {
	for _, path := range paths {
		for _, f := range r {
			keyRest, pathRest, ok := matchPath(f.key, path)
			if !ok || len(keyRest) > 0 || isBlank(f.value) {
				continue
			}
			if pathRest == "" {
				return f.value
			}
			if value := recordOf(f.value).at(pathRest); value != nil {
				return value
			}
		}
	}
	return nil
}

// under returns the members of the object at a path, whether the record nests it or has flattened it.
func (r record) under(path string) (members record) {
	for _, f := range r {
		switch keyRest, pathRest, ok := matchPath(f.key, path); {
		case !ok || isBlank(f.value):
		case len(keyRest) > 0:
			members = append(members, field{keyRest, f.value})
		case pathRest == "":
			members = append(members, recordOf(f.value)...)
		default:
			members = append(members, recordOf(f.value).under(pathRest)...)
		}
	}
	return members
}

// isBlank knows how Kibana and databases print a missing value.
func isBlank(value []byte) bool {
	switch string(value) {
	case "null", `""`, `"-"`, `"(empty)"`, `"null"`, `"NULL"`, `"\\N"`:
		return true
	}
	return false
}

// prefixOf finds what an export has put before the names of a record's fields, such as "kubernetes.audit.",
// by a field that has one of the given names. It never looks into a body, which is a client's to write.
func (r record) prefixOf(names ...string) (prefix []byte, ok bool) {
	for _, f := range r {
		for _, name := range names {
			if before, found := cutName(withoutType(f.key), name); found && (!ok || len(before) < len(prefix)) && !namesBody(before) {
				prefix, ok = before, true
			}
		}
	}
	return prefix, ok
}

func cutName(key []byte, name string) (before []byte, found bool) {
	for name != "" && len(key) > 0 {
		if last := key[len(key)-1]; last|0x20 == name[len(name)-1]|0x20 {
			name = name[:len(name)-1]
		} else if isWordByte(last) {
			return nil, false
		}
		key = key[:len(key)-1]
	}
	return key, name == ""
}

func namesBody(prefix []byte) bool {
	lower := strings.ToLower(string(prefix))
	return strings.Contains(lower, "request") || strings.Contains(lower, "response")
}

// withoutType drops the ending by which Log Analytics or Elasticsearch tells a field's type.
func withoutType(key []byte) []byte {
	if n := len(key); n > 2 && key[n-2] == '_' && strings.IndexByte("sdgtb", key[n-1]|0x20) >= 0 {
		return key[:n-2]
	}
	return bytes.TrimSuffix(key, []byte(".keyword"))
}

// within returns the fields whose names have a prefix, without it.
func (r record) within(prefix []byte) (fields record) {
	for _, f := range r {
		if key := withoutType(f.key); len(key) > len(prefix) && bytes.EqualFold(key[:len(prefix)], prefix) {
			fields = append(fields, field{key[len(prefix):], f.value})
		}
	}
	return fields
}
