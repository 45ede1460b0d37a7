package logfile

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// gkeEntry is a Cloud Logging LogEntry, which replaces the event.
func gkeEntry() shape {
	return shape{
		name: "GKE audit log entries", read: readGKE,
		matches: func(r record) bool { return r.has("protoPayload", "protoPayload.methodName") },
	}
}

func readGKE(p *Parser, entry record, s scope) {
	nested := recordOf(entry.get("protoPayload"))
	payload := func(path string) []byte {
		if nested != nil {
			return nested.at(path)
		}
		return entry.at("protoPayload." + path)
	}
	method := string(textOf(payload("methodName")))
	if service := payload("serviceName"); string(service) != `"k8s.io"` && (service != nil || !strings.HasPrefix(method, "io.k8s.")) {
		p.unrelated("a Google Cloud audit log of another service than k8s.io")
		return
	}
	s.origin = p.origin(gkeClusterOf(entry))

	id, user := entry.at("operation.id"), payload("authenticationInfo.principalEmail")
	if id == nil {
		id = entry.get("insertId")
	}
	if user == nil {
		user = payload("authenticationInfo.principalSubject")
	}
	first, last := isTrue(entry.at("operation.first")), isTrue(entry.at("operation.last"))
	stage := "ResponseComplete"
	if first && !last {
		stage = "ResponseStarted"
	}
	verb := method[strings.LastIndexByte(method, '.')+1:]
	code, _ := strconv.Atoi(string(unquote(payload("status.code")))) // No code is success.

	var event builder
	event.set("auditID", id).setText("stage", stage).setText("verb", verb).
		set("user", new(builder).set("username", user).object()).
		set("userAgent", payload("requestMetadata.callerSuppliedUserAgent")).
		set("responseStatus", new(builder).set("code", strconv.AppendInt(nil, int64(httpCode(code, verb, first && !last)), 10)).object()).
		setObject("requestObject", payload("request")).setObject("responseObject", payload("response")).
		setObject("annotations", entry.get("labels"))
	if impersonated := payload("authenticationInfo.authoritySelector"); len(textOf(impersonated)) > 0 {
		event.set("impersonatedUser", new(builder).set("username", impersonated).object())
	}
	setGKETarget(&event, method, verb, string(textOf(payload("resourceName"))))

	t, err := parseTime(string(textOf(entry.get("timestamp"))))
	if err != nil {
		p.reject(event.object(), s, errors.New("the entry's timestamp "+err.Error()))
		return
	}
	text := event.setText("requestReceivedTimestamp", t.Format("2006-01-02T15:04:05.000000Z07:00")).object()
	_, counts, err := p.decoder.DecodeFirst(text, p.slot())
	if err != nil {
		p.reject(text, s, err)
		return
	}
	if last && !first {
		// A long request's last entry bears the time of its end, so it must give way to the first.
		p.slot().Flaws |= model.InferredTime
	}
	p.accept(counts, &s)
}

// gkeClusterOf makes a cluster's path of an entry's resource labels.
func gkeClusterOf(entry record) []byte {
	nested := recordOf(entry.at("resource.labels"))
	label := func(name string) []byte {
		if nested != nil {
			return textOf(nested.get(name))
		}
		return textOf(entry.at("resource.labels." + name))
	}
	return fmt.Appendf(nil, "projects/%s/locations/%s/clusters/%s", label("project_id"), label("location"), label("cluster_name"))
}

func isTrue(value []byte) bool { return bytes.EqualFold(unquote(value), []byte("true")) }

// setGKETarget reads a resourceName: group/version/[namespaces/ns/]resource[/name[/subresource]].
func setGKETarget(event *builder, method, verb, resourceName string) {
	parts := strings.Split(strings.Trim(resourceName, "/"), "/")
	if method == "io.k8s."+verb || len(parts) < 3 {
		event.setText("requestURI", "/"+strings.Join(parts, "/"))
		return
	}
	group, version, rest := parts[0], parts[1], parts[2:]
	uri := "/apis/" + group + "/" + version
	if group == "core" {
		group, uri = "", "/api/"+version
	}
	var namespace string
	if rest[0] == "namespaces" && len(rest) > 1 {
		if namespace = rest[1]; len(rest) > 2 && rest[2] != "status" && rest[2] != "finalize" {
			uri, rest = uri+"/namespaces/"+namespace, rest[2:]
		}
	}
	rest = append(rest, "", "")
	resource, name, subresource := rest[0], rest[1], rest[2]
	if uri += "/" + resource; verb == "watch" {
		// The query is lost. Most watches resume, so none is taken to start with a full list.
		uri += "?sendInitialEvents=false"
	}
	event.setText("requestURI", uri).set("objectRef", new(builder).
		setText("apiGroup", group).setText("apiVersion", version).setText("resource", resource).
		setText("namespace", namespace).setText("name", name).setText("subresource", subresource).object())
}

// httpCode undoes GKE's mapping of HTTP codes to gRPC's.
func httpCode(grpcCode int, verb string, started bool) int {
	const ok, unknown = 0, 2
	codes := [...]int{200, 499, 500, 400, 504, 404, 409, 403, 429, 400, 409, 400, 501, 500, 503, 500, 401}
	switch {
	case grpcCode == ok && verb == "create":
		return http.StatusCreated
	case grpcCode == unknown && started:
		return http.StatusSwitchingProtocols
	case grpcCode < 0 || grpcCode >= len(codes):
		return http.StatusInternalServerError
	}
	return codes[grpcCode]
}
