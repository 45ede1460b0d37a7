package model

// Logging is what an audit policy writes of one request: its stages, and its bodies.
type Logging struct {
	Received, Started, Complete bool
	RequestBody, ResponseBody   bool
	OmitsManagedFields          bool
}

// PolicyQuery asks what an audit policy would have made of a cluster's stored requests.
type PolicyQuery struct {
	Cluster string
	// Period is the newest day if it is zero.
	Period Interval
	// Logging is the policy. It is not called concurrently.
	Logging func(*Request) Logging
	// Progress counts hours. It may be nil.
	Progress func(done, total int)
}

// PolicyEffect is what a policy changes for some requests. Counts are of the window, and the rest is for a month at its rate.
type PolicyEffect struct {
	Requests int64
	// Unlogged is how many of them would leave no event.
	Unlogged int64
	// Bytes is their audit log, and SavedBytes the part of it that would go.
	Bytes, SavedBytes int64
	MonthlySavedBytes int64
	// Saving comes off the log fees. Moved is the cost of the unlogged load, for which its caller would no longer be charged.
	Saving, Moved Money
	// MovedShare is that as a part of the bill, from 0 to 1. It needs no bill.
	MovedShare float64
}

// CallerEffect is one caller's.
type CallerEffect struct {
	Caller string
	Teams  []string
	PolicyEffect
}

// PolicyTrial answers a PolicyQuery.
type PolicyTrial struct {
	Cluster string
	// Window is zero if there were no requests.
	Window Interval
	// Rows are the callers for whom something changes, by SavedBytes, most first.
	Rows     []CallerEffect
	Total    PolicyEffect
	Currency Currency
	// Priced is set if the cluster has a bill, and LogsPriced if that has a price for its audit log.
	Priced, LogsPriced bool
	// Unsized counts the requests that were stored without their length, and Richer those of which the policy logs
	// stages or bodies that the stored log lacks. Trimmed counts those whose bodies would lose their managed fields.
	Unsized, Richer, Trimmed int64
}
