package advise

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// How much a selector or a metadata-only list would leave out cannot be seen from outside.
const assumedFilterSaving = 0.5

func detectClusterWideLists(o *Observation) (found []verdict) {
	for i := range o.Collections {
		c := &o.Collections[i]
		// Replicas that start together each list once, and some policies log their watches only when those end.
		startingUp := c.Last-c.First < model.Minute && c.Requests < pollingLists*c.Replicas
		if !listsWithoutWatching(c) || !scansCluster(&c.Habit) || startingUp {
			continue
		}
		unpaged, unfiltered := 2*c.Unpaged > c.Requests, c.LabelSelector == "" && c.FieldSelector == ""
		// A list that is paged or filtered, as kubectl's are, must be repeated more to count.
		repeated := listsRepeatedly(c)
		v := againstLists(c)
		var lacks string
		switch {
		case unpaged && unfiltered:
			lacks, v.avoidable, v.sameRequests = "no page limit and no selector", assumedFilterSaving, true
			v.fix = "Page with limit=500 and no resourceVersion=0. Narrow the list with a namespace or a selector, or ask for metadata only."
		case unfiltered && repeated:
			lacks, v.avoidable, v.sameRequests = "no selector", assumedFilterSaving, true
			v.fix = "Narrow the list with a namespace or a selector, or ask for metadata only (PartialObjectMetadataList)."
		case unpaged && repeated:
			lacks = "no page limit"
			v.fix = "Page with limit=500, or list one namespace. The apiserver reads every object to apply this selector."
		default:
			continue
		}
		v.evidence = fmt.Sprintf("Listed %s %s, with %s.%s", targetOf(&c.Habit), howOften(&c.Habit, c.Requests), lacks, o.eachAnswer(v))
		found = append(found, v)
	}
	return found
}

// scansCluster reports whether a list makes the apiserver go through a collection that grows with the cluster.
func scansCluster(h *model.Habit) bool {
	indexed := h.Name != "" || strings.Contains(h.FieldSelector, "spec.nodeName=")
	small := slices.Contains([]string{
		"namespaces", "apiservices", "storageclasses", "csidrivers", "ingressclasses", "priorityclasses", "runtimeclasses",
		"mutatingwebhookconfigurations", "validatingwebhookconfigurations", "flowschemas", "prioritylevelconfigurations",
	}, h.Call.Resource)
	return h.Namespace == "" && !indexed && !small && watchable(h.Call)
}
