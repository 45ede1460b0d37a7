package advise

import (
	"fmt"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// The rates are a minute's.
const (
	// Reading settings every few seconds is common, and cheap while the object is small.
	hotGets      = 20
	hotLargeGets = 6
	largeObject  = 100_000
	// Leader election reads or renews its lock every 2 s in each replica, and replicas cannot always be told apart.
	hotLockCalls = 300
	// Many replicas may each be gentle, and together be a load.
	hotFleetGets = 600
)

func detectHotGets(o *Observation) (found []verdict) {
	for i := range o.Objects {
		h := &o.Objects[i]
		readsObject := h.Call.Subresource == "" || h.Call.Subresource == "status" || h.Call.Subresource == "scale"
		if h.Call.Verb != "get" || h.Code != 0 || !readsObject || !watchable(h.Call) || !sustained(h) {
			continue
		}
		v, rate := against(h), perMinute(h, h.Requests)
		limit := float64(hotGets)
		switch {
		case isLock(h):
			limit = hotLockCalls
		case o.meanUse(v).of(model.BytesDriver) >= largeObject:
			limit = hotLargeGets
		}
		if rate < limit*float64(h.Replicas) && (rate < hotFleetGets || isLock(h)) {
			continue
		}
		v.avoidable = beyondOneEvery(informerPeriod, h, h.Requests)
		v.evidence = fmt.Sprintf("Read %s %s.%s", targetOf(h), howOften(h, h.Requests), o.eachAnswer(v))
		v.fix = "Watch the object with fieldSelector=metadata.name=NAME, and keep it in memory."
		if h.Call.Group == "" && (h.Call.Resource == "configmaps" || h.Call.Resource == "secrets") {
			v.fix += " Or mount it as a volume, which the kubelet keeps fresh."
		}
		found = append(found, v)
	}
	return found
}

// isLock reports whether an object serves leader election. Older clients lock a ConfigMap or Endpoints.
func isLock(h *model.Habit) bool {
	switch h.Call.ResourceName() {
	case "leases.coordination.k8s.io":
		return true
	case "configmaps", "endpoints":
		return strings.Contains(h.Name, "leader") || strings.Contains(h.Name, "election") || strings.HasSuffix(h.Name, "-lock")
	}
	return false
}
