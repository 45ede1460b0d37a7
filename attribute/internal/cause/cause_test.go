package cause

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubetoll/kubetoll/attribute/internal/codec"
	"github.com/kubetoll/kubetoll/internal/model"
)

const slotStart = 1741953600 * model.Second

// slot is a tracer that takes users by name, objects as "resource namespace/name owner", and times from its start.
type slot struct {
	*Tracer
	users model.Texts
}

func newSlot(from model.Micros) *slot {
	s := &slot{}
	s.Tracer = NewTracer(model.Interval{From: slotStart + from, To: slotStart + from + model.Hour}, &s.users)
	return s
}

func objectOf(text string) Object {
	fields := append(strings.Fields(text), "")
	namespace, name, _ := strings.Cut(fields[1], "/")
	return Object{Kind: KindOf(fields[0]), Namespace: namespace, Name: name, Owner: fields[2]}
}

func (s *slot) changed(user, object string, at model.Micros) {
	s.Changed(objectOf(object), s.users.Of(user), slotStart+at)
}

func (s *slot) relayed(user, object string, at model.Micros) {
	s.Relayed(objectOf(object), s.users.Of(user), slotStart+at)
}

func (s *slot) expect(t *testing.T, object string, at model.Micros, want string) {
	t.Helper()
	if got := s.users.At(s.Trace(objectOf(object), slotStart+at, false)); got != want {
		t.Errorf("after %d s, the cause of %s is %q, want %q", at/model.Second, object, got, want)
	}
}

// next is the following slot, which knows this one by its summary.
func (s *slot) next() *slot {
	var summary codec.Writer
	s.Write(&summary)
	next := newSlot(s.slot.To - slotStart)
	next.Recall(s.slot, codec.Reader(summary))
	return next
}

func TestANameLeadsToItsAncestorAndToNoOther(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("l", 61)
	for _, c := range []struct{ changed, child, stranger string }{
		{"deployments.apps web/shop", "pods web/shop-7d777df8b9-rzv6g", "pods web/shop-front-7d777df8b9-rzv6g"},
		{"deployments.apps web/shop", "replicasets.apps web/shop-7d777df8b9", "replicasets.apps db/shop-7d777df8b9"},
		{"deployments.apps web/shop", "events web/shop-7d777df8b9-rzv6g.18a4b", "leases.coordination.k8s.io web/shop"},
		{"deployments.apps web/" + long, "pods web/" + long[:58] + "rzv6g", "pods web/" + long[:57] + "mrzv6g"},
		{"statefulsets.apps web/db", "pods web/db-12", "pods web/db-x7k2p"},
		{"statefulsets.apps web/db", "persistentvolumeclaims web/my-data-db-0", "persistentvolumeclaims web/my-data-db"},
		{"daemonsets.apps web/agent", "controllerrevisions.apps web/agent-67c56575c5", "jobs.batch web/agent"},
		{"cronjobs.batch web/sweep", "pods web/sweep-29969554-8vs8l", "jobs.batch web/sweep-manual"},
		{"jobs.batch web/train", "pods web/train-3-zt98l", "pods web/train-b-zt98l"},
		{"services web/shop", "endpointslices.discovery.k8s.io web/shop-hwqfn", "endpoints web/cart"},
		{"clusters.example.com web/orders", "secrets web/orders-db-password", "secrets web/ordersdb"},
		{"prometheuses.example.com web/main", "configmaps web/prometheus-main", "configmaps web/prometheus-other"},
		{"replicasets.apps web/set", "pods web/odd ReplicaSet/set", "pods web/odd Job/set"},
	} {
		s := newSlot(0)
		s.changed("alice", c.changed, 30*model.Minute)
		for _, later := range []*slot{s, s.next()} {
			later.expect(t, c.child, 31*model.Minute, "alice")
			later.expect(t, c.stranger, 31*model.Minute, "")
			later.expect(t, c.child, 30*model.Minute+LookBack+model.Second, "")
		}
	}
}

func TestTheNewestChangeOfALineageWins(t *testing.T) {
	t.Parallel()
	const pod = "pods web/shop-7d777df8b9-rzv6g"
	s := newSlot(0)
	s.changed("alice", "deployments.apps web/shop", 0)
	s.changed("bob", "replicasets.apps web/shop-7d777df8b9", model.Minute)
	s.expect(t, pod, model.Minute, "bob")
	s.changed("carol", "deployments.apps web/shop", 2*model.Minute)
	s.expect(t, pod, 2*model.Minute, "carol")

	// An eviction explains the replacement, and not what the pods do later.
	s.Disrupted(objectOf("pods web/shop-7d777df8b9-aaaaa"), s.users.Of("drainer"), slotStart+10*model.Minute)
	s.expect(t, pod, 11*model.Minute, "drainer")
	s.expect(t, pod, 13*model.Minute, "carol")
}

func TestAnOperatorStandsForTheAuthorOfItsResource(t *testing.T) {
	t.Parallel()
	s := newSlot(0)
	s.changed("alice", "clusters.example.com web/orders", 50*model.Minute)
	s.relayed("operator", "statefulsets.apps web/orders-db", 51*model.Minute)
	s.relayed("operator", "statefulsets.apps web/pooler Cluster/orders", 51*model.Minute)
	// A status update shows no owner, and the operator's write to the resource itself changes no author.
	s.relayed("operator", "statefulsets.apps web/pooler", 52*model.Minute)
	s.relayed("operator", "clusters.example.com web/orders", 52*model.Minute)
	s.relayed("operator", "statefulsets.apps web/own", 52*model.Minute)
	s.relayed("operator", "statefulsets.apps web/loop StatefulSet/loop", 52*model.Minute)
	for _, later := range []*slot{s, s.next()} {
		for pod, want := range map[string]string{"orders-db-0": "alice", "pooler-0": "alice", "own-0": "operator", "loop-0": "operator"} {
			later.expect(t, "pods web/"+pod, 61*model.Minute, want)
		}
	}
}

func TestWhatHasNoNameIsPutDownToWhatJustHappenedInItsNamespace(t *testing.T) {
	t.Parallel()
	s := newSlot(0)
	s.changed("alice", "deployments.apps web/shop", 0)
	s.changed("bob", "pods db/debug", 0)
	s.changed("carol", "namespaces old/old", 0)
	for object, c := range map[string]struct {
		lasts model.Micros
		by    string
	}{
		"pods web": {model.Minute, "alice"}, "events web": {promptly, "alice"},
		"secrets db/token": {promptly, "bob"}, "services old": {disruptionLasts, "carol"},
	} {
		s.expect(t, object, c.lasts, c.by)
		s.expect(t, object, c.lasts+model.Second, "")
	}
	s.expect(t, "pods search", model.Second, "")
}

func TestAFullSummaryKeepsWorkloadsAndThenTheNewest(t *testing.T) {
	t.Parallel()
	s := newSlot(0)
	s.changed("alice", "daemonsets.apps web/agent", 10*model.Minute)
	for i := range maxStoredChanges {
		s.changed("bob", fmt.Sprintf("services web/s%d", i), 20*model.Minute+model.Micros(i)*1000)
	}
	next := s.next()
	for object, want := range map[string]string{"daemonsets.apps web/agent": "alice", "services web/s0": "", "services web/s1": "bob"} {
		next.expect(t, object, model.Hour, want)
	}
	// A summary rests on its own slot alone.
	next.next().expect(t, "services web/s1", model.Hour, "")
}
