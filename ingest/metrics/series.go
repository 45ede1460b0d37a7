package metrics

import (
	"math"
	"strconv"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// adder folds one sample into the totals.
type adder func(*totals, *sample)

// knownSeries lists every metric that kubetoll reads, with what it adds to.
func knownSeries() map[string]adder {
	known := map[string]adder{
		"process_start_time_seconds":    func(t *totals, s *sample) { t.processStart, t.started = epochTime(s.value), true },
		"process_cpu_seconds_total":     sumOf(model.CPUSeconds, ""),
		"process_resident_memory_bytes": sumOf(model.MemoryBytes, ""),
		"kubernetes_build_info":         addVersion,

		"apiserver_request_total":         addRequests,
		"apiserver_response_sizes_count":  func(t *totals, s *sample) { t.cell(s).Responses += int64(s.value) },
		"apiserver_response_sizes_sum":    func(t *totals, s *sample) { t.cell(s).Bytes += int64(s.value) },
		"apiserver_response_sizes_bucket": addSizeBucket,

		"apiserver_watch_events_total":       func(t *totals, s *sample) { addKnown(&t.watched(s).WatchEvents, s) },
		"apiserver_watch_events_sizes_count": func(t *totals, s *sample) { addKnown(&t.watched(s).SizedEvents, s) },
		"apiserver_watch_events_sizes_sum":   func(t *totals, s *sample) { addKnown(&t.watched(s).SizedEventBytes, s) },

		"apiserver_cache_list_total":                    func(t *totals, s *sample) { t.cached(s).Lists += int64(s.value) },
		"apiserver_cache_list_fetched_objects_total":    func(t *totals, s *sample) { t.cached(s).Scanned += int64(s.value) },
		"apiserver_cache_list_returned_objects_total":   func(t *totals, s *sample) { t.cached(s).Returned += int64(s.value) },
		"apiserver_storage_list_total":                  func(t *totals, s *sample) { t.stored(s).Storage.Lists += int64(s.value) },
		"apiserver_storage_list_fetched_objects_total":  func(t *totals, s *sample) { t.stored(s).Storage.Scanned += int64(s.value) },
		"apiserver_storage_list_returned_objects_total": func(t *totals, s *sample) { t.stored(s).Storage.Returned += int64(s.value) },

		"apiserver_storage_size_bytes":        gauge(addDatabaseSize),
		"etcd_request_duration_seconds_count": addStorageWrites,

		"apiserver_audit_event_total": sumOf(model.AuditEvents, ""),
		"apiserver_audit_error_total": sumOf(model.AuditErrors, "plugin"),
		"apiserver_audit_level_total": unless("level", []string{"None"}, sumOf(model.AuditedRequests, "")),

		"etcd_mvcc_db_total_size_in_bytes":      addDatabaseSize,
		"etcd_server_leader_changes_seen_total": sumOf(model.LeaderChanges, ""),

		"scheduler_pending_pods":            gauge(sumOf(model.PendingPods, "queue")),
		"scheduler_schedule_attempts_total": sumOf(model.ScheduleAttempts, "result"),

		"workqueue_depth":         gauge(sumOf(model.QueueDepth, "name")),
		"workqueue_retries_total": sumOf(model.QueueRetries, "name"),
	}
	objects := func(r *model.ResourceTotals) *int64 { return &r.Objects }
	for name, field := range map[string]func(*model.ResourceTotals) *int64{
		"apiserver_resource_objects":             objects,
		"apiserver_storage_objects":              objects,
		"apiserver_resource_size_estimate_bytes": func(r *model.ResourceTotals) *int64 { return &r.StoredBytes },
	} {
		known[name] = func(t *totals, s *sample) {
			resource := t.stored(s)
			t.mayBeNegative = true
			// Two metrics count objects, and either may read -1.
			*field(resource) = max(*field(resource), int64(s.value))
			if s.value < 0 {
				t.unknown.add(name, model.GroupResource(resource.Group, resource.Resource))
			}
		}
	}
	for family, signal := range map[string]model.Signal{
		"apiserver_request_duration_seconds":            model.APILatency,
		"etcd_disk_wal_fsync_duration_seconds":          model.WALFsyncLatency,
		"scheduler_scheduling_attempt_duration_seconds": model.SchedulingLatency,
		"workqueue_work_duration_seconds":               model.ReconcileLatency,
	} {
		longRunning := []string{"WATCH", "CONNECT"}
		known[family+"_bucket"] = unless("verb", longRunning, func(t *totals, s *sample) { t.histogram(signal).addBucket(s) })
		known[family+"_sum"] = unless("verb", longRunning, func(t *totals, s *sample) { t.histogram(signal).sum += s.value })
	}
	known["workqueue_work_duration_seconds_count"] = sumOf(model.QueueWork, "name")
	return known
}

// sumOf adds samples to a signal, apart by the values of the label key.
func sumOf(signal model.Signal, key string) adder {
	return func(t *totals, s *sample) { t.readings[readingKey{signal, s.label(key)}] += s.value }
}

// gauge takes a negative value, which a gauge shows after a race or a failure, as zero.
func gauge(add adder) adder {
	return func(t *totals, s *sample) {
		s.value = max(s.value, 0)
		add(t, s)
	}
}

func unless(label string, values []string, add adder) adder {
	return func(t *totals, s *sample) {
		if !s.is(label, values...) {
			add(t, s)
		}
	}
}

func addVersion(t *totals, s *sample) {
	// Managed clusters report a minor version such as "31+".
	if minor := strings.TrimRight(s.label("minor"), "+"); minor != "" {
		t.version = s.label("major") + "." + minor
	} else if parts := strings.Split(strings.TrimPrefix(s.label("git_version"), "v"), "."); len(parts) > 2 {
		t.version = parts[0] + "." + parts[1]
	}
}

func addRequests(t *totals, s *sample) {
	cell, code := t.cell(s), s.raw("code")
	cell.Requests += int64(s.value)
	binding := cell.Group == "" && (cell.Resource == "pods" && cell.Subresource == "binding" || cell.Resource == "bindings")
	t.addIf(true, model.APIRequests, s)
	t.addIf(len(code) > 0 && code[0] == '5', model.APIFailures, s)
	// An eviction's 429 is a disruption budget's.
	t.addIf(string(code) == "429" && cell.Subresource != "eviction", model.APIThrottled, s)
	t.addIf(binding && string(code) == "201", model.PodBindings, s)
}

// addIf notes the signal even if the sample does not count, so that a zero differs from a series that is not scraped.
func (t *totals) addIf(counts bool, signal model.Signal, s *sample) {
	value := 0.0
	if counts {
		value = s.value
	}
	t.readings[readingKey{signal: signal}] += value
}

func addSizeBucket(t *totals, s *sample) {
	bound, _ := strconv.ParseFloat(s.label("le"), 64)
	cell := t.cell(s)
	for i := range cell.AtMost {
		if bound == math.Pow10(3+i) {
			cell.AtMost[i] += int64(s.value)
		}
	}
}

// addKnown adds to a counter that starts as -1, for unknown.
func addKnown(counter *int64, s *sample) { *counter = max(*counter, 0) + int64(s.value) }

func addDatabaseSize(t *totals, s *sample) {
	if key := (readingKey{signal: model.DatabaseBytes}); s.value > t.readings[key] {
		t.readings[key] = s.value
	}
}

func addStorageWrites(t *totals, s *sample) {
	t.addIf(s.is("operation", "create", "update", "delete"), model.StorageWrites, s)
}
