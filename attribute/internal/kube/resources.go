package kube

import "strings"

// The stored resources that attribution treats specially.
const (
	Pods       = "pods"
	Events     = "events"
	Nodes      = "nodes"
	Namespaces = "namespaces"
	Secrets    = "secrets"
	ConfigMaps = "configmaps"
	Leases     = "leases.coordination.k8s.io"
)

// Typical sizes of the bodies that hold no object.
const (
	StatusBytes    = 190
	EmptyListBytes = 90
	BookmarkBytes  = 130
	// MetadataBytes is an object as a metadata-only client gets it.
	MetadataBytes = 600
)

// Profile is what a resource's objects are usually like.
type Profile struct {
	// Bytes is the median size of an object in JSON.
	Bytes float64
	// Spread is the standard deviation of the logarithm of that size.
	Spread float64
	// Protobuf and Gzip are the shares of the JSON size that remain in each.
	Protobuf, Gzip float64
	// Opaque objects are mostly user data, which is quick to encode.
	Opaque bool
	Custom bool
}

// ProfileOf returns the defaults for a stored resource.
func ProfileOf(resource string) Profile {
	name, group, _ := strings.Cut(resource, ".")
	if !builtInGroup(group) {
		return Profile{Bytes: 2500, Spread: 1.3, Protobuf: 1, Gzip: 0.15, Custom: true}
	}
	structured := func(bytes float64) Profile { return Profile{Bytes: bytes, Spread: 0.45, Protobuf: 0.72, Gzip: 0.09} }
	switch name {
	case ConfigMaps:
		return Profile{Bytes: 3000, Spread: 1.5, Protobuf: 0.95, Gzip: 0.3, Opaque: true}
	case Secrets: // JSON holds the data in base64, and keys do not compress.
		return Profile{Bytes: 3000, Spread: 1.4, Protobuf: 0.75, Gzip: 0.7, Opaque: true}
	case "customresourcedefinitions":
		return Profile{Bytes: 15_000, Spread: 1.4, Protobuf: 0.7, Gzip: 0.1}
	case Nodes:
		return Profile{Bytes: 6000, Spread: 0.8, Protobuf: 0.7, Gzip: 0.1}
	case Pods, "deployments", "statefulsets", "daemonsets", "cronjobs":
		return structured(6000)
	case "replicasets", "jobs", "replicationcontrollers", "controllerrevisions", "podtemplates":
		return structured(5000)
	case "mutatingwebhookconfigurations", "validatingwebhookconfigurations", "flowschemas",
		"horizontalpodautoscalers", "certificatesigningrequests", "persistentvolumes":
		return structured(2200)
	case "services", "endpoints", "endpointslices", "persistentvolumeclaims", "ingresses":
		return structured(1400)
	case Events, "clusterroles":
		return structured(1000)
	case Namespaces, "serviceaccounts", "leases":
		return structured(600)
	}
	return structured(850)
}

func builtInGroup(group string) bool {
	switch strings.TrimSuffix(group, ".k8s.io") {
	case "", "apps", "batch", "autoscaling", "policy", "extensions", "admissionregistration", "apiextensions",
		"apiregistration", "authentication", "authorization", "certificates", "coordination", "discovery",
		"flowcontrol.apiserver", "internal.apiserver", "metrics", "networking", "node", "rbac.authorization",
		"resource", "scheduling", "storage", "storagemigration":
		return true
	}
	return false
}

// TypicalBytes is the default JSON size of an object whose name gives away what it holds, or zero.
func TypicalBytes(resource, name string) float64 {
	switch {
	case resource == Secrets && strings.HasPrefix(name, "sh.helm.release."):
		return 40_000 // A whole chart with its rendered manifests.
	case resource == ConfigMaps && name == "kube-root-ca.crt":
		return 1800
	}
	return 0
}

// Family names the objects that are about the size of this one, or is empty if all of the resource's are.
func Family(resource, name string) string {
	switch resource {
	case Events, Leases, Nodes, Namespaces:
		return ""
	case Pods:
		if parent, _ := CutSuffix(name); parent != "" {
			return parent
		}
	}
	return name
}

// CutSuffix parts a name at its last dash, as controllers join them. Both are empty if there is none.
func CutSuffix(name string) (parent, suffix string) {
	dash := strings.LastIndexByte(name, '-')
	if dash < 0 {
		return "", ""
	}
	return name[:dash], name[dash+1:]
}

// CreatedBytes is the size of an object that was created from a body of the given size.
// The apiserver adds metadata, and managedFields that repeat the body's structure.
func (op *Operation) CreatedBytes(body uint32) uint32 {
	const metadataBytes = 300
	body = min(body, 1<<30)
	if op.Stored == Secrets || op.Stored == ConfigMaps {
		return body + metadataBytes
	}
	return body + min(body/2, 10_000) + metadataBytes
}
