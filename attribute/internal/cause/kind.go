package cause

import (
	"strings"

	"github.com/kubetoll/kubetoll/attribute/internal/kube"
)

// Kind is a resource's part in cascades. The values go into stored keys.
type Kind uint8

const (
	untraced Kind = iota
	deployment
	replicaSet
	statefulSet
	daemonSet
	job
	cronJob
	replicationController
	pod
	service
	endpoints
	endpointSlice
	revision
	claim
	event
	namespace
	// custom stands for all custom resources, since a child's name does not tell its parent's kind.
	custom
	// configuration is what pods mount or run as.
	configuration
	other
	// disruption and longName are keys only.
	disruption
	longName
)

func (k Kind) isWorkload() bool { return deployment <= k && k <= replicationController }

// KindOf classifies a stored resource.
func KindOf(resource string) Kind {
	if resource == "" || resource == kube.Leases {
		return untraced
	}
	if kube.ProfileOf(resource).Custom {
		return custom
	}
	name, _, _ := strings.Cut(resource, ".")
	return builtInKind(name)
}

func builtInKind(plural string) Kind {
	switch plural {
	case "deployments":
		return deployment
	case "replicasets":
		return replicaSet
	case "statefulsets":
		return statefulSet
	case "daemonsets":
		return daemonSet
	case "jobs":
		return job
	case "cronjobs":
		return cronJob
	case "replicationcontrollers":
		return replicationController
	case kube.Pods, "bindings":
		return pod
	case "services":
		return service
	case "endpoints":
		return endpoints
	case "endpointslices":
		return endpointSlice
	case "controllerrevisions":
		return revision
	case "persistentvolumeclaims":
		return claim
	case kube.Events:
		return event
	case kube.Namespaces:
		return namespace
	case kube.ConfigMaps, kube.Secrets, "serviceaccounts":
		return configuration
	}
	return other
}

// parseOwner reads "Kind/name".
func parseOwner(owner string) (Kind, string) {
	kind, name, _ := strings.Cut(owner, "/")
	switch kind {
	case "Deployment":
		return deployment, name
	case "ReplicaSet":
		return replicaSet, name
	case "StatefulSet":
		return statefulSet, name
	case "DaemonSet":
		return daemonSet, name
	case "Job":
		return job, name
	case "CronJob":
		return cronJob, name
	case "ReplicationController":
		return replicationController, name
	case "Service":
		return service, name
	case "Pod":
		return pod, name
	}
	return custom, name
}

// NamedAfterOwner reports whether the object's name is enough to find its owner.
func (o *Object) NamedAfterOwner() bool {
	_, owner := parseOwner(o.Owner)
	parent, _ := kube.CutSuffix(o.Name)
	return o.Owner == "" || parent == owner
}
