package advise

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	// Below this, changing the client library is not worth anyone's time.
	jsonBytesPerMinute = 1_000_000
	// Protobuf drops the field names. What that saves depends on the objects and on gzip.
	assumedProtobufSaving = 0.25
)

// An audit event has no content type, so JSON can be told only from a library that speaks nothing else.
func detectJSONClients(o *Observation) (found []verdict) {
	for i := range o.Collections {
		c := &o.Collections[i]
		if !listsWithoutWatching(c) || !sustained(&c.Habit) || !gainsFromProtobuf(c.Call) || !speaksOnlyJSON(c.Caller.UserAgent) {
			continue
		}
		v := againstLists(c)
		bytes := o.meanUse(v).of(model.BytesDriver) * float64(v.requests)
		if perMinute(&c.Habit, int64(bytes)) < jsonBytesPerMinute {
			continue
		}
		v.avoidable, v.sameRequests = assumedProtobufSaving, true
		v.evidence = fmt.Sprintf("Listed %s of %s in %s as %.80q, a client that reads only JSON.",
			humanize.Bytes(uint64(bytes)), targetOf(&c.Habit), roughly(c.Last-c.First), c.Caller.UserAgent)
		v.fix = "Use a client that sends Accept: application/vnd.kubernetes.protobuf, such as client-go. Until then, send Accept-Encoding: gzip."
		found = append(found, v)
	}
	return found
}

// gainsFromProtobuf is false for custom resources, which have no protobuf form, and for objects that are mostly one text.
func gainsFromProtobuf(call *model.Call) bool {
	return call.Resource != "configmaps" && slices.Contains([]string{
		"", "apps", "batch", "autoscaling", "policy", "coordination.k8s.io", "discovery.k8s.io", "events.k8s.io",
		"networking.k8s.io", "rbac.authorization.k8s.io", "storage.k8s.io",
	}, call.Group)
}

func speaksOnlyJSON(userAgent string) bool {
	userAgent = strings.ToLower(userAgent)
	return slices.ContainsFunc([]string{
		"openapi-generator", "swagger-codegen", "python", "kopf/", "curl/", "wget/", "node-fetch", "axios/", "undici",
		"kubeclient/", "ruby", "fabric8", "kube-rs",
	}, func(library string) bool { return strings.Contains(userAgent, library) })
}
