package model

import (
	"cmp"
	"slices"
)

// ScanKey is one caller's lists of one collection with one selector.
type ScanKey struct {
	// User is the stable name. Namespace is empty for all. Selectors is the label selector and the field selector, joined by a comma.
	User, Resource, Namespace, Selectors string
}

// Scan is what attribution makes of such lists, in sums over all of their pages. It is stored as JSON.
type Scan struct {
	ScanKey
	Requests, Bytes, CPUMicros int64
	// Scanned counts the objects that the apiserver looked at, and Returned those that it sent.
	Scanned, Returned int64
}

// SumScans gives one scan for each key, in their order. It reuses its argument.
func SumScans(scans []Scan) []Scan {
	slices.SortFunc(scans, func(a, b Scan) int {
		return cmp.Or(cmp.Compare(a.User, b.User), cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Selectors, b.Selectors))
	})
	sums := scans[:0]
	for _, scan := range scans {
		if len(sums) == 0 || sums[len(sums)-1].ScanKey != scan.ScanKey {
			sums = append(sums, scan)
			continue
		}
		sum := &sums[len(sums)-1]
		sum.Requests, sum.Bytes, sum.CPUMicros = sum.Requests+scan.Requests, sum.Bytes+scan.Bytes, sum.CPUMicros+scan.CPUMicros
		sum.Scanned, sum.Returned = sum.Scanned+scan.Scanned, sum.Returned+scan.Returned
	}
	return sums
}
