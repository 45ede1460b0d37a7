package audit

import (
	"bytes"
	"encoding/binary"

	"github.com/kubetoll/kubetoll/ingest/internal/jsonscan"
	"github.com/kubetoll/kubetoll/internal/model"
)

// setCall fills the request's Call and selectors.
func (d *Decoder) setCall(request *model.Request) {
	e := &d.event
	t := &e.target
	path, rawQuery := e.uri, []byte(nil)
	if at := bytes.IndexByte(path, '?'); at >= 0 {
		path, rawQuery = path[:at], path[at+1:]
	}
	path = jsonscan.Unescape(&d.uri, clip(path, maxSelectorBytes))
	if len(t.resource) == 0 {
		*t = parseRoute(path).target
	} else if slash := bytes.IndexByte(t.version, '/'); slash >= 0 && len(t.group) == 0 {
		// Before Kubernetes 1.8 the group was part of the version.
		t.group, t.version = bytes.TrimSuffix(t.version[:slash], []byte(`\`)), t.version[slash+1:]
	}

	var traits model.Traits
	var limit uint32
	if len(t.resource) > 0 {
		traits = routeTraits(e, path)
		q := parseQuery(rawQuery, t.subresource, &d.unescaped)
		traits |= q.traits(e)
		limit = q.pageSize(e.verb)
		request.LabelSelector, request.FieldSelector = d.selector(q.labelSelector), d.selector(q.fieldSelector)
		if len(q.continued) > 0 && string(e.verb) == "list" {
			request.Owner = q.cursor()
		}
		path = nil
	}
	if e.deprecated {
		traits |= model.Deprecated
	}

	key := binary.LittleEndian.AppendUint64(d.key[:0], uint64(limit)<<16|uint64(traits))
	for _, part := range [...][]byte{e.verb, t.group, t.version, t.resource, t.subresource, e.removedIn, path} {
		key = appendPart(key, clip(part, maxWordBytes))
	}
	d.key = key
	keyPrint := d.printer.Of(key)
	if request.Call, _ = d.calls.Get(keyPrint); request.Call != nil {
		return
	}
	request.Call = &model.Call{
		Verb:        d.text(e.verb, maxWordBytes),
		Group:       d.text(t.group, maxWordBytes),
		Version:     d.text(t.version, maxWordBytes),
		Resource:    d.text(t.resource, maxWordBytes),
		Subresource: d.text(t.subresource, maxWordBytes),
		Path:        clean(path, maxWordBytes),
		RemovedIn:   d.text(e.removedIn, maxWordBytes),
		Limit:       limit,
		Traits:      traits,
	}
	d.calls.Put(keyPrint, request.Call, cost(key))
}

func routeTraits(e *event, path []byte) (traits model.Traits) {
	named := len(e.target.name) > 0
	switch string(e.verb) {
	case "watch":
		route := parseRoute(path)
		if named = len(route.name) > 0; route.legacyWatch {
			traits = model.LegacyWatchPath
		}
	case "list", "create", "deletecollection":
		// Here a name may also come from a field selector or from the body.
		named = named && (len(e.target.subresource) > 0 || len(parseRoute(path).name) > 0)
	}
	if named {
		traits |= model.NamedInPath
	}
	return traits
}

type route struct {
	target
	legacyWatch bool
}

// parseRoute reads a resource's path as the apiserver does. Any other path gives no resource.
func parseRoute(path []byte) (r route) {
	rest := bytes.Trim(path, "/")
	next := func() (segment []byte) {
		segment, rest, _ = bytes.Cut(rest, []byte("/"))
		return segment
	}
	switch string(next()) {
	case "api":
	case "apis":
		r.group = next()
	default:
		return route{}
	}
	r.version, r.resource = next(), next()
	if r.legacyWatch = string(r.resource) == "watch"; r.legacyWatch {
		r.resource = next()
	}
	r.name, r.subresource = next(), next()
	if string(r.resource) == "namespaces" {
		r.namespace = r.name
		if len(r.subresource) > 0 && string(r.subresource) != "status" && string(r.subresource) != "finalize" {
			r.resource, r.name, r.subresource = r.subresource, next(), next()
		}
	}
	if len(r.resource) == 0 {
		return route{}
	}
	return r
}
