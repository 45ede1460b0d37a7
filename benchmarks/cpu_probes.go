package main

import (
	"context"
	"fmt"
	"maps"
	"net/http"

	"github.com/kubetoll/kubetoll/internal/testbed"
	"github.com/kubetoll/kubetoll/internal/testbed/load"
)

// Each name of a part is explained in attribute/internal/cpu.

const (
	probedPods, probedWidgets, probedConfigMaps = 400, 150, 20
	probedWatchers                              = 20
	// The lists read the namespace full, and all else works in scratch.
	full, scratch = "full", "scratch"
)

// prober makes the probes of one control plane.
type prober struct {
	b       *bench
	cluster *testbed.Cluster
	token   string
	api     *testbed.APIClient
	// round makes each write a change.
	round int
}

func newProber(b *bench, options testbed.ControlPlaneOptions) *prober {
	p := &prober{b: b, cluster: load.Start(b, options)}
	p.token = p.cluster.ServiceAccount(b, scratch, "prober", "cluster-admin")
	p.api = p.cluster.Connect(b, p.token)
	load.Pods.Fill(b, p.cluster, full, probedPods, 2000)
	load.Widgets.Fill(b, p.cluster, full, probedWidgets, 3000)
	load.ConfigMaps.Fill(b, p.cluster, full, probedConfigMaps, 100_000)
	return p
}

func (p parts) and(more parts) parts {
	sum := maps.Clone(p)
	for part, units := range more {
		sum[part] += units
	}
	return sum
}

func handled() parts { return parts{"request": 1, "handler": 1} }

func calling(client *testbed.APIClient, method, path, body string) load.Habit {
	return load.Habit{Call: func() error { return client.Try(method, path, body).Err }}
}

func getting(client *testbed.APIClient, path string) load.Habit {
	return calling(client, http.MethodGet, path, "")
}

// kB is the size of a response.
func (p *prober) kB(client *testbed.APIClient, path string) float64 {
	return float64(len(client.Do(p.b, http.MethodGet, path, "").Body)) / 1000
}

// subject is an object that one probe has to itself.
type subject struct {
	*prober
	resource   load.Resource
	name, path string
	bytes      int
}

func (p *prober) subject(resource load.Resource, bytes int) subject {
	p.round++
	s := subject{prober: p, resource: resource, name: fmt.Sprint("subject-", p.round), bytes: bytes}
	s.path = resource.In(scratch) + "/" + s.name
	p.b.must(s.applying().Call())
	return s
}

func (s subject) changed() string {
	s.round++
	return s.resource.Object(s.name, "app", s.bytes, s.round)
}

func (s subject) applying() load.Habit {
	client := s.api.With("Content-Type", load.Apply)
	return load.Habit{Call: func() error {
		return client.Try(http.MethodPatch, s.path+"?fieldManager=prober&force=true", s.changed()).Err
	}}
}

// updating sends back the last answer, as a controller does, with one annotation changed.
func (s subject) updating(query string) load.Habit {
	last := s.api.Do(s.b, http.MethodGet, s.path, "").Body
	return load.Habit{Call: func() error {
		s.round++
		answer := s.api.Try(http.MethodPut, s.path+query, load.WithRound(last, s.round))
		last = answer.Body
		return answer.Err
	}}
}

func (s subject) patching() load.Habit {
	return load.Habit{Call: func() error {
		s.round++
		return s.api.Try(http.MethodPatch, s.path, fmt.Sprintf(`{"metadata":{"annotations":{"round":"%d"}}}`, s.round)).Err
	}}
}

// callProbes measure what calls cost whatever their size.
func (p *prober) callProbes() []probe {
	small := func() subject { return p.subject(load.ConfigMaps, 0) }
	read, stranger := small().path, p.cluster.Connect(p.b, p.cluster.ServiceAccount(p.b, scratch, "stranger"))
	refused := func() error {
		if status := stranger.Try(http.MethodGet, read, "").Status; status != http.StatusForbidden {
			return fmt.Errorf("an account with no rights got status %d", status)
		}
		return nil
	}
	create := func() error {
		p.round++
		return p.api.Try(http.MethodPost, load.Secrets.In(scratch), load.Secrets.Object(fmt.Sprint("made-", p.round), "app", 0, 0)).Err
	}
	createAndDelete := func() error {
		if err := create(); err != nil {
			return err
		}
		return p.api.Try(http.MethodDelete, fmt.Sprint(load.Secrets.In(scratch), "/made-", p.round), "").Err
	}
	const review = `{"spec":{"user":"alice","resourceAttributes":{"verb":"get","resource":"pods","namespace":"full"}}}`
	updated := handled().and(parts{"update": 1})
	return []probe{
		{"request", 1, nil, load.Habit{Call: refused}},
		{"handler", 1, parts{"request": 1}, getting(p.api, read+"?resourceVersion=0")},
		{"etcd_trip", 1, handled(), getting(p.api, read)},
		{"update", 1, handled(), small().updating("")},
		{"patch", 1, updated, small().patching()},
		{"apply", 1, updated, small().applying()},
		{"dry_run", 1, handled(), small().updating("?dryRun=All")},
		{"create", 1, handled(), load.Habit{Call: create}},
		{"delete", 1, handled().and(handled()).and(parts{"create": 1}), load.Habit{Call: createAndDelete}},
		{"token", 1, handled(), calling(p.api, http.MethodPost, "/api/v1/namespaces/"+scratch+"/serviceaccounts/prober/token", `{"spec":{}}`)},
		{"review", 1, handled(), calling(p.api, http.MethodPost, "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)},
		{"metrics", 1, handled(), getting(p.api.With("Accept-Encoding", "gzip"), "/metrics")},
	}
}

// readProbes measure scanning, encoding and compression, by lists from the cache.
func (p *prober) readProbes() []probe {
	cached := func(resource load.Resource) string { return resource.In(full) + "?resourceVersion=0" }
	pods, widgets, configMaps := cached(load.Pods), cached(load.Widgets), cached(load.ConfigMaps)
	podsKB, widgetsKB, configMapsKB := p.kB(p.api, pods), p.kB(p.api, widgets), p.kB(p.api, configMaps)
	protobuf, table, gzip := p.api.With("Accept", load.Protobuf), p.api.With("Accept", load.Table), p.api.With("Accept-Encoding", "gzip")
	packed := protobuf.With("Accept-Encoding", "gzip")
	// listing is a list that scans so many objects, and sends its answer.
	listing := func(part string, units float64, client *testbed.APIClient, path string, scanned float64, beside parts) probe {
		return probe{part, units, handled().and(parts{"scan": scanned, "send": p.kB(client, path)}).and(beside), getting(client, path)}
	}
	large := p.subject(load.ConfigMaps, 400_000).path
	return []probe{
		{"scan", probedPods, handled(), getting(p.api, pods+"&labelSelector=app%3Dnone")},
		// In protobuf a blob is only copied, so this is the cost of any kB on the wire.
		{"send", p.kB(protobuf, configMaps), handled(), getting(protobuf, configMaps)},
		listing("json_structured", podsKB, p.api, pods, probedPods, nil),
		listing("json_opaque", configMapsKB, p.api, configMaps, probedConfigMaps, nil),
		listing("json_custom", widgetsKB, p.api, widgets, probedWidgets, nil),
		listing("protobuf", podsKB, protobuf, pods, probedPods, nil),
		listing("table_row", probedPods, table, pods, probedPods, nil),
		listing("gzip_structured", p.kB(protobuf, pods), packed, pods, probedPods, parts{"protobuf": podsKB}),
		listing("gzip_opaque", configMapsKB, gzip, configMaps, probedConfigMaps, parts{"json_opaque": configMapsKB}),
		listing("fetch_opaque", p.kB(p.api, large), protobuf, large, 0, parts{"etcd_trip": 1}),
	}
}

// etcdListProbes need an etcd so old that consistent lists are read from it. They match no object.
func (p *prober) etcdListProbes() (probes []probe) {
	for _, c := range []struct {
		part     string
		resource load.Resource
	}{{"fetch_structured", load.Pods}, {"fetch_custom", load.Widgets}} {
		path := c.resource.In(full)
		probes = append(probes, probe{c.part, p.kB(p.api, path), handled().and(parts{"etcd_trip": 1}), getting(p.api, path+"?labelSelector=app%3Dnone")})
	}
	return probes
}

// writeProbes measure what a write costs for each kB of its object, the answer included.
func (p *prober) writeProbes() (probes []probe) {
	for _, c := range []struct {
		content  string
		resource load.Resource
		bytes    int
	}{{"opaque", load.ConfigMaps, 100_000}, {"structured", load.Deployments, 3000}, {"custom", load.Widgets, 6000}} {
		updated, patched, applied := p.subject(c.resource, c.bytes), p.subject(c.resource, c.bytes), p.subject(c.resource, c.bytes)
		kB := p.kB(p.api, updated.path)
		probes = append(probes,
			probe{"update_" + c.content, kB, handled().and(parts{"update": 1}), updated.updating("")},
			probe{"patch_" + c.content, kB, handled().and(parts{"update": 1, "patch": 1}), patched.patching()},
			probe{"apply_" + c.content, kB, handled().and(parts{"update": 1, "apply": 1}), applied.applying()})
	}
	return probes
}

func (p *prober) watchProbes() []probe {
	watchers := make([]*testbed.APIClient, probedWatchers)
	for i := range watchers {
		watchers[i] = p.cluster.Connect(p.b, p.token)
	}
	watchOf := func(s subject) string {
		return s.resource.In(scratch) + "?watch=true&resourceVersion=0&fieldSelector=metadata.name%3D" + s.name
	}
	watched := func(s subject) load.Habit {
		habit := s.patching()
		habit.Beside = func(ctx context.Context) { load.Watch(ctx, watchers, func() string { return watchOf(s) }, nil) }
		return habit
	}
	opening := func(path string, events int) load.Habit {
		return load.Habit{Call: func() error {
			answer, _ := load.ReadEvents(p.api, path, events)
			return answer.Err
		}}
	}
	small, large := p.subject(load.ConfigMaps, 0), p.subject(load.ConfigMaps, 50_000)
	kB, patched := p.kB(p.api, large.path), handled().and(parts{"update": 1, "patch": 1})
	pods := load.Pods.In(full) + "?resourceVersion=0"
	podsKB := p.kB(p.api, pods)
	return []probe{
		{"watch", 1, handled(), opening(watchOf(small), 1)},
		{"initial_event", probedPods, handled().and(parts{"watch": 1, "json_structured": podsKB, "send": podsKB}), opening(pods+"&watch=true", probedPods)},
		{"event", probedWatchers, patched, watched(small)},
		{"event_size", probedWatchers * kB, patched.and(parts{"patch_opaque": kB, "event": probedWatchers}), watched(large)},
	}
}
