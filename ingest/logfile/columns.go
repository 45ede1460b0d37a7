package logfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// eventColumns returns the fields of an event that a table, a warehouse or a search engine has
// flattened or respelled, or nil if the record is none.
func eventColumns(r record) record {
	prefix, ok := r.prefixOf("auditID")
	if !ok {
		return nil
	}
	row := r.within(prefix)
	if row.at("auditID") == nil || row.at("stage", "verb", "requestURI") == nil {
		return nil
	}
	return row
}

// readColumns puts an event together again. whole is the record that row is part of.
func (p *Parser) readColumns(row, whole record, s scope) {
	format := "events in columns"
	if whole.has("_ResourceId") || row.at("RequestReceivedTime", "RequestReceivedTimeUTC") != nil {
		format = "AKSAudit table"
	}
	s.origin = cmp.Or(p.origin(resourceIDOf(whole)), p.origin(logGroupOf(whole)), s.origin)
	if s.format == "" || s.format == "JSON records" {
		s.format = format
	}
	c := cellReader{row: row}
	stage, code, uri := stageNamed(c.text("stage")), c.code("responseStatus.code"), c.text("requestURI")
	var event builder
	event.setText("kind", "Event").setText("apiVersion", "audit.k8s.io/v1").setText("level", c.text("level")).
		setText("auditID", c.name("auditID")).setText("stage", stage).setText("requestURI", uri).setText("verb", c.verb()).
		set("user", c.user("user", code == http.StatusUnauthorized)).set("impersonatedUser", c.user("impersonatedUser", true)).
		set("sourceIPs", c.list("sourceIPs")).setText("userAgent", c.text("userAgent")).set("objectRef", c.objectRef(uri))
	if code != 0 {
		event.set("responseStatus", []byte(`{"metadata":{},"code":`+strconv.Itoa(code)+"}"))
	}
	// Of a flattened body an export has only parts, which would understate its size.
	event.setObject("requestObject", row.at("requestObject")).setObject("responseObject", row.at("responseObject"))

	received, ended := c.time("requestReceivedTimestamp", "RequestReceivedTime"), c.time("stageTimestamp", "StageReceivedTime")
	if received.IsZero() && c.err == nil {
		around := cellReader{row: whole}
		if received = around.time(wrapperTimeFields...); !ended.IsZero() {
			received = ended
		} else if received.IsZero() {
			c.fail("requestReceivedTimestamp", cmp.Or(errors.Unwrap(around.err), errNoTime))
		}
		received.coarse = true
	}
	event.setText("requestReceivedTimestamp", received.text()).setText("stageTimestamp", ended.text()).
		set("annotations", c.labels("annotations", annotation))
	p.converted(&event, received, c.err, s)
}

// converted takes an event that was put together from another record, unless that had a problem.
func (p *Parser) converted(event *builder, received stamp, problem error, s scope) {
	text := event.object()
	_, counts, err := p.decoder.DecodeFirst(text, p.slot())
	if err = cmp.Or(problem, err); err != nil {
		p.reject(text, s, err)
		return
	}
	if received.coarse {
		// The time is part of a request's key, so an exact copy would be charged beside this one.
		p.slot().Flaws |= model.InferredTime
	}
	if s.entryBytes > 0 {
		p.slot().LoggedBytes = uint32(s.entryBytes)
	}
	if received.zoneless {
		s.format += " (times have no zone, and are taken as UTC)"
	}
	p.accept(counts, &s)
}

func stageNamed(text string) string {
	for _, stage := range [...]string{"RequestReceived", "ResponseStarted", "ResponseComplete", "Panic"} {
		if strings.EqualFold(text, stage) {
			return stage
		}
	}
	return text
}

func (c *cellReader) verb() string {
	verb := strings.ToLower(c.text("verb"))
	if strings.Trim(verb, "abcdefghijklmnopqrstuvwxyz") != "" {
		c.fail("verb", errors.New("is not a word"))
	}
	return verb
}

// user fails without one, unless that is optional: the request would be charged to nobody, in silence.
func (c *cellReader) user(path string, optional bool) []byte {
	name, whole := c.name(path+".username", path+".name"), embedded(c.row.at(path))
	switch {
	case name != "", hasPrefix(whole, "{") && json.Valid(whole):
	case bytes.ContainsRune(whole, '{'):
		c.fail(path, errors.New("holds no JSON object: cast it to JSON, or export "+path+".username as a column"))
	case whole != nil:
		name = c.name(path)
	case !optional:
		c.fail(path+".username", errNoUser)
	}
	var user builder
	return user.setText("username", name).set("groups", c.list(path+".groups")).set("extra", c.labels(path+".extra", listOf)).objectIfAny()
}

var namespacedPath = regexp.MustCompile(`^/(?:api|apis/[^/]+)/[^/]+(?:/watch)?(?:/namespaces/([^/?]+))?(?:/([^/?]+)(?:/([^/?]+))?)?`)

// objectRef takes the namespace and the name from the URI where that has them, since a spreadsheet
// turns a cell such as 0042, 1e5 or mar-1 into a number or a date.
func (c *cellReader) objectRef(uri string) []byte {
	ref := cellReader{row: c.row.under("objectRef")}
	defer func() { c.err = cmp.Or(c.err, ref.err) }()
	resource := ref.text("resource")
	if resource == "" {
		if uri == "" {
			c.fail("requestURI", errors.New("is missing, and so is objectRef.resource"))
		}
		return nil
	}
	var namespace, name string
	if m := namespacedPath.FindStringSubmatch(uri); m != nil {
		if namespace = m[1]; m[2] == resource {
			name, _ = url.PathUnescape(m[3]) // The cell stands in for a name that is broken.
		}
	}
	if namespace == "" {
		namespace = ref.name("namespace")
	}
	return new(builder).setText("resource", resource).setText("namespace", namespace).setText("name", cmp.Or(name, ref.text("name"))).
		setText("apiGroup", ref.text("apiGroup")).setText("apiVersion", ref.text("apiVersion")).setText("subresource", ref.text("subresource")).object()
}
