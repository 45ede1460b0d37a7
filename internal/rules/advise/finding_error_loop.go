package advise

import (
	"fmt"
	"net/http"
)

const (
	// client-go's backoffs have slowed to a retry or two a minute by the time that a habit counts as sustained.
	loopFailuresPerMinute = 10
	// A burst of this many is a loop, however soon it ends.
	stormFailures = 300
	// A denial that lasts this many minutes will not pass by itself, however gently it is retried.
	lastingDenialMinutes = 30
)

func detectErrorLoops(o *Observation) (found []verdict) {
	for i := range o.Objects {
		h := &o.Objects[i]
		if h.Code == 0 {
			continue
		}
		each := h.Requests / h.Replicas
		fast := (sustained(h) || each >= stormFailures) && perMinute(h, each) >= loopFailuresPerMinute
		denied := h.Code == http.StatusUnauthorized || h.Code == http.StatusForbidden
		if !fast && (!denied || h.Minutes < lastingDenialMinutes) {
			continue
		}
		v := against(h)
		v.avoidable, v.fix = 1, errorLoopFix(h.Code)
		if !denied {
			v.avoidable = beyondOneEvery(informerPeriod, h, h.Requests)
		}
		v.evidence = fmt.Sprintf("Got %d %s for %s %s %s.", h.Code, http.StatusText(int(h.Code)), h.Call.Verb, targetOf(h), howOften(h, h.Requests))
		found = append(found, v)
	}
	return found
}

func errorLoopFix(code uint16) string {
	switch code {
	case http.StatusUnauthorized:
		return "Renew the client's token or certificate, or remove the client. Projected tokens rotate, so read the file again."
	case http.StatusForbidden:
		return "Grant the missing RBAC rule or raise the quota, or remove the call. Back off exponentially on failure."
	case http.StatusNotFound:
		return "Create what is missing, or wait for it with a watch. Back off exponentially on failure."
	case http.StatusConflict:
		return "Use server-side apply or a patch, or read the object again before each retry. Check for a second writer."
	}
	return "Obey Retry-After, back off exponentially with jitter, and lower the client's QPS."
}
