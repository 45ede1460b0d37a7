package model

import (
	"context"
	"time"
)

// ClustersAtOnce is how many clusters are worked on side by side, so that they share their reads.
const ClustersAtOnce = 128

// Stretch is some of one cluster's time.
type Stretch struct {
	Cluster string
	Interval
}

// History runs from a cluster's first hour with facts to the end of its last.
type History struct {
	Stretch
	// Hours counts those that have facts.
	Hours int
}

// ClusterSlot is one cluster's slot.
type ClusterSlot struct {
	Cluster string
	Slot
}

// SlotRecords say what has arrived for a cluster's slots, and what has been computed. Both are by time.
type SlotRecords struct {
	Changes []Change
	Runs    []Run
}

// Arrival counts the facts that were stored for a cluster in one minute.
type Arrival struct {
	Cluster string
	Minute  Micros
	// Earliest is the first hour that they change, or LatestTime if they change only prices.
	Earliest Micros
	Facts    uint64
}

// Worker is a process that keeps usage fresh.
type Worker struct {
	ID uint64
	// Attribution is its AttributionVersion.
	Attribution uint32
	Stopped     bool
	// Claims are set for a command that will settle those clusters itself. It takes no share of the others.
	Claims []string
}

// UsageReader reads the usage of some time. It is safe for concurrent use, but for SumDays.
type UsageReader interface {
	SumUsage(ctx context.Context, query UsageQuery, visit func(*UsageSum)) error
	Activity(ctx context.Context, cluster string, period Interval) (Activity, error)
	// HeldByHour counts the logged requests of each UTC hour that has any.
	HeldByHour(ctx context.Context, cluster string, period Interval) (map[Micros]int64, error)
	// Days lists the UTC days that have usage, by cluster and in order.
	Days() map[string][]UsageDay
	// Digest changes whenever any of a cluster's usage in a period may have.
	Digest(cluster string, period Interval) uint64
	// SumDays stores the sums of the days that have ended and lack them.
	SumDays(ctx context.Context, zone *time.Location, now Micros) error
}

// StoredStatement is a closed statement that has been read, but not yet decoded and checked against its digest.
type StoredStatement interface{ Open() (Statement, error) }

// Fleet is a store's queries about many clusters at once, whose number does not grow with the clusters.
type Fleet interface {
	Watching

	// Sharing returns a context under which equal reads and ledger inserts about single clusters become one, if they are made at the same time.
	Sharing(ctx context.Context) context.Context
	// Histories lists the given clusters, or all, by name. It leaves out those without facts.
	Histories(ctx context.Context, clusters []string) ([]History, error)
	// Slots returns the records of each stretch's hours and days, of its minutes from minutesFrom on, and, unless
	// its first day has a run, the last day's run before it. A cluster has one stretch at most.
	Slots(ctx context.Context, stretches []Stretch, minutesFrom Micros) (map[string]*SlotRecords, error)
	// Summaries returns the summaries of the slots' latest runs.
	Summaries(ctx context.Context, slots []ClusterSlot) (map[ClusterSlot][]byte, error)
	// Requests visits what RequestReader's Calls and Watches would for the stretches, each once: all calls and then all watches, by cluster and time.
	Requests(ctx context.Context, stretches []Stretch, visit func(cluster string, request *Request)) error
	// DropFacts deletes the facts that no hour outside the stretches can need.
	DropFacts(ctx context.Context, stretches []Stretch) error
	// DropHiddenRuns deletes the usage that no view shows, on the days that have had a run since a time. A run that shows
	// nowhere may be one that has yet to be published, so it goes only if it is in replaced or began before abandoned.
	DropHiddenRuns(ctx context.Context, since Micros, replaced []RunID, abandoned Micros) error

	// ReadUsage makes a reader of a period, for one cluster or for all. It costs nothing for the time outside.
	ReadUsage(ctx context.Context, cluster string, period Interval) (UsageReader, error)
	// RequestHours runs from a cluster's first hour with a request to the end of its last. It is zero without any.
	RequestHours(ctx context.Context, cluster string) (Interval, error)
	// Silences names the clusters that may have, in a period, an hour without requests between two that have some.
	Silences(ctx context.Context, period Interval) (map[string]bool, error)
	// HoursWithRequests lists in order those of one cluster, or of any.
	HoursWithRequests(ctx context.Context, cluster string) ([]Micros, error)
	// LoggedPeaks and LoggedObjects give the most that the log shows in any one of the intervals, which are in order.
	LoggedPeaks(ctx context.Context, cluster string, intervals []Interval) (map[SizeInput]float64, error)
	LoggedObjects(ctx context.Context, cluster string, intervals []Interval) (map[string]int64, error)
	// NamespaceHistory returns each change of labels in one cluster, or in all, by cluster, namespace and time.
	NamespaceHistory(ctx context.Context, cluster string) ([]NamespaceChange, error)
	// LatestStatements returns the last that each cluster closed, without lines.
	LatestStatements(ctx context.Context) ([]Statement, error)
	// WholeStatements returns the statements of those months that are closed.
	WholeStatements(ctx context.Context, months []ClusterMonth) (map[ClusterMonth]StoredStatement, error)
	// Abstracts returns those of the months that are stored with the given stamps, and have one.
	Abstracts(ctx context.Context, stamps []ChargesStamp) (map[ClusterMonth][]byte, error)
	// ClosedCoverage returns the coverage that the statements which overlap a period have recorded.
	ClosedCoverage(ctx context.Context, period Interval) (map[ClusterMonth]Coverage, error)

	// Arrivals lists what was stored of late.
	Arrivals(ctx context.Context, within time.Duration) ([]Arrival, error)
	// Announce says that a worker is running, or has stopped.
	Announce(ctx context.Context, worker Worker) error
	// Workers lists those that have announced of late that they are running.
	Workers(ctx context.Context, within time.Duration) ([]Worker, error)
}
