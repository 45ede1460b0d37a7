package audit

import (
	"bytes"
	"errors"

	"github.com/kubetoll/kubetoll/ingest/internal/jsonscan"
	"github.com/kubetoll/kubetoll/internal/ground/lookup"
	"github.com/kubetoll/kubetoll/internal/model"
)

func (d *Decoder) callerPrint() (_ lookup.Print, weight int) {
	e := &d.event
	key := appendPart(d.key[:0], clip(e.user.name, maxUserBytes))
	key = appendPart(key, clip(e.user.groups, maxGroups*maxWordBytes))
	key = appendPart(key, clip(e.user.node, maxWordBytes))
	key = appendPart(key, clip(e.user.extraName(), maxUserBytes))
	key = appendPart(key, clip(e.impersonated.name, maxUserBytes))
	key = appendPart(key, clip(e.impersonated.groups, maxGroups*maxWordBytes))
	key = append(key, clip(e.userAgent, maxUserAgentBytes)...)
	d.key = key
	return d.printer.Of(key), cost(key)
}

func (d *Decoder) caller(key lookup.Print, weight int) (*model.Caller, error) {
	if caller, ok := d.callers.Get(key); ok {
		return caller, nil
	}
	e := &d.event
	groups, ok := d.groups(e.user.groups)
	impersonatedGroups, impersonatedOK := d.groups(e.impersonated.groups)
	if !ok || !impersonatedOK {
		return nil, errors.New("malformed event: a user's groups are not an array of strings")
	}
	caller := &model.Caller{
		User:               d.text(e.user.name, maxUserBytes),
		Groups:             groups,
		Node:               d.text(e.user.node, maxWordBytes),
		Impersonated:       d.text(e.impersonated.name, maxUserBytes),
		ImpersonatedGroups: impersonatedGroups,
		UserAgent:          d.text(e.userAgent, maxUserAgentBytes),
		Principal:          d.text(e.user.extraName(), maxUserBytes),
	}
	d.callers.Put(key, caller, weight)
	return caller, nil
}

// extraName is the principal where it adds something. A node's role does not.
func (id *identity) extraName() []byte {
	if len(id.principal) == 0 || bytes.Equal(id.principal, id.name) || bytes.HasPrefix(id.name, []byte("system:")) {
		return nil
	}
	return id.principal
}

func (d *Decoder) groups(array []byte) (groups []string, ok bool) {
	if len(array) == 0 {
		return nil, true
	}
	c := jsonscan.Cursor{Data: array}
	for more := c.Array(); more && len(groups) < maxGroups; more = c.NextElement() {
		if group := c.Text(); len(group) > 0 {
			groups = append(groups, d.text(group, maxWordBytes))
		}
	}
	return groups, c.Err == nil
}
