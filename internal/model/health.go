package model

import "time"

// Components lists the parts of the control plane, by their default weight in the health score.
func Components() []Component { return []Component{Etcd, APIServer, Scheduler, ControllerManager} }

// ObjectiveID names an objective. It is also the key of its threshold in the configuration.
type ObjectiveID string

// The objectives.
const (
	EtcdWriteP99         ObjectiveID = "etcd_write_p99_seconds"
	EtcdLeaderChanges    ObjectiveID = "etcd_leader_changes_per_hour"
	EtcdDatabaseSize     ObjectiveID = "etcd_database_bytes"
	APIServerP99         ObjectiveID = "apiserver_p99_seconds"
	APIServerErrors      ObjectiveID = "apiserver_error_percent"
	APIServerThrottled   ObjectiveID = "apiserver_throttled_percent"
	APIServerRate        ObjectiveID = "apiserver_requests_per_second"
	SchedulerP99         ObjectiveID = "scheduler_p99_seconds"
	SchedulerPending     ObjectiveID = "scheduler_pending_pods"
	SchedulerFailures    ObjectiveID = "scheduler_failure_percent"
	ControllerP99        ObjectiveID = "controller_reconcile_p99_seconds"
	ControllerQueueDepth ObjectiveID = "controller_queue_depth"
	ControllerErrorLoops ObjectiveID = "controller_error_loops"
)

// Objective is met while its value is under Threshold.
type Objective struct {
	ID        ObjectiveID `json:"id"`
	Component Component   `json:"component"`
	Title     string      `json:"title"`
	Threshold Measure     `json:"threshold"`
	// Capacity marks a value that is shown against its threshold, but is never scored or breached.
	Capacity bool `json:"capacity,omitempty"`
}

func defaultObjectives() []Objective {
	return []Objective{
		{EtcdWriteP99, Etcd, "write p99", Measure{0.01, InSeconds}, false},
		{EtcdLeaderChanges, Etcd, "leader changes in an hour", Measure{1, InCount}, false},
		{EtcdDatabaseSize, Etcd, "database size", Measure{8e9, InBytes}, false},
		{APIServerP99, APIServer, "request p99", Measure{1, InSeconds}, false},
		{APIServerErrors, APIServer, "5xx responses", Measure{0.1, InPercent}, false},
		{APIServerThrottled, APIServer, "429 responses", Measure{1, InPercent}, false},
		{APIServerRate, APIServer, "requests", Measure{5000, InPerSecond}, true},
		{SchedulerP99, Scheduler, "scheduling p99", Measure{5, InSeconds}, false},
		{SchedulerPending, Scheduler, "pending pods", Measure{100, InCount}, false},
		{SchedulerFailures, Scheduler, "failed attempts", Measure{1, InPercent}, false},
		{ControllerP99, ControllerManager, "reconcile p99", Measure{30, InSeconds}, false},
		{ControllerQueueDepth, ControllerManager, "queue depth", Measure{50, InCount}, false},
		{ControllerErrorLoops, ControllerManager, "error loops", Measure{5, InCount}, false},
	}
}

// HealthStatus is how an objective or a component stands.
type HealthStatus string

// The statuses. What could not be scraped is unknown.
const (
	StatusOK       HealthStatus = "ok"
	StatusBreached HealthStatus = "breached"
	StatusUnknown  HealthStatus = "unknown"
)

// Health is a control plane's state at the last scrape of a period, with its history over the period.
type Health struct {
	Cluster string `json:"cluster"`
	// At ends the window. It is zero if the period has no scrapes.
	At            time.Time `json:"at,omitzero"`
	WindowSeconds float64   `json:"window_seconds"`
	// Score runs from 0 to 100. It is nil if every component is unknown.
	Score      *float64          `json:"score"`
	Components []ComponentHealth `json:"components"`
	// Breaches has the latest first, and History the oldest.
	Breaches []Breach      `json:"breaches"`
	History  []HealthPoint `json:"history"`
}

// ComponentHealth is one component's state.
type ComponentHealth struct {
	Component Component    `json:"component"`
	Status    HealthStatus `json:"status"`
	Instances int          `json:"instances"`
	// Weight is the component's percentage of the score, after unknown components have passed theirs on.
	Weight     float64           `json:"weight"`
	Score      *float64          `json:"score"`
	Objectives []ObjectiveResult `json:"objectives"`
}

// ObjectiveResult is an objective with its value.
type ObjectiveResult struct {
	Objective
	Status HealthStatus `json:"status"`
	// Observed is nil if the status is unknown, or if nothing happened that could be measured.
	Observed *Measure `json:"observed"`
	// Detail names what lies behind the value, such as the deepest queue.
	Detail string `json:"detail,omitempty"`
}

// ObservedText prints the value, or says why there is none.
func (r ObjectiveResult) ObservedText() string {
	switch {
	case r.Observed != nil:
		return r.Observed.String()
	case r.Status == StatusOK:
		return "idle"
	}
	return string(StatusUnknown)
}

// HealthPoint is the score at one time. Times without a score are left out of a history.
type HealthPoint struct {
	At    time.Time `json:"at"`
	Score float64   `json:"score"`
}

// Breach is a stretch of time in which an objective was not met.
type Breach struct {
	Objective
	From    time.Time `json:"from"`
	To      time.Time `json:"to"`
	Ongoing bool      `json:"ongoing"`
	Worst   Measure   `json:"worst"`
	WorstAt time.Time `json:"worst_at"`
	// Callers loaded the apiserver most during the breach, heaviest first.
	Callers []CallerLoad `json:"callers"`
	// If requests were throttled meanwhile, Causes are those who brought that about, and Victims the others who were
	// refused most. With no single caller to blame, there are no causes.
	Causes  []CallerLoad `json:"causes,omitempty"`
	Victims []CallerLoad `json:"victims,omitempty"`
}

// FleetHealth is each cluster's state at its last scrape of a period, the worst first.
type FleetHealth struct {
	Rows []ClusterHealth `json:"rows"`
}

// ClusterHealth is the head of a cluster's Health.
type ClusterHealth struct {
	Cluster string    `json:"cluster"`
	At      time.Time `json:"at,omitzero"`
	Score   *float64  `json:"score"`
	// Stale is set if the scrapes stopped well before the period's end, or before now.
	Stale    bool              `json:"stale"`
	Breached []ObjectiveResult `json:"breached"`
}

// CallerLoad is what one caller asked of the apiserver. A watch or a connection counts as a request when it opens.
type CallerLoad struct {
	User     string `json:"user"`
	Requests uint64 `json:"requests"`
	Writes   uint64 `json:"writes"`
	// Throttled counts the requests that were refused with 429.
	Throttled uint64 `json:"throttled"`
	// BusySeconds sums the time that the apiserver took to answer, and Percent is its part of all callers' time.
	BusySeconds float64 `json:"busy_seconds"`
	Percent     float64 `json:"percent"`
	// Heaviest is the verb and resource that used most CPU, such as "list pods".
	Heaviest string `json:"heaviest"`
	// CPUSeconds ranks the callers, and CPUPercent is its part of all callers' CPU.
	// Both are zero for usage that has no CPU yet, and then time ranks them.
	CPUSeconds float64 `json:"cpu_seconds"`
	CPUPercent float64 `json:"cpu_percent"`
}

// GateState is whether new workloads should wait.
type GateState struct {
	Closed bool `json:"closed"`
	// Stale is set if the gate is open for want of fresh scrapes.
	Stale bool `json:"stale"`
	// Reasons say why it is closed.
	Reasons []string `json:"reasons,omitempty"`
}

// ShareText writes the caller's part of what the callers are ranked by.
func (c CallerLoad) ShareText() string {
	if c.CPUSeconds == 0 {
		return ShareText(c.Percent/100) + " of time"
	}
	return ShareText(c.CPUPercent / 100)
}
