package audit

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"math"
	"strings"

	"github.com/kubetoll/kubetoll/ingest/internal/jsonscan"
	"github.com/kubetoll/kubetoll/internal/model"
)

// The apiserver reads at most 1 MiB of a request's line and headers.
const maxQueryBytes = 1 << 20

// query holds the parameters that shape a request's cost, still percent-encoded. An absent one is nil.
type query struct {
	labelSelector, fieldSelector, limit, continued []byte
	resourceVersion, sendInitialEvents             []byte
	dryRun, fieldManager                           []byte
}

// parseQuery's result points into escaped or scratch.
func parseQuery(escaped, subresource []byte, scratch *[]byte) (q query) {
	if len(escaped) == 0 {
		return q
	}
	switch string(subresource) {
	case "exec", "attach", "portforward", "proxy":
		// These queries are meant for the workload, and may hold secrets.
		return q
	}
	for rest := jsonscan.Unescape(scratch, clip(escaped, maxQueryBytes)); len(rest) > 0; {
		var pair []byte
		pair, rest, _ = bytes.Cut(rest, []byte("&"))
		name, value, found := bytes.Cut(pair, []byte("="))
		if !found {
			value = pair[len(pair):]
		}
		if field := q.field(name); field != nil && *field == nil {
			*field = value
		}
	}
	return q
}

func (q *query) field(name []byte) *[]byte {
	switch string(name) {
	case "labelSelector":
		return &q.labelSelector
	case "fieldSelector":
		return &q.fieldSelector
	case "limit":
		return &q.limit
	case "continue":
		return &q.continued
	case "resourceVersion":
		return &q.resourceVersion
	case "sendInitialEvents":
		return &q.sendInitialEvents
	case "dryRun":
		return &q.dryRun
	case "fieldManager":
		return &q.fieldManager
	}
	return nil
}

func (q *query) traits(e *event) (traits model.Traits) {
	set := func(trait model.Traits, holds bool) {
		if holds {
			traits |= trait
		}
	}
	anyVersion := string(q.resourceVersion) == "0"
	switch string(e.verb) {
	case "get":
		set(model.AnyVersion, anyVersion)
	case "list":
		set(model.AnyVersion, anyVersion)
		set(model.Continued, len(q.continued) > 0)
	case "watch":
		set(model.AnyVersion, anyVersion)
		if q.sendInitialEvents == nil {
			set(model.InitialEvents|model.UnaskedList, anyVersion || len(q.resourceVersion) == 0)
		} else {
			set(model.InitialEvents, string(q.sendInitialEvents) != "0" && !bytes.EqualFold(q.sendInitialEvents, []byte("false")))
		}
	case "delete", "deletecollection":
		set(model.DryRun, len(q.dryRun) > 0 || e.request.dryRun)
	default:
		set(model.DryRun, len(q.dryRun) > 0)
		set(model.FieldManager, len(q.fieldManager) > 0)
	}
	return traits
}

func (q *query) pageSize(verb []byte) uint32 {
	if string(verb) != "list" {
		return 0
	}
	var size uint64
	for _, digit := range q.limit {
		if digit-'0' > 9 {
			return 0
		}
		size = min(size*10+uint64(digit-'0'), math.MaxUint32)
	}
	return uint32(size)
}

// cursor names the namespace in which a later page of a cluster-wide list begins, as Request.Owner does, or is empty.
// The continue token holds the key of the last object before the page.
func (q *query) cursor() string {
	const maxTokenBytes, maxNamespaceBytes = 1024, 63
	if len(q.continued) > maxTokenBytes {
		return ""
	}
	var token struct{ Start string }
	text, err := base64.RawURLEncoding.AppendDecode(nil, q.continued)
	if err != nil || json.Unmarshal(text, &token) != nil {
		return ""
	}
	namespace, _, found := strings.Cut(strings.TrimPrefix(token.Start, "/"), "/")
	if !found || namespace == "" || len(namespace) > maxNamespaceBytes || strings.Trim(namespace, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return ""
	}
	return model.CursorPrefix + namespace
}

// selector undoes percent-encoding. A broken escape stays as it is.
func (d *Decoder) selector(encoded []byte) string {
	if len(encoded) == 0 {
		return ""
	}
	out := d.key[:0]
	for at := 0; at < len(encoded) && len(out) < 2*maxSelectorBytes; at++ {
		b := encoded[at]
		if b == '+' {
			b = ' '
		} else if b == '%' && at+2 < len(encoded) {
			var decoded [1]byte
			if _, err := hex.Decode(decoded[:], encoded[at+1:at+3]); err == nil {
				b, at = decoded[0], at+2
			}
		}
		out = append(out, b)
	}
	d.key = out
	if len(out) <= maxSelectorBytes && isPlain(out) {
		return d.arena.copy(out)
	}
	return clean(out, maxSelectorBytes)
}
