package advise

import (
	"fmt"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

func controlPlaneClients() []string {
	return []string{"kube-apiserver", "kube-controller-manager", "cloud-controller-manager", "kube-scheduler", "kubelet", "kube-proxy"}
}

func detectForgedAgents(o *Observation) (found []verdict) {
	for i := range o.Claims {
		h := &o.Claims[i]
		// Only administrators can run in kube-system, where a second scheduler or a cloud's controllers belong.
		outsider := h.Class.Kind == model.PersonCaller || h.Class.Kind == model.TenantCaller && h.Class.Home != "kube-system"
		if !outsider || !slices.Contains(controlPlaneClients(), h.Class.Client) {
			continue
		}
		found = append(found, verdict{
			Habit: h, verb: anything, resource: anything, requests: h.Requests,
			evidence: fmt.Sprintf("Sent the user agent %.100q in %s of its requests, but did not authenticate as the control plane.",
				h.Caller.UserAgent, thousands(h.Requests)),
			fix: "Find out who runs it: it hides from dashboards that group by user agent. Give it a name of its own, " +
				"or list it under `shared` if it really serves the cluster.",
		})
	}
	return found
}
