package advise

import (
	"fmt"
	"path"
)

func detectDeprecatedAPIs(o *Observation) (found []verdict) {
	for i := range o.Deprecated {
		h := &o.Deprecated[i]
		v := against(h)
		// The version is at fault, whatever is done with it.
		v.verb = anything
		fate := "No release removes it yet."
		if h.Call.RemovedIn != "" {
			fate = fmt.Sprintf("Kubernetes %s removes it.", h.Call.RemovedIn)
		}
		v.evidence = fmt.Sprintf("Called %s %s, which the apiserver marks as deprecated, in %s of its requests. %s",
			path.Join(h.Call.Group, h.Call.Version), h.Call.Resource, thousands(h.Requests), fate)
		v.fix = "Move to the API that replaces it, or upgrade the tool. The Warning header of each answer names the replacement."
		found = append(found, v)
	}
	return found
}
