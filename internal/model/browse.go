package model

// Holdings says which clusters and months have requests.
type Holdings struct {
	// Clusters and Months are in order.
	Clusters []string
	Months   []Month
	// Hours reaches from the first hour with a request to the end of the last.
	Hours Interval
}

// RequestQuery asks for the requests behind a report's row.
type RequestQuery struct {
	Period Interval
	// Filter is as in a ReportQuery. It must name one namespace, component, verb and resource.
	Filter Filter
	Limit  int
}

// RequestPage is the newest requests of a period, newest first.
type RequestPage struct {
	Requests []ClusterRequest
	// Older, unless zero, is the end of the period that holds the next page.
	Older Micros
}

// ClusterRequest is a request with its cluster.
type ClusterRequest struct {
	Cluster string
	Request
}

// ClusterStatus says how one cluster's requests are arriving.
type ClusterStatus struct {
	// Extent is zero if the cluster holds no requests.
	Extent
	// StaleHours is how many hours await recomputation.
	StaleHours int
	// Arrivals counts the requests of each minute in the hour up to the newest. It leaves out empty minutes.
	Arrivals []Moment
}
