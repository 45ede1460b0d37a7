package model

import (
	"net/http"
	"slices"
)

// The period of `top`. It reads each request, so a long one is a report's job.
const (
	DefaultTopPeriod = 5 * Minute
	LongestTopPeriod = 6 * Hour
)

// TopOrder is what callers are ranked by.
type TopOrder string

// The orders. Empty means ByCPU.
const (
	ByCPU       TopOrder = "cpu"
	ByRequests  TopOrder = "requests"
	ByBytes     TopOrder = "bytes"
	ByThrottled TopOrder = "throttled"
)

// TopOrders lists the orders.
func TopOrders() []TopOrder { return []TopOrder{ByCPU, ByRequests, ByBytes, ByThrottled} }

// Load is what some requests asked of the apiserver.
type Load struct {
	// Throttled counts those of the Requests that were refused with 429.
	Requests, Throttled int64
	Bytes, CPUMicros    int64
}

// Add adds other to l.
func (l *Load) Add(other Load) {
	*l = Load{l.Requests + other.Requests, l.Throttled + other.Throttled, l.Bytes + other.Bytes, l.CPUMicros + other.CPUMicros}
}

// Of is the figure that an order ranks by.
func (l Load) Of(order TopOrder) int64 {
	switch order {
	case ByRequests:
		return l.Requests
	case ByBytes:
		return l.Bytes
	case ByThrottled:
		return l.Throttled
	}
	return l.CPUMicros
}

// CallLoad is the load of like requests from one caller over a period.
type CallLoad struct {
	Cluster string
	// Sample has what they share: the caller, call, namespace and code.
	Sample Request
	// Payer is set for the work of open watches, which is known from usage and counts no request. Caller is then as in Usage.
	Payer  *Payer
	Caller string
	// Steps divide the period, oldest first. Those without load are left out.
	Steps []StepLoad
	// Busy is the time that the apiserver took to answer, apart from watches and connections.
	Busy Micros
}

// StepLoad is the load in the step of that number.
type StepLoad struct {
	Step int
	Load
}

// Total sums the steps.
func (c *CallLoad) Total() (total Load) {
	for _, step := range c.Steps {
		total.Add(step.Load)
	}
	return total
}

// Throttled reports whether a request was refused for want of capacity. An eviction's 429 is a disruption budget's.
func (r *Request) Throttled() bool {
	return r.Code == http.StatusTooManyRequests && r.Call.Subresource != "eviction"
}

// Exempt reports whether Priority and Fairness lets the caller by, whatever FlowSchemas there are.
func (c *Caller) Exempt() bool {
	if c.Impersonated != "" {
		return slices.Contains(c.ImpersonatedGroups, "system:masters")
	}
	return slices.Contains(c.Groups, "system:masters")
}

// Title names a call in a few words, such as "list pods".
func (c *Call) Title() string {
	if c.Subresource != "" {
		return c.Verb + " " + c.Resource + "/" + c.Subresource
	}
	return c.Verb + " " + c.Resource + c.Path
}

// ThrottleRole is a caller's part in a cluster's throttling. It is empty for most.
type ThrottleRole string

// The roles.
const (
	ThrottleCause  ThrottleRole = "cause"
	ThrottleVictim ThrottleRole = "victim"
)

// TopQuery asks who loads the apiserver.
type TopQuery struct {
	// Period without an end reaches to now, and without a start is DefaultTopPeriod long.
	Period Interval
	// Filter may name clusters, teams and charged namespaces.
	Filter Filter
	By     TopOrder
	// Limit is how many rows to keep, or zero for all.
	Limit int
}

// Top answers a TopQuery.
type Top struct {
	// Period is zero if there are no requests at all. Each Trend divides it into steps of Step.
	Period Interval
	Step   Micros
	// Live is set if the period reaches to now. Without a period, and with no recent requests, it ends at the newest.
	Live bool
	By   TopOrder
	Rows []TopRow
	// These cover all that passed the filter, whatever the limit.
	Clusters, Callers int
	Total             Load
	Trend             []Load
}

// TopRow is one caller in one cluster.
type TopRow struct {
	Cluster string
	// User is the stable name of who pays, and Acting the one that Priority and Fairness sees.
	User, Acting string
	Component    string
	// Exempt is as Caller.Exempt.
	ControlPlane, Exempt bool
	// Teams pay for it, the one with most first.
	Teams []string
	// Heaviest is the call that used most CPU.
	Heaviest Call
	Load
	// CPUShare is its part of the Total, from 0 to 1.
	CPUShare float64
	Trend    []Load
	Role     ThrottleRole
}

// Finding holds the caller's heaviest call against it, in the form that a FlowSchema is made from.
// The control plane is never throttled.
func (r *TopRow) Finding() Finding {
	return Finding{
		Kind: "top", Cluster: r.Cluster, User: r.User, Caller: r.User, LoggedUser: r.Acting, Component: r.Component, Teams: r.Teams,
		Verb: r.Heaviest.Verb, Resource: r.Heaviest.ResourceName(), Noisy: !r.ControlPlane && !r.Exempt && r.Acting != "" && r.Heaviest.Resource != "",
	}
}
