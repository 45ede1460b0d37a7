package audit

import (
	"bytes"
	"math"
	"time"

	"github.com/kubetoll/kubetoll/ingest/internal/jsonscan"
	"github.com/kubetoll/kubetoll/internal/model"
)

// event points at the wanted parts of an event's text. They are still escaped, so that the common
// case, a hit in a cache, needs no decoding at all.
type event struct {
	id, stage, uri, verb, userAgent []byte
	user, impersonated              identity
	target                          target
	request, response               body
	// timestamp is the only time of events from before Kubernetes 1.9.
	received, staged, timestamp []byte
	removedIn                   []byte
	waited                      time.Duration
	// size is the event's length as the apiserver's log file has it.
	size uint32
	// headed is set if it starts as it does there, and packed if it has no spaces. foreign counts what a shipper added.
	headed, packed                 bool
	foreign                        int
	code                           uint16
	hasUser, deprecated, truncated bool
	// mayBeFlattened is set by a field such as user.username.
	mayBeFlattened bool
}

type identity struct {
	// groups is a whole JSON array.
	name, groups, node, principal []byte
}

type target struct{ group, version, resource, subresource, namespace, name []byte }

func (e *event) unanswered() bool { return string(e.stage) == "RequestReceived" }

// scan reads one event. After an error it keeps what came before.
func (e *event) scan(c *jsonscan.Cursor) {
	*e = event{}
	c.Peek()
	start := c.At
	e.scanMembers(c)
	size := c.At - start
	if !e.packed {
		size = jsonscan.CompactLen(c.Data[start:c.At])
	}
	if !e.headed {
		size += len(eventHead)
	}
	e.size = uint32(max(size-e.foreign, 1))
}

func (e *event) scanMembers(c *jsonscan.Cursor) {
	for more := e.scanUsual(c); more; more = c.NextMember() {
		switch key := c.Key(); string(key) {
		case "auditID":
			e.id = c.Text()
		case "stage":
			e.stage = c.Text()
		case "requestURI":
			e.uri = c.Text()
		case "verb":
			e.verb = c.Text()
		case "user":
			e.scanUser(c)
		case "impersonatedUser":
			e.impersonated.scan(c)
		case "userAgent":
			e.userAgent = c.Text()
		case "objectRef":
			e.target.scan(c)
		case "responseStatus":
			e.scanStatus(c)
		case "requestObject":
			e.request.scan(c)
		case "responseObject":
			e.response.scan(c)
		case "requestReceivedTimestamp":
			e.received = c.Text()
		case "stageTimestamp":
			e.staged = c.Text()
		case "timestamp":
			// Log shippers add a field of this name, of any type.
			start := c.At
			e.timestamp = c.TextOrSkip()
			e.passOver(key, c.Data[start:c.At])
		case "annotations":
			e.scanAnnotations(c)
		case "level", "sourceIPs":
			c.Skip()
		default:
			e.mayBeFlattened = e.mayBeFlattened || bytes.HasPrefix(key, []byte("user")) || bytes.HasPrefix(key, []byte("responseStatus"))
			e.passOver(key, c.Skip())
		}
	}
}

// passOver leaves a member out of the event's size. Those of eventHead are among them, since the webhook omits these.
func (e *event) passOver(key, value []byte) {
	e.foreign += len(key) + len(`"":,`) + jsonscan.CompactLen(value)
}

func (e *event) scanUser(c *jsonscan.Cursor) {
	e.user.scan(c)
	e.hasUser = c.Err == nil || len(e.user.name) > 0
}

func (id *identity) scan(c *jsonscan.Cursor) {
	for more := id.scanUsual(c); more; more = c.NextMember() {
		switch string(c.Key()) {
		case "username":
			id.name = c.Text()
		case "groups":
			id.groups = c.Skip()
		case "extra":
			id.scanExtra(c)
		default:
			c.Skip()
		}
	}
}

// Some shippers escape slashes, and OpenShift's collector turns dots and slashes in keys into underscores.
func (id *identity) scanExtra(c *jsonscan.Cursor) {
	var canonical, session []byte
	for more := c.Object(); more; more = c.NextMember() {
		switch string(c.Key()) {
		case "authentication.kubernetes.io/node-name", `authentication.kubernetes.io\/node-name`, "authentication_kubernetes_io_node-name":
			if c.Array() {
				id.node = c.Text()
				c.Leave()
			}
		case "arn", "oid":
			id.principal = firstText(c)
		case "canonicalArn", "canonicalarn":
			canonical = firstText(c)
		case "sessionName", "sessionname":
			session = firstText(c)
		default:
			c.Skip()
		}
	}
	if len(id.principal) == 0 && len(canonical) > 0 {
		// The session tells a role's people apart, and a name made from a template from a fixed one.
		id.principal = canonical
		if role, _ := model.RoleOf(string(canonical)); role != "" && len(session) > 0 {
			id.principal = append([]byte(role+"/"), session...)
		}
	}
}

// firstText reads a list of strings, or the one string that a shipper has made of it.
func firstText(c *jsonscan.Cursor) []byte {
	value := jsonscan.Cursor{Data: c.Skip()}
	if bytes.HasPrefix(value.Data, []byte("[")) && !value.Array() {
		return nil
	}
	return value.TextOrSkip()
}

func (t *target) scan(c *jsonscan.Cursor) {
	for more := t.scanUsual(c); more; more = c.NextMember() {
		switch string(c.Key()) {
		case "resource":
			t.resource = c.Text()
		case "namespace":
			t.namespace = c.Text()
		case "name":
			t.name = c.Text()
		case "apiGroup":
			t.group = c.Text()
		case "apiVersion":
			t.version = c.Text()
		case "subresource":
			t.subresource = c.Text()
		default:
			c.Skip()
		}
	}
	if c.Err != nil {
		// Half a reference would misname the target. The URI still has all of it.
		*t = target{}
	}
}

func (e *event) scanStatus(c *jsonscan.Cursor) {
	if c.Expect(`{"metadata":{},"code":200}`) {
		e.code = 200
		return
	}
	for more := c.Object(); more; more = c.NextMember() {
		if string(c.Key()) != "code" {
			c.Skip()
		} else if code := c.Uint(math.MaxUint16); c.At < len(c.Data) {
			e.code = uint16(code)
		}
	}
}

func (e *event) scanAnnotations(c *jsonscan.Cursor) {
	for more := scanUsualAnnotations(c); more; more = c.NextMember() {
		switch key := c.Key(); string(key) {
		case "k8s.io/deprecated", `k8s.io\/deprecated`, "k8s_io_deprecated":
			e.deprecated = string(c.TextOrSkip()) == "true"
		case "k8s.io/removed-release", `k8s.io\/removed-release`, "k8s_io_removed-release":
			e.removedIn = c.TextOrSkip()
		case "audit.k8s.io/truncated", `audit.k8s.io\/truncated`, "audit_k8s_io_truncated":
			e.truncated = string(c.TextOrSkip()) == "true"
		default:
			if namesAWait(key) {
				e.addWait(c.TextOrSkip())
			} else {
				c.Skip()
			}
		}
	}
}

// namesAWait tells the latency annotations of time in which the apiserver does no work for the request.
func namesAWait(key []byte) bool {
	const prefix = "apiserver.latency.k8s.io"
	if len(key) <= len(prefix) || !bytes.HasPrefix(key, []byte("apiserver")) || string(key[10:17]) != "latency" {
		return false
	}
	switch string(bytes.TrimLeft(key[len(prefix):], `\/_`)) {
	case "apf-queue-wait", "mutating-webhook", "validating-webhook", "authentication", "authorization", "etcd", "response-write":
		return true
	}
	return false
}

func (e *event) addWait(text []byte) {
	var scratch []byte
	if wait, err := time.ParseDuration(string(jsonscan.Unescape(&scratch, text))); err == nil && wait > 0 {
		e.waited = min(e.waited+min(wait, time.Hour), time.Hour)
	}
}
