package attribute

import (
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/kubetoll/kubetoll/attribute/internal/census"
	"github.com/kubetoll/kubetoll/attribute/internal/identity"
	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/internal/ground/lookup"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	// The caches by pointer are bounded, since equal values may keep coming under new pointers.
	maxCachedPointers = 100_000
	// A caller chooses its user agent, so it must not be able to make rows without end.
	maxClientsPerUser = 32
	// other stands for the values beyond such a bound.
	other = "(other)"
	// A shared account that calls from this many nodes is an agent, not a controller's replicas.
	agentNodes = 10
)

// actor is the callers that share their usage rows.
type actor struct {
	identity.Identity
	actorKey
	id              uint32
	component, home model.Text
	library         *kube.Client
	// program is the same in every slot, and for all of a component's nodes.
	program uint64
	maker   census.Maker
	// pool stands for all the nodes' agents of a component in a large cluster.
	pool *actor
	// nodes holds some of the nodes that a shared account called from.
	nodes []*node
	// details counts the shapes that tell its objects or selectors apart.
	details int
}

type actorKey struct {
	// authenticated is as logged, and paying is a stable name.
	authenticated, paying, client model.Text
	// subject and groups are a person's, as in model.Payer.
	subject, groups model.Text
	kind            model.CallerKind
}

type node struct {
	podWrites int
	kubelet   bool
}

type knownCaller struct {
	caller *model.Caller
	actor  *actor
	node   *node
}

// actors resolves callers.
type actors struct {
	rules     model.Rules
	texts     *model.Texts
	all       lookup.Pile[actor]
	byPointer lookup.Cache[knownCaller]
	byKey     map[actorKey]*actor
	// clients counts each user's.
	clients   lookup.Table[int]
	libraries map[kube.Client]*kube.Client
	nodes     map[string]*node
	unlogged  *actor

	kubelets, podWrites int
}

func newActors(rules model.Rules, texts *model.Texts) actors {
	a := actors{
		rules: rules, texts: texts, byPointer: lookup.Cache[knownCaller]{Limit: maxCachedPointers}, byKey: map[actorKey]*actor{},
		libraries: map[kube.Client]*kube.Client{}, nodes: map[string]*node{},
	}
	// As a tenant it pays for everything from its own bucket. The empty kind keeps a real user of that name apart.
	a.unlogged = a.add(actorKey{authenticated: texts.Of(model.Unlogged), paying: texts.Of(model.Unlogged)},
		identity.Identity{Kind: model.TenantCaller, User: model.Unlogged, Name: model.Unlogged, Component: model.Unlogged, Home: model.Unlogged}, "")
	return a
}

func (a *actors) of(caller *model.Caller) (*actor, *node) {
	known, ok := a.byPointer.Get(lookup.Address(caller))
	if !ok {
		known = a.resolve(caller)
		a.byPointer.Put(lookup.Address(caller), known, 1)
	}
	return known.actor, known.node
}

func (a *actors) resolve(caller *model.Caller) knownCaller {
	id := identity.Of(a.rules, caller)
	key := actorKey{authenticated: a.texts.Of(caller.User), paying: a.texts.Of(id.Name), kind: id.Kind}
	if id.Kind == model.PersonCaller {
		key.subject = a.texts.Of(id.Names)
		key.groups = a.texts.Of(strings.Join(slices.Compact(slices.Sorted(slices.Values(id.Groups))), "\n"))
	}
	// A client beyond the bound must not fill the texts either.
	client := identity.Client(caller.UserAgent)
	var isText bool
	if key.client, isText = a.texts.Find(client); !isText || a.byKey[key] == nil {
		// Each session is an actor, and brings its clients anew.
		clients, _ := a.clients.Put(uint64(key.authenticated)<<32 | uint64(a.texts.Of(id.User)))
		if *clients++; *clients > maxClientsPerUser {
			client = other
		}
		key.client = a.texts.Of(client)
	}
	known := knownCaller{caller: caller, actor: a.add(key, id, caller.UserAgent)}
	if id.PerNode && known.actor.pool == nil {
		known.actor.pool = a.add(actorKey{paying: known.actor.component, client: key.client}, id, caller.UserAgent)
	}
	if id.Node != "" {
		known.node = a.noteNode(known.actor, id.Node)
	}
	return known
}

func (a *actors) add(key actorKey, id identity.Identity, userAgent string) *actor {
	if known := a.byKey[key]; known != nil {
		return known
	}
	name := id.Name
	if id.PerNode {
		name = id.Component
	}
	kind := id.Kind
	if kind == model.SharedCaller && id.Home == "" { // Who pays has no bearing on how a caller is answered.
		kind = model.PersonCaller
	}
	library := kube.ClientOf(userAgent, kind)
	if a.libraries[library] == nil {
		a.libraries[library] = new(library)
	}
	added := a.all.At(a.all.Add(actor{
		Identity: id, actorKey: key, id: uint32(a.all.Len()), component: a.texts.Of(id.Component), home: a.texts.Of(id.Home),
		library: a.libraries[library], program: xxhash.Sum64String(name + "\x00" + a.texts.At(key.client)),
		maker: makerOf(&id, xxhash.Sum64String(name)),
	}))
	a.byKey[key] = added
	return added
}

func (a *actors) noteNode(by *actor, name string) *node {
	n := a.nodes[name]
	if n == nil {
		n = &node{}
		a.nodes[name] = n
	}
	if by.Component == identity.Kubelet && by.PerNode && !n.kubelet {
		n.kubelet = true
		a.kubelets++
	}
	if by.Serves() && len(by.nodes) < agentNodes && !slices.Contains(by.nodes, n) {
		by.nodes = append(by.nodes, n)
	}
	return n
}

// onEveryNode reports whether an account's tokens show it to be a DaemonSet's.
func (a *actors) onEveryNode(account *actor) bool {
	nodes := len(account.nodes)
	return nodes >= agentNodes || nodes >= 2 && a.kubelets > 0 && 5*nodes >= 4*a.kubelets
}

func (a *actors) notePodWrite(on *node) {
	if on != nil {
		on.podWrites++
		a.podWrites++
	}
}

// podShare is a node's share of what happens to pods, going by the statuses that its kubelet reports.
func (a *actors) podShare(name string) float64 {
	writes := 0
	if n := a.nodes[name]; n != nil {
		writes = n.podWrites
	}
	return float64(writes+1) / float64(a.podWrites+max(1, len(a.nodes)))
}
