package model

// Request is what was observed of one API request. It never holds a body.
// Its key is the cluster, ID, Received and Caller.User.
type Request struct {
	ID       AuditID
	Received Micros
	// Ended is the time of the logged stage, and never before Received.
	Ended Micros
	// Caller and Call are shared between requests and never modified. Equal pointers mean equal
	// values, which makes them cheap cache keys. Equal values may have different pointers.
	Caller *Caller
	Call   *Call
	// Namespace and Name are the target object's. A create takes its name from a logged body.
	Namespace, Name string
	// LabelSelector and FieldSelector are unescaped.
	LabelSelector, FieldSelector string
	// Owner is the object's controller as "Kind/name", where a logged body shows it. For a later page
	// of a cluster-wide list it is the namespace in which the page begins, after CursorPrefix.
	Owner string
	// RequestBytes and ResponseBytes are the lengths of the logged JSON bodies, or zero.
	RequestBytes, ResponseBytes uint32
	// LoggedBytes is the length of this event, or zero if it was stored before lengths were.
	// EarlierBytes is that of the request's events at earlier stages, as far as they are known.
	LoggedBytes, EarlierBytes uint32
	// WaitedMicros is how much of its duration the apiserver's latency annotations name as waiting. It writes them from 500 ms.
	WaitedMicros uint32
	Code         uint16
	Stage        Stage
	Flaws        Flaws
}

// CursorPrefix begins the Owner of a later page.
const CursorPrefix = "Namespace/"

// Caller is who sent a request. No field holds a NUL or a line feed.
type Caller struct {
	// User is the authenticated name, empty for a 401.
	User   string
	Groups []string
	// Node is where the caller's pod runs, if its token is bound to one.
	Node               string
	Impersonated       string
	ImpersonatedGroups []string
	UserAgent          string
	// Principal is who the cloud says that User is, where the log adds that: an IAM ARN, or an Entra object ID.
	Principal string
}

// Call is what a request asked for, apart from the object. No field holds a NUL.
type Call struct {
	// Verb is the audit verb, such as "list", or the lower-case method for a Path.
	Verb                                  string
	Group, Version, Resource, Subresource string
	// Path is set in place of Resource for URLs such as /healthz. It holds no query.
	Path string
	// RemovedIn is the Kubernetes release that removes a deprecated API.
	RemovedIn string
	// Limit is a list's page size, or zero.
	Limit  uint32
	Traits Traits
}

// ResourceName is the `resource` dimension: "pods", "deployments.apps", "pods/binding".
func (c *Call) ResourceName() string {
	name := GroupResource(c.Group, c.Resource)
	if c.Subresource != "" {
		name += "/" + c.Subresource
	}
	return name
}

// GroupResource names a resource without its subresource: "pods", "deployments.apps".
func GroupResource(group, resource string) string {
	if group == "" || resource == "" {
		return resource
	}
	return resource + "." + group
}

// Traits are the yes-or-no parts of a Call. The values are stored.
type Traits uint16

// The traits of a Call.
const (
	// Continued marks a later page of a list.
	Continued Traits = 1 << iota
	// AnyVersion marks resourceVersion=0, which the watch cache answers whole, whatever the limit.
	AnyVersion
	// InitialEvents marks a watch that starts with every existing object.
	InitialEvents
	DryRun
	// NamedInPath tells a name in the route from one that a field selector supplied.
	NamedInPath
	// LegacyWatchPath marks the old /watch/ routes, which the size metrics leave out.
	LegacyWatchPath
	Deprecated
	// FieldManager marks a write that names its field manager, as every server-side apply does.
	FieldManager
	// UnaskedList marks InitialEvents that come with no sendInitialEvents. Unlike a streaming list, every apiserver sends them.
	UnaskedList
)

// Has reports whether any of the given traits is set.
func (t Traits) Has(traits Traits) bool { return t&traits != 0 }

// Stage is how far a request had come when it was logged. The values are stored.
type Stage uint8

// The stages, in rising rank.
const (
	// RequestReceived is no copy of a request. It has only an ID, a time and LoggedBytes.
	RequestReceived Stage = iota
	ResponseStarted
	Panic
	ResponseComplete
)

// Flaws say how a copy of a request falls short of the apiserver's own event. The values are stored.
type Flaws uint8

// The flaws of a copy.
const (
	// Truncated marks an event that lost its bodies or its end on the way.
	Truncated Flaws = 1 << iota
	// InferredTime marks a copy whose Received comes from its wrapper.
	InferredTime
	// Relogged marks a request that an aggregated apiserver may log a second time.
	Relogged
)

// Weak reports whether a better copy with the same ID and user within an hour hides this one.
func (r *Request) Weak() bool { return r.Flaws&(InferredTime|Relogged) != 0 }

// IsWatch reports whether the request is a watch.
func (r *Request) IsWatch() bool { return r.Call.Verb == "watch" }

// Worked is the request's duration, less the waits that are known.
func (r *Request) Worked() Micros { return max(0, r.Ended-r.Received-Micros(r.WaitedMicros)) }

// WatchEnd is when a completed watch's bytes count. The cap bounds the search for watches that end in an hour.
func (r *Request) WatchEnd() Micros { return min(r.Ended, r.Received+Day) }

// Rank orders the copies of one request: by stage, then by completeness.
func (r *Request) Rank() uint8 {
	rank := uint8(r.Stage) << 5
	for i, complete := range [...]bool{
		r.RequestBytes > 0, r.ResponseBytes > 0,
		r.Flaws&Truncated == 0, r.Flaws&Relogged == 0, r.Flaws&InferredTime == 0,
	} {
		if complete {
			rank |= 1 << i
		}
	}
	return rank
}
