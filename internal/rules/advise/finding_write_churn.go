package advise

import (
	"fmt"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Heartbeats and status reports come every 10 s, and an operator in the middle of a rollout writes about twice as often.
const churnWritesPerMinute = 15

func detectWriteChurn(o *Observation) (found []verdict) {
	for i := range o.Objects {
		h := &o.Objects[i]
		if h.Call.Verb != "update" && h.Call.Verb != "patch" || h.Code != 0 || h.Call.Traits.Has(model.DryRun) || !sustained(h) {
			continue
		}
		limit := float64(churnWritesPerMinute)
		if isLock(h) {
			// Only the leader writes, so its 30 renewals a minute do not multiply.
			limit = hotLockCalls / 2
		}
		if perMinute(h, h.Requests) < limit {
			continue
		}
		v := against(h)
		v.avoidable = beyondOneEvery(model.Minute, h, h.Requests)
		v.evidence = fmt.Sprintf("Wrote %s %s. Each change goes to etcd and to every watcher.", targetOf(h), howOften(h, h.Requests))
		v.fix = "Write only when something has changed, and keep timestamps and counters out of the object. " +
			"Check that the controller does not react to its own writes, or fight another one."
		found = append(found, v)
	}
	return found
}
