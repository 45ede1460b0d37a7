package advise

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/kubetoll/kubetoll/internal/model"
)

func thousands(n int64) string { return humanize.Comma(n) }

// roughly words a length of time: "0.4 s", "45 s", "12 min", "5.5 h".
func roughly(length model.Micros) string {
	seconds := float64(length) / float64(model.Second)
	switch {
	case seconds < 0.1:
		return fmt.Sprintf("%.0f ms", seconds*1000)
	case seconds < 10:
		return fmt.Sprintf("%.1f s", seconds)
	case seconds < 120:
		return fmt.Sprintf("%.0f s", seconds)
	case seconds < 7200:
		return fmt.Sprintf("%.0f min", seconds/60)
	}
	return humanize.FtoaWithDigits(seconds/3600, 1) + " h"
}

// howOften words some of a habit's requests: "37 times in 4 min, every 6.5 s".
func howOften(h *model.Habit, requests int64) string {
	span := h.Last - h.First
	text := fmt.Sprintf("%s times in %s, every %s on average", thousands(requests), roughly(span), roughly(span/model.Micros(max(requests-1, 1))))
	if h.Replicas > 1 {
		text += fmt.Sprintf(", from %s replicas", thousands(h.Replicas))
	}
	return text
}

// targetOf words what a habit's requests were for: "configmaps web/flags", "pods in web with app=cart".
func targetOf(h *model.Habit) string {
	text := cmp.Or(h.Call.ResourceName(), h.Call.Path)
	switch {
	case h.Name != "" && h.Namespace != "" && h.Call.Resource != "namespaces":
		return text + " " + h.Namespace + "/" + h.Name
	case h.Name != "":
		return text + " " + h.Name
	case h.Namespace != "":
		text += " in " + h.Namespace
	case h.Call.Verb == "list" || h.Call.Verb == "watch":
		text += " across the cluster"
	}
	if selectors := selectorsOf(h); selectors != "" {
		text += fmt.Sprintf(" with %.120s", selectors)
	}
	return text
}

func selectorsOf(h *model.Habit) string {
	return strings.Trim(h.LabelSelector+","+h.FieldSelector, ",")
}

// eachAnswer words the mean size of a verdict's answers, as a sentence to append. A list's answer is all of its pages.
func (o *Observation) eachAnswer(v verdict) string {
	size := o.meanUse(v).of(model.BytesDriver)
	switch {
	case size < 1:
		return ""
	case v.lists > 0 && v.requests > v.lists:
		pages := float64(v.requests) / float64(v.lists)
		return fmt.Sprintf(" A list is about %s, in %s pages.", humanize.Bytes(uint64(size*pages)), humanize.FtoaWithDigits(max(pages, 1.1), 1))
	}
	return fmt.Sprintf(" An answer is about %s.", humanize.Bytes(uint64(size)))
}
