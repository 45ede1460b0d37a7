package advise

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	// A list that is paged or filtered, as kubectl's are, must be repeated this much more to count.
	halfBoundedFactor = 3
	// How much a selector or a metadata-only list would leave out cannot be seen from outside.
	assumedFilterSaving = 0.5
)

func detectClusterWideLists(o *Observation) (found []suspicion) {
	for i := range o.Collections {
		c := &o.Collections[i]
		// Replicas that start together each list once, and some policies log their watches only when those end.
		startingUp := c.Last-c.First < model.Minute && c.Requests < pollingLists*c.Replicas
		if !o.listsWithoutWatching(c) || !scansCluster(&c.Habit) || startingUp {
			continue
		}
		unpaged, unfiltered := 2*c.Unpaged > c.Requests, c.LabelSelector == "" && c.FieldSelector == ""
		repeated := c.Requests >= halfBoundedFactor*o.Filter.Lists && sustained(&c.Habit)
		s := suspectLists(c)
		var lacks string
		switch {
		case unpaged && unfiltered:
			lacks, s.avoidable = "no page limit and no selector", assumedFilterSaving
			s.fix = "Page with limit=500 and no resourceVersion=0. Narrow the list with a namespace or a selector, or ask for metadata only."
		case unfiltered && repeated:
			lacks, s.avoidable = "no selector", assumedFilterSaving
			s.fix = "Narrow the list with a namespace or a selector, or ask for metadata only (PartialObjectMetadataList)."
		case unpaged && repeated:
			lacks = "no page limit"
			s.fix = "Page with limit=500, or list one namespace. The apiserver reads every object to apply this selector."
		default:
			continue
		}
		s.evidence = fmt.Sprintf("Listed %s %s, with %s.%s", targetOf(&c.Habit), howOften(&c.Habit, c.Requests), lacks, o.eachAnswer(s))
		found = append(found, s)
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
