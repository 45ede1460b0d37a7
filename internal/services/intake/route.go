package intake

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Route says where log entries go. The zero value sends each to the cluster that it names, or else to the default one.
type Route struct {
	// Only takes every entry, and Otherwise those that name no cluster.
	Only, Otherwise string
	// Since drops earlier requests.
	Since model.Micros
}

// Router is a Sink for parsed logs that keeps a tally of each cluster.
type Router struct {
	writer *Writer
	route  Route

	mutex   sync.Mutex
	tallies map[string]*Tally
}

// Router returns a Router that writes to w.
func (w *Writer) Router(route Route) *Router {
	return &Router{writer: w, route: route, tallies: map[string]*Tally{}}
}

// Write stores the batches' requests and rejects, whatever their Cluster.
func (r *Router) Write(ctx context.Context, batches ...model.Batch) error {
	var (
		routed  []model.Batch
		indexes = map[string]int{}
		fromGKE = map[string]bool{}
	)
	for i := range batches {
		for origin, run := range batches[i].ByOrigin() {
			if run.Requests = r.recent(run.Requests); len(run.Requests)+len(run.Rejects) == 0 {
				continue
			}
			cluster, err := r.clusterOf(ctx, origin, len(run.Requests) > 0)
			if err != nil {
				return err
			}
			if at, seen := indexes[cluster]; seen {
				routed[at].Requests, routed[at].Rejects = append(routed[at].Requests, run.Requests...), append(routed[at].Rejects, run.Rejects...)
			} else {
				run.Cluster, indexes[cluster] = cluster, len(routed)
				routed = append(routed, run)
			}
			if origin != nil && origin.Provider == model.GKE {
				fromGKE[cluster] = true
			}
		}
	}
	if len(routed) == 0 {
		return nil
	}
	if err := r.writer.Write(ctx, routed...); err != nil {
		return err
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, batch := range routed {
		if batch.Answered() > 0 {
			r.tallies[batch.Cluster] = cmp.Or(r.tallies[batch.Cluster], &Tally{Cluster: batch.Cluster})
			r.tallies[batch.Cluster].add(batch.Requests, fromGKE[batch.Cluster])
		}
	}
	return nil
}

func (r *Router) recent(requests []model.Request) []model.Request {
	early := func(request model.Request) bool { return request.Received < r.route.Since }
	if r.route.Since == 0 || !slices.ContainsFunc(requests, early) {
		return requests
	}
	return slices.DeleteFunc(slices.Clone(requests), early)
}

// clusterOf may return none for rejects, which can do without.
func (r *Router) clusterOf(ctx context.Context, origin *model.Origin, needed bool) (string, error) {
	if r.route.Only == "" && origin != nil {
		return r.writer.ClusterOf(ctx, *origin)
	}
	if given := cmp.Or(r.route.Only, r.route.Otherwise); given != "" {
		return given, nil
	}
	cluster, err := r.writer.config().DefaultCluster()
	if err != nil && needed {
		return "", UnnamedError{err}
	}
	return cluster, nil
}

// UnnamedError means that entries name no cluster, and that there is no default one.
type UnnamedError struct{ error }

func (e UnnamedError) Unwrap() error { return e.error }

// Tallies returns those of the clusters that have had requests, by name.
func (r *Router) Tallies() (tallies []Tally) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, cluster := range slices.Sorted(maps.Keys(r.tallies)) {
		tallies = append(tallies, *r.tallies[cluster])
	}
	return tallies
}

// Tally counts what was written for one cluster, copies included.
type Tally struct {
	Cluster  string
	Requests int64
	// Period spans the times at which they were received.
	Period model.Interval
	// gke counts only GKE's entries.
	gke struct{ all, reads, statusUpdates int64 }
}

func (t *Tally) add(requests []model.Request, fromGKE bool) {
	first, last := cmp.Or(t.Period.From, model.LatestTime), t.Period.To-1
	for i := range requests {
		if requests[i].Stage != model.RequestReceived {
			t.Requests++
			first, last = min(first, requests[i].Received), max(last, requests[i].Received)
		}
	}
	t.Period = model.Interval{From: first, To: last + 1}
	for i := 0; fromGKE && i < len(requests); i++ {
		t.gke.all++
		if call := requests[i].Call; call.Verb == "get" || call.Verb == "list" || call.Verb == "watch" {
			t.gke.reads++
		} else if call.Subresource == "status" {
			t.gke.statusUpdates++
		}
	}
}

// Gap says which of GKE's log types seem to be off, or is empty.
func (t *Tally) Gap() string {
	// Each kubelet updates its node's status at least every five minutes.
	const enoughRequests, enoughTime = 200, 15 * model.Minute
	const advice = ": turn on the audit log types ADMIN_READ, DATA_READ and DATA_WRITE for the Kubernetes Engine API"
	switch {
	case t.gke.all < enoughRequests || t.Period.To-t.Period.From < enoughTime:
		return ""
	case t.gke.reads == 0 && t.gke.statusUpdates == 0:
		return "the logs of " + t.Cluster + " hold no reads and no status updates" + advice
	case t.gke.reads == 0:
		return "the logs of " + t.Cluster + " hold no reads, so ADMIN_READ or DATA_READ seems to be off" + advice
	case t.gke.statusUpdates == 0:
		return "the logs of " + t.Cluster + " hold no status updates, so DATA_WRITE seems to be off" + advice
	}
	return ""
}

// ClustersOf lists the tallies' clusters.
func ClustersOf(tallies []Tally) (clusters []string) {
	for _, tally := range tallies {
		clusters = append(clusters, tally.Cluster)
	}
	return clusters
}
