// Package cause finds the user whose change set off a controller's request.
//
// At Metadata level an audit event names only its own object. But controllers name a child after
// its parent, so the chain from a pod up to its Deployment can be read from the pod's name.
package cause

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/kubetoll/kubetoll/attribute/internal/codec"
	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/internal/model"
)

// LookBack is how long a change can go on causing requests.
const LookBack = model.Hour

const (
	maxChanges       = 150_000
	maxStoredChanges = 8000
)

// User stands for a user name. Zero is nobody.
type User uint32

// Object is the target of a request.
type Object struct {
	Kind            Kind
	Namespace, Name string
	// Owner is "Kind/name", if a logged body showed it.
	Owner string
}

// change is the last write to an object that matters for causes.
type change struct {
	at model.Micros
	by User
	// relayed marks a controller's write, which has a cause of its own. It stands only if none is found.
	relayed bool
	// minor marks what is least missed when a summary is full.
	minor bool
	owner string
}

// recent is a namespace's latest causes, for the requests that name no object of a cascade.
type recent struct{ workload, pod change }

// Tracer follows one slot's cascades.
type Tracer struct {
	slot  model.Interval
	names []string
	users map[string]User
	// own never depends on earlier, so that a summary depends on its own slot only.
	own, earlier map[uint64]change
	recent       map[string]*recent
	// kinds has a bit for each kind in own, which spares most lookups.
	kinds uint32
}

// NewTracer starts a slot.
func NewTracer(slot model.Interval) *Tracer {
	return &Tracer{
		slot: slot, names: []string{""}, users: map[string]User{"": 0},
		own: map[uint64]change{}, earlier: map[uint64]change{}, recent: map[string]*recent{},
	}
}

// User returns the stand-in for a name.
func (t *Tracer) User(name string) User {
	user, ok := t.users[name]
	if !ok {
		user = User(len(t.names))
		t.users[name], t.names = user, append(t.names, name)
	}
	return user
}

// Name is the inverse of User.
func (t *Tracer) Name(user User) string { return t.names[user] }

// Changed notes a write that began with its caller: a tenant's, a person's, or an autoscaler's.
func (t *Tracer) Changed(object Object, by User, at model.Micros) {
	if object.Kind == untraced || object.Kind == event {
		return
	}
	c := change{at: at, by: by, minor: !object.Kind.isWorkload() && object.Kind != namespace}
	t.recentIn(object.Namespace).note(object.Kind, c)
	t.store(object, c)
}

// Disrupted notes that a user deleted or evicted a pod, which its controller will now replace.
func (t *Tracer) Disrupted(object Object, by User, at model.Micros) {
	object.Kind, object.Name = disruption, kube.Family(kube.Pods, object.Name)
	c := change{at: at, by: by, minor: true}
	t.recentIn(object.Namespace).workload = c
	t.store(object, c)
}

// Relayed notes a controller's write to an object, where the object's name alone would not lead to its cause.
func (t *Tracer) Relayed(object Object, by User, at model.Micros) {
	// An operator that keeps writing its own resources, or a tenant's, does not replace their author.
	if !object.Kind.isWorkload() && object.Kind != pod && object.Kind != service {
		return
	}
	if previous := t.own[keyOf(object.Namespace, object.Kind, object.Name)]; object.Owner == "" {
		object.Owner = previous.owner
	}
	t.store(object, change{at: at, by: by, relayed: true, minor: object.Kind == pod, owner: object.Owner})
}

func (t *Tracer) store(object Object, c change) {
	if object.Name == "" {
		return
	}
	key := keyOf(object.Namespace, object.Kind, object.Name)
	if _, known := t.own[key]; known || len(t.own) < maxChanges {
		t.own[key], t.kinds = c, t.kinds|1<<object.Kind|1<<longName
		if len(object.Name) >= generatedPrefixBytes && object.Kind.isWorkload() {
			t.own[keyOf(object.Namespace, longName, object.Name[:generatedPrefixBytes])] = c
		}
	}
}

func (t *Tracer) recentIn(namespace string) *recent {
	r := t.recent[namespace]
	if r == nil {
		r = &recent{}
		t.recent[strings.Clone(namespace)] = r
	}
	return r
}

func (r *recent) note(kind Kind, c change) {
	if kind == pod {
		r.pod = c
	} else if kind.isWorkload() || kind == service {
		r.workload = c
	}
}

func keyOf(namespace string, kind Kind, name string) uint64 {
	return keyIn(xxhash.Sum64String(namespace), kind, name)
}

func keyIn(namespace uint64, kind Kind, name string) uint64 {
	const odd1, odd2 = 0x9e3779b97f4a7c15, 0xc2b2ae3d27d4eb4f
	return namespace*odd1 ^ uint64(kind)*odd2 ^ xxhash.Sum64String(name)
}

// Write stores the slot's own changes, workloads and the newest first.
func (t *Tracer) Write(w *codec.Writer) {
	rank := func(c change) model.Micros {
		if c.minor {
			return c.at - model.LatestTime
		}
		return c.at
	}
	keys := slices.SortedFunc(maps.Keys(t.own), func(a, b uint64) int {
		return cmp.Or(cmp.Compare(rank(t.own[b]), rank(t.own[a])), cmp.Compare(a, b))
	})
	keys = keys[:min(len(keys), maxStoredChanges)]
	var texts codec.Dictionary
	w.Count(len(keys))
	for _, key := range keys {
		c := t.own[key]
		w.Hash(key)
		texts.Write(w, t.names[c.by])
		// The lowest bit tells whether an owner follows.
		millis := max(0, int64(c.at-t.slot.From)/1000)
		if c.relayed {
			w.Int(millis<<1 | 1)
			texts.Write(w, c.owner)
		} else {
			w.Int(millis << 1)
		}
	}
}

// Recall reads what Write stored of an earlier slot. Give the oldest first.
func (t *Tracer) Recall(slot model.Interval, r codec.Reader) {
	var texts codec.Dictionary
	for range r.Length() {
		key, by, stamp := r.Hash(), t.User(texts.Read(&r)), r.Int()
		c := change{at: slot.From + model.Micros(stamp>>1)*1000, by: by, relayed: stamp&1 == 1}
		if c.relayed {
			c.owner = texts.Read(&r)
		}
		t.earlier[key] = c
	}
}
