package model

import "fmt"

const maxClusterNameBytes = 128

// CheckClusterName refuses a name that could not stand in a URL path and a file name.
func CheckClusterName(name string) error {
	valid := name != "" && len(name) <= maxClusterNameBytes
	for i, c := range name {
		alphanumeric := c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9'
		valid = valid && (alphanumeric || i > 0 && (c == '-' || c == '_' || c == '.'))
	}
	if !valid {
		return fmt.Errorf("cluster name %.140q: use 1 to %d letters, digits, '-', '_' or '.', and start with a letter or digit",
			name, maxClusterNameBytes)
	}
	return nil
}
