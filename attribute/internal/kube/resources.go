package kube

import (
	"math"
	"strings"
)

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

// helmRelease begins the names of the secrets in which Helm keeps its releases.
const helmRelease = "sh.helm.release."

// Typical sizes of the bodies that hold no object.
const (
	StatusBytes    = 190
	EmptyListBytes = 90
	BookmarkBytes  = 130
)

// Profile is what a resource's objects are usually like.
type Profile struct {
	// Bytes is the median size of an object in JSON.
	Bytes float64
	// Spread is the standard deviation of the logarithm of that size.
	Spread float64
	// Protobuf and Gzip are the shares of the JSON size that remain in each.
	Protobuf, Gzip float64
	// PerNamespace is how many objects a namespace typically holds.
	PerNamespace float64
	// Opaque objects are mostly user data, which is quick to encode.
	Opaque bool
	Custom bool
	// Template is set if the objects are mostly a pod's template.
	Template bool
}

// MetadataBytes is the size of an object's metadata. Managed fields repeat the structure of an object, so they are about half
// of one that is all structure, and little of one that is large because of its data.
func (p *Profile) MetadataBytes(objectBytes float64) float64 {
	const plain = 350
	share, most := 0.5, 20_000.0
	switch {
	case p.Opaque:
		share, most = 0.1, 600
	case p.Custom:
		most = 2500
	}
	managed := share * max(0, objectBytes-plain)
	return min(objectBytes, plain) + managed*most/math.Hypot(managed, most)
}

// ProfileOf returns the defaults for a stored resource.
func ProfileOf(resource string) Profile {
	name, group, _ := strings.Cut(resource, ".")
	if !builtInGroup(group) {
		return Profile{Bytes: 2500, Spread: 1.3, Protobuf: 1, Gzip: 0.15, PerNamespace: 2, Custom: true}
	}
	structured := func(bytes, perNamespace float64) Profile {
		return Profile{Bytes: bytes, Spread: 0.45, Protobuf: 0.72, Gzip: 0.07, PerNamespace: perNamespace}
	}
	workload := func(bytes, perNamespace float64) Profile {
		p := structured(bytes, perNamespace)
		p.Template = true
		return p
	}
	switch name {
	case ConfigMaps:
		return Profile{Bytes: 3000, Spread: 1.5, Protobuf: 0.95, Gzip: 0.3, PerNamespace: 6, Opaque: true}
	case Secrets: // JSON holds the data in base64, and keys do not compress.
		return Profile{Bytes: 3000, Spread: 1.4, Protobuf: 0.75, Gzip: 0.7, PerNamespace: 6, Opaque: true}
	case "customresourcedefinitions":
		return Profile{Bytes: 15_000, Spread: 1.4, Protobuf: 0.7, Gzip: 0.1, PerNamespace: 0.5}
	case Nodes:
		return Profile{Bytes: 6000, Spread: 0.8, Protobuf: 0.7, Gzip: 0.1}
	case Pods:
		return structured(6000, 15)
	case "deployments":
		return workload(6000, 3)
	case "statefulsets", "daemonsets", "cronjobs":
		return workload(6000, 0.4)
	case "replicasets":
		return workload(5000, 6)
	case "jobs", "controllerrevisions":
		return workload(5000, 1)
	case "replicationcontrollers", "podtemplates":
		return workload(5000, 0)
	case "mutatingwebhookconfigurations", "validatingwebhookconfigurations", "flowschemas",
		"horizontalpodautoscalers", "certificatesigningrequests", "persistentvolumes":
		return structured(2200, 0.5)
	case "services", "endpoints", "endpointslices":
		return structured(1400, 3)
	case "persistentvolumeclaims", "ingresses":
		return structured(1400, 1)
	case Events, "clusterroles":
		return structured(1000, 4)
	case Namespaces, "serviceaccounts", "leases":
		return structured(600, 2)
	}
	return structured(850, 0.3)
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
	case resource == Secrets && strings.HasPrefix(name, helmRelease):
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
