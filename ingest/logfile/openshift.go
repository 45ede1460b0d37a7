package logfile

import (
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// server is the kind of apiserver that wrote a file.
type server uint8

const (
	unknownServer server = iota
	kubeAPIServer
	aggregatedServer
)

// serverOf reads the folder names of must-gather and of a node's /var/log. The events cannot tell.
func serverOf(path string) (found server) {
	folders := strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == '\\' || r == '!' })
	for _, folder := range folders[:max(len(folders)-1, 0)] {
		switch folder {
		case "kube-apiserver":
			found = kubeAPIServer
		case "openshift-apiserver", "oauth-apiserver":
			found = aggregatedServer
		}
	}
	return found
}

// mayBeRelogged reports whether the request may be OpenShift's second logging of one that
// kube-apiserver passed on. It errs towards no: of requests so marked that share an audit ID and a
// user only one counts, and a client can send the same ID with every request.
func mayBeRelogged(request *model.Request, from server, format string) bool {
	if from != unknownServer {
		return from == aggregatedServer
	}
	group := request.Call.Group
	if path, ok := strings.CutPrefix(request.Call.Path, "/apis/"); ok {
		group, _, _ = strings.Cut(path, "/")
	}
	switch strings.TrimSuffix(group, ".openshift.io") {
	case group:
	case "apps", "authorization", "build", "image", "oauth", "project", "quota", "route", "security", "template", "user":
		// An ID that is no UUID is the client's own. An EventList comes from kube-apiserver's webhook.
		return request.ID.Text == "" && format != eventListFormat
	}
	return false
}

// viaqRecord is a Linux or OVN audit record from OpenShift's collector. Its Kubernetes records are
// events with more fields, and need no shape.
func viaqRecord() shape {
	return shape{name: "OpenShift ViaQ", matches: func(r record) bool { return r.has("log_type", "log_source") }}
}
