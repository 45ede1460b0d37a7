package advise

import (
	"fmt"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	// Below this many objects, a scan costs about what any request does.
	largeScan = 200
	// A selector is narrow if it keeps one object in this many, or fewer. What it keeps is known only roughly.
	narrowSelector = 5
)

func detectWastefulScans(o *Observation) (found []verdict) {
	scans := map[model.ScanKey]model.Scan{}
	for _, scan := range o.Scans {
		scans[scan.ScanKey] = scan
	}
	for i := range o.Collections {
		c := &o.Collections[i]
		scan := scans[model.ScanKey{User: c.Class.Name, Resource: c.Call.ResourceName(), Namespace: c.Namespace, Selectors: selectorsOf(&c.Habit)}]
		if scan.Requests == 0 || !listsWithoutWatching(c) || !listsRepeatedly(c) || !watchable(c.Call) {
			continue
		}
		v := againstLists(c)
		eachList := func(sum int64) float64 {
			return float64(sum) / float64(scan.Requests) * float64(v.requests) / float64(v.lists)
		}
		scanned, returned := eachList(scan.Scanned), eachList(scan.Returned)
		if scanned < largeScan || returned*narrowSelector > scanned {
			continue
		}
		// The caller's other lists of this resource may be nothing like these.
		v.used = &model.Quantities{Requests: scan.Requests * model.OneRequest, Bytes: scan.Bytes, CPUMicros: scan.CPUMicros}
		v.avoidable = beyondOneEvery(informerPeriod, &c.Habit, c.Requests)
		v.evidence = fmt.Sprintf("Listed %s %s. Each list goes through about %s objects to return %s, and takes %s of CPU.",
			targetOf(&c.Habit), howOften(&c.Habit, c.Requests), thousands(int64(scanned+0.5)), thousands(int64(returned+0.5)),
			roughly(model.Micros(eachList(scan.CPUMicros))))
		v.fix = scanFix(c)
		found = append(found, v)
	}
	return found
}

func scanFix(c *model.CollectionHabit) string {
	fix := "Labels have no index, so neither a selector nor a page limit shortens the scan. "
	if c.LabelSelector == "" {
		fix = "These fields have no index, so neither a selector nor a page limit shortens the scan. "
	}
	if c.Namespace == "" {
		fix += "If the objects are in known namespaces, list just those. Or get"
	} else {
		fix += "Get"
	}
	fix += " them by name, or list once and watch with the same selector, as an informer does."
	if !c.Call.Traits.Has(model.AnyVersion) {
		fix += " Before Kubernetes 1.31, resourceVersion=0 at least moves the scan from etcd to the cache."
	}
	return fix
}
