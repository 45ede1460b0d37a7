package model

// Signal names a series that is summed from a component's metrics. The values are stored.
type Signal string

// Counters and gauges. Those that say "by" are kept apart by Reading.Key.
const (
	CPUSeconds  Signal = "cpu_seconds"
	MemoryBytes Signal = "memory_bytes"
	// DatabaseBytes is the size of etcd's file, as etcd or the apiserver reports it.
	DatabaseBytes Signal = "database_bytes"

	APIRequests   Signal = "api_requests"
	APIFailures   Signal = "api_failures"
	APIThrottled  Signal = "api_throttled"
	PodBindings   Signal = "pod_bindings"
	StorageWrites Signal = "storage_writes"
	// AuditEvents counts stages, and AuditedRequests the requests that the audit policy selected.
	AuditEvents     Signal = "audit_events"
	AuditedRequests Signal = "audited_requests"
	// AuditErrors is by plugin.
	AuditErrors Signal = "audit_errors"

	LeaderChanges Signal = "leader_changes"

	// PendingPods is by queue, and ScheduleAttempts by result.
	PendingPods      Signal = "pending_pods"
	ScheduleAttempts Signal = "schedule_attempts"

	// QueueDepth, QueueRetries and QueueWork are by work queue.
	QueueDepth   Signal = "queue_depth"
	QueueRetries Signal = "queue_retries"
	QueueWork    Signal = "queue_work"
)

// Histograms, all in seconds.
const (
	// APILatency leaves out watches and connections such as exec.
	APILatency        Signal = "api_latency"
	WALFsyncLatency   Signal = "wal_fsync_latency"
	SchedulingLatency Signal = "scheduling_latency"
	ReconcileLatency  Signal = "reconcile_latency"
)

// Reading is the value of a counter or gauge.
type Reading struct {
	Signal Signal
	Key    string
	Value  float64
}

// Histogram is a cumulative histogram.
type Histogram struct {
	Signal Signal
	// Bounds rise and are finite. AtMost[i] counts the observations up to Bounds[i].
	Bounds, AtMost []float64
	Count, Sum     float64
}

// Total sums a signal's readings, and reports whether the scrape has any.
func (s *Scrape) Total(signal Signal) (total float64, found bool) {
	for _, reading := range s.Readings {
		if reading.Signal == signal {
			total, found = total+reading.Value, true
		}
	}
	return total, found
}

// Histogram returns a signal's histogram, or nil.
func (s *Scrape) Histogram(signal Signal) *Histogram {
	for i := range s.Histograms {
		if s.Histograms[i].Signal == signal {
			return &s.Histograms[i]
		}
	}
	return nil
}
