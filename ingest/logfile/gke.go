package logfile

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

// gkeEntry is a Cloud Logging LogEntry, which replaces the event.
func gkeEntry() shape {
	return shape{
		name: "GKE audit log entries", read: readGKE,
		matches: func(r record) bool { return gkeColumns(r) != nil },
	}
}

// gkeColumns returns an entry's fields as Cloud Logging, BigQuery or a table has them, or nil if the record is none.
func gkeColumns(r record) record {
	if r.has("protoPayload") {
		return r
	}
	if prefix, ok := r.prefixOf("protoPayload", "protoPayloadAuditLog", "protoPayloadMethodName", "protoPayloadAuditLogMethodName"); ok {
		return r.within(prefix)
	}
	return nil
}

func readGKE(p *Parser, r record, s scope) {
	entry := cellReader{row: gkeColumns(r)}
	payload := cellReader{row: entry.row.under("protoPayload")}
	if inBigQuery := payload.row.under("auditLog"); len(inBigQuery) > 0 {
		payload.row = inBigQuery
	}
	method := payload.text("methodName")
	if service := payload.text("serviceName"); service != "k8s.io" && (service != "" || !strings.HasPrefix(method, "io.k8s.")) {
		p.unrelated("a Google Cloud audit log of another service than k8s.io")
		return
	}
	s.origin = p.origin(gkeClusterOf(entry.row))

	first, last := entry.flag("operation.first"), entry.flag("operation.last")
	stage := "ResponseComplete"
	if first && !last {
		stage = "ResponseStarted"
	}
	verb := method[strings.LastIndexByte(method, '.')+1:]
	code := httpCode(payload.code("status.code"), verb, first && !last) // No code is success.
	user := payload.name("authenticationInfo.principalEmail", "authenticationInfo.principalSubject")

	id := entry.name("operation.id", "insertId")
	if id == "" {
		entry.fail("insertId", errors.New("is missing, so the request could not be counted once"))
	}

	var event builder
	event.setText("auditID", id).setText("stage", stage).setText("verb", verb).
		set("user", new(builder).setText("username", user).object()).
		set("impersonatedUser", new(builder).setText("username", payload.name("authenticationInfo.authoritySelector")).objectIfAny()).
		setText("userAgent", payload.text("requestMetadata.callerSuppliedUserAgent")).
		set("responseStatus", new(builder).set("code", strconv.AppendInt(nil, int64(code), 10)).object()).
		setObject("requestObject", payload.row.at("request", "requestJson")).setObject("responseObject", payload.row.at("response", "responseJson")).
		set("annotations", entry.labels("labels", annotation))
	setGKETarget(&event, method, verb, payload.text("resourceName"))

	// An entry as Google wrote it is whole and exact. A table may have lost columns and digits.
	fromTable := !r.has("protoPayload")
	if fromTable && user == "" && code != http.StatusUnauthorized {
		payload.fail("authenticationInfo.principalEmail", errNoUser)
	}
	if fromTable && method != "io.k8s."+verb && payload.text("resourceName") == "" {
		payload.fail("resourceName", errors.New("is missing"))
	}
	received := entry.time("timestamp")
	if received.IsZero() {
		entry.fail("timestamp", errNoTime)
	}
	// A long request's last entry bears the time of its end, so it must give way to the first.
	received.coarse = received.coarse && fromTable || last && !first
	s.entryBytes = r.size()
	p.converted(event.setText("requestReceivedTimestamp", received.text()), received, cmp.Or(entry.err, payload.err), s)
}

// gkeClusterOf makes a cluster's path of an entry's resource labels.
func gkeClusterOf(entry record) []byte {
	labels := cellReader{row: entry.under("resource.labels")}
	return fmt.Appendf(nil, "projects/%s/locations/%s/clusters/%s", labels.text("projectId"), labels.text("location"), labels.text("clusterName"))
}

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
