// Package cause finds the user whose change set off a controller's request.
//
// At Metadata level an audit event names only its own object. But controllers name a child after
// its parent, so the chain from a pod up to its Deployment can be read from the pod's name.
package cause

import (
	"cmp"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/kubetoll/kubetoll/attribute/internal/codec"
	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/internal/ground/lookup"
	"github.com/kubetoll/kubetoll/internal/model"
)

// LookBack is how long a change can go on causing requests.
const LookBack = model.Hour

const (
	maxChanges       = 150_000
	maxStoredChanges = 8000
)

// User is a user's name in the tracer's texts. Zero is nobody.
type User = model.Text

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
	owner model.Text
}

// recent is a namespace's latest causes, for the requests that name no object of a cascade.
type recent struct{ workload, pod change }

// Tracer follows one slot's cascades.
type Tracer struct {
	slot  model.Interval
	users *model.Texts
	// owners are kept apart from users, which outlive the tracer.
	owners model.Texts
	// own never depends on earlier, so that a summary depends on its own slot only.
	own, earlier lookup.Table[change]
	// recent is by the hash of the namespace.
	recent lookup.Table[recent]
	// stored has a bit for each key in own or earlier. Most that are looked for are in neither, and it fits the processor's cache.
	stored [storedWords]uint64
	// kinds has a bit for each kind that may be among them.
	kinds uint32
}

const storedWords = 1 << 14

func (t *Tracer) storedBit(key uint64) (word *uint64, bit uint64) {
	return &t.stored[key>>6%storedWords], 1 << (key % 64)
}

func (t *Tracer) put(changes *lookup.Table[change], key uint64, c change) {
	place, _ := changes.Put(key)
	word, bit := t.storedBit(key)
	*place, *word = c, *word|bit
}

// last returns the latest change under a key, or none.
func (t *Tracer) last(key uint64) change {
	if word, bit := t.storedBit(key); *word&bit == 0 {
		return change{}
	}
	if c := t.own.Get(key); c.by != 0 {
		return c
	}
	return t.earlier.Get(key)
}

// NewTracer starts a slot.
func NewTracer(slot model.Interval, users *model.Texts) *Tracer {
	return &Tracer{slot: slot, users: users}
}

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
	c := change{at: at, by: by, relayed: true, minor: object.Kind == pod}
	if object.Owner == "" {
		c.owner = t.own.Get(keyOf(object.Namespace, object.Kind, object.Name)).owner
	} else if t.owners.Len() < maxChanges {
		c.owner = t.owners.Of(object.Owner)
	}
	t.store(object, c)
}

func (t *Tracer) store(object Object, c change) {
	if object.Name == "" {
		return
	}
	key := keyOf(object.Namespace, object.Kind, object.Name)
	if t.own.Len() < maxChanges || t.own.Find(key) != nil {
		t.put(&t.own, key, c)
		t.kinds |= 1<<object.Kind | 1<<longName
		if len(object.Name) >= generatedPrefixBytes && object.Kind.isWorkload() {
			t.put(&t.own, keyOf(object.Namespace, longName, object.Name[:generatedPrefixBytes]), c)
		}
	}
}

func (t *Tracer) recentIn(namespace string) *recent {
	r, _ := t.recent.Put(xxhash.Sum64String(namespace))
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
	type ranked struct {
		key  uint64
		rank model.Micros
	}
	order := make([]ranked, 0, t.own.Len())
	for key, c := range t.own.All() {
		if order = append(order, ranked{key, c.at}); c.minor {
			order[len(order)-1].rank -= model.LatestTime
		}
	}
	slices.SortFunc(order, func(a, b ranked) int { return cmp.Or(cmp.Compare(b.rank, a.rank), cmp.Compare(a.key, b.key)) })
	order = order[:min(len(order), maxStoredChanges)]
	var texts codec.Dictionary
	w.Count(len(order))
	for _, next := range order {
		c := t.own.Get(next.key)
		w.Hash(next.key)
		texts.Write(w, t.users.At(c.by))
		// The lowest bit tells whether an owner follows.
		millis := max(0, int64(c.at-t.slot.From)/1000)
		if c.relayed {
			w.Int(millis<<1 | 1)
			texts.Write(w, t.owners.At(c.owner))
		} else {
			w.Int(millis << 1)
		}
	}
}

// Recall reads what Write stored of an earlier slot. Give the oldest first.
func (t *Tracer) Recall(slot model.Interval, r codec.Reader) {
	var texts codec.Dictionary
	for range r.Length() {
		key, by, stamp := r.Hash(), t.users.Of(texts.Read(&r)), r.Int()
		c := change{at: slot.From + model.Micros(stamp>>1)*1000, by: by, relayed: stamp&1 == 1}
		if c.relayed {
			c.owner = t.owners.Of(texts.Read(&r))
		}
		t.put(&t.earlier, key, c)
		t.kinds = math.MaxUint32
	}
}
