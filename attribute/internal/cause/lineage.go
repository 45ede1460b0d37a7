package cause

import (
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	// A generated name is its prefix, cut to this length, and five random characters.
	generatedPrefixBytes = 58
	generatedBytes       = generatedPrefixBytes + 5

	// How long after a change a request that is tied to it only by its namespace is put down to it.
	promptly = 10 * model.Second
	// A deleted pod is replaced at once, and gone after its grace period.
	disruptionLasts = 2 * model.Minute
	maxOwnerDepth   = 4
)

// Trace returns the cause of a controller's request, or nobody. Give requests in time order.
func (t *Tracer) Trace(object Object, at model.Micros, writes bool) User {
	if object.Kind == untraced || t.own.Len()+t.earlier.Len() == 0 {
		return 0
	}
	s := search{Tracer: t, namespace: object.Namespace, namespaceHash: xxhash.Sum64String(object.Namespace), at: at}
	found := s.object(object.Kind, object.Name)
	if object.Owner != "" {
		found = newer(found, s.object(parseOwner(object.Owner)))
	}
	if found.by == 0 && object.Namespace != "" {
		found = s.circumstance(object)
	}
	if writes && object.Name != "" && (object.Kind == pod || object.Kind.isWorkload()) {
		t.recentIn(object.Namespace).note(object.Kind, change{at: at, by: found.by})
	}
	return found.by
}

// search looks for the newest change among an object and its ancestors.
type search struct {
	*Tracer
	namespace     string
	namespaceHash uint64
	at            model.Micros
	depth         int
}

func newer(a, b change) change {
	if a.by == 0 || b.by != 0 && b.at > a.at {
		return b
	}
	return a
}

func (s *search) object(kind Kind, name string) change {
	if name == "" {
		return change{}
	}
	parent, suffix := kube.CutSuffix(name)
	switch kind {
	case pod:
		return newer(s.changeTo(pod, name), s.podParent(name))
	case replicaSet:
		return newer(newer(s.changeTo(replicaSet, name), s.changeTo(deployment, parent)), s.disrupted(name))
	case job:
		found := s.changeTo(job, name)
		if isNumber(suffix) {
			found = newer(found, s.changeTo(cronJob, parent))
		}
		return found
	case statefulSet, daemonSet, replicationController:
		return newer(s.changeTo(kind, name), s.disrupted(name))
	case revision:
		return newer(s.changeTo(statefulSet, parent), s.changeTo(daemonSet, parent))
	case endpoints:
		return s.behindService(name)
	case endpointSlice:
		return s.behindService(parent)
	case claim:
		return newer(s.changeTo(claim, name), s.claimant(name))
	case event:
		return s.involved(name)
	case configuration:
		return s.customParent(name)
	}
	return s.changeTo(kind, name)
}

// changeTo returns the last change to one object. Behind an operator's write, it looks for the resource that it serves.
func (s *search) changeTo(kind Kind, name string) change {
	if name == "" || s.kinds&(1<<kind) == 0 {
		return change{}
	}
	c := s.last(keyIn(s.namespaceHash, kind, name))
	if c.by == 0 || s.at-c.at > LookBack {
		return change{}
	}
	if !c.relayed || s.depth == maxOwnerDepth {
		return c
	}
	s.depth++
	origin := s.customParent(name)
	if c.owner != 0 {
		origin = s.object(parseOwner(s.owners.At(c.owner)))
	}
	s.depth--
	if origin.by != 0 {
		c.by = origin.by
	}
	return c
}

func (s *search) podParent(name string) change {
	parent, suffix := kube.CutSuffix(name)
	if len(name) == generatedBytes && name[generatedPrefixBytes-1] != '-' {
		// The prefix was cut, so the random characters follow it with no dash.
		if found := s.changeTo(longName, name[:generatedPrefixBytes]); found.by != 0 {
			return found
		}
		parent = name[:generatedPrefixBytes]
	}
	if parent == "" {
		return s.disrupted(name)
	}
	var found change
	if isNumber(suffix) {
		found = s.changeTo(statefulSet, parent)
	}
	if found.by == 0 {
		found = newer(newer(s.changeTo(daemonSet, parent), s.changeTo(replicationController, parent)), s.object(job, parent))
	}
	if indexed, index := kube.CutSuffix(parent); found.by == 0 && isNumber(index) {
		found = s.object(job, indexed)
	}
	if found.by == 0 {
		return s.object(replicaSet, parent)
	}
	return newer(found, s.disrupted(parent))
}

func (s *search) disrupted(family string) change {
	if c := s.changeTo(disruption, family); s.at-c.at <= disruptionLasts {
		return c
	}
	return change{}
}

// behindService finds what changed a Service's endpoints: the Service, or the pods that it selects.
func (s *search) behindService(name string) change {
	workload := newer(s.changeTo(deployment, name), newer(s.changeTo(statefulSet, name), s.changeTo(daemonSet, name)))
	found := newer(s.changeTo(service, name), workload)
	if r := s.recent.Find(s.namespaceHash); r != nil && workload.by == 0 && s.at-found.at > promptly && s.at-r.pod.at <= promptly {
		return newer(found, r.pod)
	}
	return found
}

// claimant finds the StatefulSet of a claim named template-set-ordinal.
func (s *search) claimant(name string) change {
	rest, ordinal := kube.CutSuffix(name)
	for isNumber(ordinal) && rest != "" {
		_, rest, _ = strings.Cut(rest, "-")
		if found := s.changeTo(statefulSet, rest); found.by != 0 {
			return found
		}
	}
	return change{}
}

// involved finds the object of an event named object.timestamp, whatever its kind.
func (s *search) involved(name string) change {
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		name = name[:dot]
	}
	for _, kind := range [...]Kind{deployment, statefulSet, daemonSet, cronJob, job, pod, replicaSet, service, custom} {
		if found := s.object(kind, name); found.by != 0 {
			return found
		}
	}
	return change{}
}

// customParent finds a custom resource that an operator named an object after, as in orders-db-0 or prometheus-main.
func (s *search) customParent(name string) change {
	for prefix := name; prefix != ""; prefix, _ = kube.CutSuffix(prefix) {
		if found := s.changeTo(custom, prefix); found.by != 0 {
			return found
		}
	}
	_, rest, _ := strings.Cut(name, "-")
	return s.changeTo(custom, rest)
}

// circumstance finds a cause by what just happened in the namespace.
func (s *search) circumstance(object Object) change {
	r := s.recent.Find(s.namespaceHash)
	generated := object.Name == "" && object.Owner == ""
	switch {
	case r == nil:
	case generated && object.Kind == pod && s.at-r.workload.at <= model.Minute:
		return r.workload
	case generated && (object.Kind == endpointSlice || object.Kind == event || object.Kind.isWorkload()):
		if latest := newer(r.workload, r.pod); s.at-latest.at <= promptly {
			return latest
		}
	case object.Kind == configuration && s.at-r.pod.at <= promptly && r.pod.by != 0:
		// A kubelet fetches a new pod's secrets and token.
		return r.pod
	}
	// A new namespace gets its account and certificate, and a deleted one is emptied.
	if c := s.changeTo(namespace, s.namespace); s.at-c.at <= disruptionLasts && (object.Kind == configuration || generated) {
		return c
	}
	return change{}
}

func isNumber(s string) bool {
	for i := range len(s) {
		if s[i] < '0' || s[i] > '9' {
			return false
		}
	}
	return s != ""
}
