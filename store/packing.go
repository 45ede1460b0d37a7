package store

import (
	"strconv"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// The packed columns of request_facts join their fields with NUL, and groups with line feeds.
// The `requests` view relies on the order of the fields.
const (
	fieldSeparator = "\x00"
	groupSeparator = "\n"
)

func packCaller(c *model.Caller) string {
	packed := strings.Join([]string{
		c.UserAgent, strings.Join(c.Groups, groupSeparator), c.Node,
		c.Impersonated, strings.Join(c.ImpersonatedGroups, groupSeparator),
	}, fieldSeparator)
	if c.Principal != "" {
		packed += fieldSeparator + c.Principal
	}
	return packed
}

func unpackCaller(user, packed string) *model.Caller {
	var f [6]string
	unpack(packed, f[:])
	return &model.Caller{
		User: user, UserAgent: f[0], Groups: unpackGroups(f[1]), Node: f[2],
		Impersonated: f[3], ImpersonatedGroups: unpackGroups(f[4]), Principal: f[5],
	}
}

func unpackGroups(packed string) []string {
	if packed == "" {
		return nil
	}
	return strings.Split(packed, groupSeparator)
}

func packCall(c *model.Call) string {
	return strings.Join([]string{
		c.Verb, c.Group, c.Version, c.Resource, c.Subresource, c.Path, c.RemovedIn,
		strconv.FormatUint(uint64(c.Limit), 10), strconv.FormatUint(uint64(c.Traits), 10),
	}, fieldSeparator)
}

func unpackCall(packed string) *model.Call {
	var f [9]string
	unpack(packed, f[:])
	// packCall wrote both numbers.
	limit, _ := strconv.ParseUint(f[7], 10, 32)
	traits, _ := strconv.ParseUint(f[8], 10, 16)
	return &model.Call{
		Verb: f[0], Group: f[1], Version: f[2], Resource: f[3], Subresource: f[4], Path: f[5], RemovedIn: f[6],
		Limit: uint32(limit), Traits: model.Traits(traits),
	}
}

func packDetails(r *model.Request) string {
	if r.LabelSelector == "" && r.FieldSelector == "" && r.Owner == "" {
		return ""
	}
	return r.LabelSelector + fieldSeparator + r.FieldSelector + fieldSeparator + r.Owner
}

func unpackDetails(packed string, r *model.Request) {
	var f [3]string
	unpack(packed, f[:])
	r.LabelSelector, r.FieldSelector, r.Owner = f[0], f[1], f[2]
}

func unpack(packed string, fields []string) {
	for i := 0; i < len(fields) && packed != ""; i++ {
		fields[i], packed, _ = strings.Cut(packed, fieldSeparator)
	}
}

// The caches of callers and calls are bounded, since clients choose user agents and paths.
const (
	// Enough for some 50,000 service accounts.
	callerCacheBytes = 24 << 20
	callCacheBytes   = 2 << 20
	// cachedValueBytes is what a value costs beyond its text.
	cachedValueBytes = 200
)
