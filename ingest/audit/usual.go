package audit

import "github.com/kubetoll/kubetoll/ingest/internal/jsonscan"

// The apiserver writes fields in a fixed order and without spaces, and matching that layout is much
// faster than reading each name. Each function here enters an object, reads as far as the layout
// holds, and reports whether a member is left for the general loop, as Cursor.Object does.

const eventHead = `"kind":"Event","apiVersion":"audit.k8s.io/v1",`

func (e *event) scanUsual(c *jsonscan.Cursor) (more bool) {
	if e.headed = c.Expect(`{` + eventHead + `"level":`); !e.headed && !c.Expect(`{"level":`) {
		return c.Object()
	}
	c.TextOrSkip()
	if e.packed = c.Expect(`,"auditID":`); e.packed {
		e.id = c.Text()
	}
	if c.Expect(`,"stage":`) {
		if e.stage = c.Text(); e.unanswered() && e.packed && e.skipToTime(c) {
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

// skipToTime leaves an event of which only the time is still wanted, if it ends with its two times.
func (e *event) skipToTime(c *jsonscan.Cursor) bool {
	const key, timeBytes = `"requestReceivedTimestamp":"`, len("2006-01-02T15:04:05.000000Z")
	rest := *c
	rest.Leave()
	at := rest.At - len(`","stageTimestamp":""}`) - 2*timeBytes
	if rest.Err != nil || at-len(key) < c.At || string(c.Data[at-len(key):at]) != key {
		return false
	}
	e.received, *c = c.Data[at:at+timeBytes], rest
	return true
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
