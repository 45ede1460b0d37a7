package audit

import "github.com/kubetoll/kubetoll/ingest/internal/jsonscan"

// The apiserver writes fields in a fixed order and without spaces, and matching that layout is much
// faster than reading each name. Each function here enters an object, reads as far as the layout
// holds, and reports whether a member is left for the general loop, as Cursor.Object does.

func (e *event) scanUsual(c *jsonscan.Cursor) (more bool) {
	if !c.Expect(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":`) && !c.Expect(`{"level":`) {
		return c.Object()
	}
	c.TextOrSkip()
	if c.Expect(`,"auditID":`) {
		e.id = c.Text()
	}
	if c.Expect(`,"stage":`) {
		if e.stage = c.Text(); e.dropped() {
			c.Leave()
			return false
		}
	}
	if c.Expect(`,"requestURI":`) {
		e.uri = c.Text()
	}
	if c.Expect(`,"verb":`) {
		e.verb = c.Text()
	}
	if c.Expect(`,"user":`) {
		e.scanUser(c)
	}
	if c.Expect(`,"sourceIPs":[`) {
		c.Leave()
	}
	if c.Expect(`,"userAgent":`) {
		e.userAgent = c.Text()
	}
	if c.Expect(`,"objectRef":`) {
		e.target.scan(c)
	}
	if c.Expect(`,"responseStatus":`) {
		e.scanStatus(c)
	}
	if c.Expect(`,"requestReceivedTimestamp":`) {
		e.received = c.Text()
	}
	if c.Expect(`,"stageTimestamp":`) {
		e.staged = c.Text()
	}
	if c.Expect(`,"annotations":`) {
		e.scanAnnotations(c)
	}
	return c.NextMember()
}

func (id *identity) scanUsual(c *jsonscan.Cursor) (more bool) {
	if !c.Expect(`{"username":`) {
		return c.Object()
	}
	id.name = c.Text()
	if c.Expect(`,"uid":`) {
		c.TextOrSkip()
	}
	if c.Expect(`,"groups":`) {
		id.groups = c.Skip()
	}
	if c.Expect(`,"extra":`) {
		id.scanExtra(c)
	}
	return c.NextMember()
}

func (t *target) scanUsual(c *jsonscan.Cursor) (more bool) {
	if !c.Expect(`{"resource":`) {
		return c.Object()
	}
	t.resource = c.Text()
	if c.Expect(`,"namespace":`) {
		t.namespace = c.Text()
	}
	if c.Expect(`,"name":`) {
		t.name = c.Text()
	}
	if c.Expect(`,"uid":`) {
		c.TextOrSkip()
	}
	if c.Expect(`,"apiGroup":`) {
		t.group = c.Text()
	}
	if c.Expect(`,"apiVersion":`) {
		t.version = c.Text()
	}
	if c.Expect(`,"resourceVersion":`) {
		c.TextOrSkip()
	}
	if c.Expect(`,"subresource":`) {
		t.subresource = c.Text()
	}
	return c.NextMember()
}

func scanUsualAnnotations(c *jsonscan.Cursor) (more bool) {
	if !c.Expect(`{"authorization.k8s.io/decision":"allow","authorization.k8s.io/reason":`) {
		return c.Object()
	}
	c.TextOrSkip()
	return c.NextMember()
}
