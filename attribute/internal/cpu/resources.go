package cpu

import (
	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/attribute/internal/meter"
)

// What is assumed without counters. Since Kubernetes 1.31 the cache answers consistent lists,
// if etcd is recent. kubectl names a field manager in its plain patches too.
const (
	usuallyFromEtcd = 0.2
	usuallyApplies  = 0.7
)

// logged is what the log holds of one resource.
type logged struct {
	lists, scanned, consistentScanned float64
	patches, managedPatches           float64
}

func (g *logged) add(load *Load) {
	op, requests := load.Op, float64(load.Requests)
	switch {
	case load.Outcome == kube.Refused:
	case op.Verb == "list":
		scanned := requests * float64(load.Work.Scanned)
		g.lists, g.scanned = g.lists+requests, g.scanned+scanned
		if !op.FromCache {
			g.consistentScanned += scanned
		}
	case op.Verb == "patch":
		g.patches += requests
		if op.FieldManager {
			g.managedPatches += requests
		}
	}
}

// counted is what the request metric holds of one resource.
type counted struct{ lists, patches, applies float64 }

func countedByResource(m *meter.Meter) map[string]counted {
	all := map[string]counted{}
	for _, cell := range m.Cells {
		if cell.Verb != "LIST" && cell.Verb != "PATCH" {
			continue
		}
		name, requests := kube.StoredName(cell.Group, cell.Resource), 0.0
		for _, window := range cell.Windows {
			requests += window.Requests
		}
		own := all[name]
		if cell.Verb == "LIST" {
			own.lists += requests
		} else {
			own.patches, own.applies = own.patches+requests, own.applies+cell.Applies
		}
		all[name] = own
	}
	return all
}

// resourcesOf finds how each resource of the loads is served.
func (hs *Habits) resourcesOf(loads Loads) map[string]*resource {
	inLog := map[string]*logged{}
	for load := range loads {
		if inLog[load.Op.Stored] == nil {
			inLog[load.Op.Stored] = &logged{}
		}
		inLog[load.Op.Stored].add(load)
	}
	inMetrics, resources := countedByResource(hs.meter), map[string]*resource{}
	for name, own := range inLog {
		r := hs.usualResource(name)
		r.allowForCounters(own, inMetrics[name], hs.meter.Lists(name))
		resources[name] = r
	}
	return resources
}

func (hs *Habits) usualResource(name string) *resource {
	r := &resource{profile: kube.ProfileOf(name), fromEtcd: usuallyFromEtcd, scans: 1, applies: usuallyApplies}
	r.rates = &hs.costs.perKB[contentOf(&r.profile)]
	if name == kube.Events { // They have no cache.
		r.fromEtcd = 1
	}
	return r
}

// allowForCounters compares means, since the counters and the log need not cover the same time.
func (r *resource) allowForCounters(log *logged, metrics counted, windows []meter.Lists) {
	if log.managedPatches > 0 && metrics.patches > 0 {
		r.applies = min(1, metrics.applies/metrics.patches*log.patches/log.managedPatches)
	}
	var inCache, inEtcd float64
	for _, window := range windows {
		inCache, inEtcd = inCache+window.Cache.Scanned, inEtcd+window.Storage.Scanned
	}
	// The apiserver fills its cache by a list that no request metric counts, which matters beside a few.
	const leastLists, mostCorrection = 3, 20
	if inCache+inEtcd == 0 || log.scanned == 0 || metrics.lists < leastLists {
		return
	}
	scans := (inCache + inEtcd) / metrics.lists / (log.scanned / log.lists)
	r.scans, r.counted = max(1.0/mostCorrection, min(mostCorrection, scans)), true
	if log.consistentScanned > 0 {
		r.fromEtcd = min(1, inEtcd/(inCache+inEtcd)*log.scanned/log.consistentScanned)
	}
}
