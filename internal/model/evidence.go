package model

import "cmp"

// Span is the size of one response, as the apiserver's tracing measured it.
type Span struct {
	// ID equals the request's AuditID.UUID.
	ID         [16]byte
	Start, End Micros
	// WireBytes is the body after gzip.
	WireBytes int64
}

// Scrape is one reading of one process's /metrics. Counters are cumulative since ProcessStart.
type Scrape struct {
	Component Component
	Instance  string
	// ProcessStart is never zero: where a scrape lacks it, it is inferred from counter resets.
	At, ProcessStart Micros
	// Replicas is how many instances of the component were known at the time, or zero if unknown.
	Replicas int
	// Version is the apiserver's, such as "1.34".
	Version   string
	Cells     []CellTotals
	Resources []ResourceTotals
	// Readings and Histograms serve health, sizing and coverage. Both are sorted by signal.
	Readings   []Reading
	Histograms []Histogram
}

// Component is a part of the control plane.
type Component string

// The components that can be scraped.
const (
	APIServer         Component = "apiserver"
	Etcd              Component = "etcd"
	Scheduler         Component = "scheduler"
	ControllerManager Component = "controller-manager"
)

// Cell is the labels by which the apiserver's request metrics are kept, less the version.
type Cell struct {
	// Verb is the metric's: GET, LIST, WATCH, POST, PUT, PATCH, APPLY, DELETE or CONNECT.
	Verb                         string
	Group, Resource, Subresource string
	// Scope is "resource", "namespace", "cluster" or empty.
	Scope string
}

// CellTotals are one cell's counters.
type CellTotals struct {
	Cell
	// Requests is apiserver_request_total.
	Requests int64
	// Responses and Bytes are the count and sum of apiserver_response_sizes.
	Responses, Bytes int64
	// AtMost[i] counts the responses of at most 1000 × 10^i bytes. It is all zero if the scrape has no buckets.
	AtMost [7]int64
}

// ResourceTotals are one resource's storage gauges and watch counters. Unknown is -1.
type ResourceTotals struct {
	Group, Resource      string
	Objects, StoredBytes int64
	// WatchEvents is apiserver_watch_events_total, which counts each delivery.
	WatchEvents int64
	// SizedEvents and SizedEventBytes are the count and sum of apiserver_watch_events_sizes.
	SizedEvents, SizedEventBytes int64
	// Cache and Storage count the lists that were answered from the watch cache and from etcd. Unknown is zero.
	Cache, Storage ListTotals
}

// ListTotals count lists, the objects that they looked at, and those that they returned.
type ListTotals struct{ Lists, Scanned, Returned int64 }

// Inventory is what a cluster held at one time, as its API told it.
type Inventory struct {
	At Micros
	// Namespaces lists those that were read.
	Namespaces []NamespaceLabels
	// Counts is complete for each resource of which it has a count that is not partial.
	Counts []ObjectCount
}

// NamespaceLabels are a namespace's labels.
type NamespaceLabels struct {
	Name   string
	Labels map[string]string
}

// ObjectCount is how many objects of a resource a namespace holds. Namespace is empty for cluster-scoped ones.
type ObjectCount struct {
	Group, Resource, Namespace string
	Objects                    int64
	// MeanBytes is their mean size in JSON, or zero if it is not known.
	MeanBytes int64
	// Partial is set if there may be more, here or in other namespaces.
	Partial bool
}

// CompareObjectCounts orders them by resource and namespace.
func CompareObjectCounts(a, b ObjectCount) int {
	return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Namespace, b.Namespace))
}

// NamespaceChange is the labels that a namespace was first seen with at a time.
type NamespaceChange struct {
	Cluster, Namespace string
	At                 Micros
	Labels             map[string]string
}
