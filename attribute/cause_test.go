package attribute_test

import (
	"strings"
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
)

func byCause(u *model.Usage) string { return u.Cause }

func TestCauses(t *testing.T) {
	const operator, autoscaler = "operator", "system:serviceaccount:kube-system:horizontal-pod-autoscaler"
	long, longer := strings.Repeat("l", 52), strings.Repeat("m", 61)
	type step struct{ user, verb, target string }
	for _, c := range []struct {
		name  string
		steps []step
		// Each of these is then written by a controller.
		effects []string
		want    string
	}{
		{"deployment", []step{{"alice", "patch", "deployments.apps web/shop"}}, []string{
			"deployments.apps/status web/shop", "replicasets.apps web/shop-7d777df8b9", "pods/binding web/shop-7d777df8b9-rzv6g",
			"endpoints web/shop", "endpointslices.discovery.k8s.io web/shop-hwqfn",
			"events web/shop-7d777df8b9-rzv6g.18a4b", "events.events.k8s.io web/shop-7d777df8b9.18a4b",
		}, "alice"},
		{"stateful set", []step{{"alice", "create", "statefulsets.apps web/db"}}, []string{
			"pods web/db-0", "controllerrevisions.apps web/db-67c56575c5", "persistentvolumeclaims web/my-data-db-0",
		}, "alice"},
		{"daemon set", []step{{"alice", "update", "daemonsets.apps web/agent"}}, []string{"pods/binding web/agent-x7k2p"}, "alice"},
		{"job", []step{{"alice", "create", "jobs.batch web/migrate-2"}}, []string{"pods/binding web/migrate-2-zt98l", "pods web/migrate-2-0-zt98l"}, "alice"},
		{"cron job", []step{{"alice", "create", "cronjobs.batch web/sweep"}}, []string{"jobs.batch web/sweep-29969554", "pods web/sweep-29969554-8vs8l"}, "alice"},
		{"bare pod", []step{{"alice", "create", "pods web/debug"}}, []string{"pods/binding web/debug"}, "alice"},
		{"name cut in its hash", []step{{"alice", "create", "deployments.apps web/" + long}}, []string{"pods/binding web/" + long + "-7d777rzv6g"}, "alice"},
		{"name cut before its hash", []step{{"alice", "create", "deployments.apps web/" + longer}}, []string{"pods/binding web/" + longer[:58] + "rzv6g"}, "alice"},
		{"the last author", []step{{"bob", "create", "deployments.apps web/shop"}, {"alice", "patch", "deployments.apps/scale web/shop"}},
			[]string{"pods/binding web/shop-7d777df8b9-rzv6g"}, "alice"},
		{"an autoscaler", []step{{"bob", "create", "deployments.apps web/shop"}, {autoscaler, "update", "deployments.apps/scale web/shop"}},
			[]string{"pods/binding web/shop-7d777df8b9-rzv6g"}, autoscaler},
		{"an eviction", []step{{"bob", "create", "deployments.apps web/shop"}, {"alice", "create", "pods/eviction web/shop-7d777df8b9-aaaaa"}},
			[]string{"pods/binding web/shop-7d777df8b9-rzv6g"}, "alice"},
		{"a shared operator", []step{{"alice", "create", "clusters.example.com web/orders"}, {operator, "create", "statefulsets.apps web/orders-db"}},
			[]string{"pods/binding web/orders-db-0", "secrets web/orders-password", "clusters.example.com/status web/orders"}, "alice"},
		{"a shared operator by itself", []step{{operator, "create", "statefulsets.apps web/orders-db"}}, []string{"pods/binding web/orders-db-0"}, operator},
		{"another namespace", []step{{"alice", "create", "deployments.apps search/shop"}}, []string{"pods/binding web/shop-7d777df8b9-rzv6g"}, controllerManager},
	} {
		// The change and its effects may lie in one slot or in two.
		for _, delay := range []model.Micros{5 * model.Second, 50 * model.Second} {
			w := world{rules: model.Rules{Shared: []string{operator}}}
			const changed = model.Hour - 30*model.Second
			for i, s := range c.steps {
				w.call(changed+model.Micros(i)*model.Second, s.user, s.verb, s.target)
			}
			w.call(changed+3*model.Second, "carol", "patch", "deployments.apps web/shop-front")
			w.call(changed+3*model.Second, "carol", "patch", "deployments.apps/status web/shop")
			for _, target := range c.effects {
				w.call(changed+delay, controllerManager, "update", target)
			}
			for _, row := range of(w.usage(), controllerManager) {
				equal(t, c.name+": the cause of "+row.Resource, row.Cause, c.want)
				equal(t, c.name+": the payer", row.Namespace, "web")
			}
		}
	}
}

func TestAChangeCausesNothingAfterAnHour(t *testing.T) {
	var w world
	w.call(0, "alice", "create", "daemonsets.apps web/agent")
	w.call(61*model.Minute, scheduler, "create", "pods/binding web/agent-x7k2p")
	equal(t, "cause", of(w.usage(), scheduler)[0].Cause, scheduler)
}

func TestAnOwnerReferenceLinksWhatNamesDoNot(t *testing.T) {
	w := world{rules: model.Rules{Shared: []string{"operator"}}}
	w.call(0, "alice", "create", "clusters.example.com web/orders")
	w.call(model.Second, "operator", "create", "deployments.apps web/pooler").Owner = "Cluster/orders"
	w.call(2*model.Second, replicaSetController, "create", "pods web/odd").Owner = "ReplicaSet/pooler-7d777df8b9"
	w.call(3*model.Second, scheduler, "create", "pods/binding web/odd")
	equal(t, "requests", only(sumBy(w.usage(), byCause), requests), map[string]int64{"alice": 4e6})
}

func TestPodsCreatedWithNoNameGetTheCauseOfTheirBindings(t *testing.T) {
	var w world
	w.call(0, "alice", "create", "deployments.apps web/shop")
	w.call(1, "bob", "create", "deployments.apps web/cart")
	pods := []string{"shop-7d777df8b9-aaaaa", "cart-745666b766-bbbbb", "shop-7d777df8b9-ccccc"}
	for _, pod := range pods {
		w.measure(w.call(model.Second, replicaSetController, "create", "pods web"), 100)
		w.call(2*model.Second, scheduler, "create", "pods/binding web/"+pod)
	}
	equal(t, "bytes", only(sumBy(of(w.usage(), replicaSetController), byCause), bytesOf), map[string]int64{"alice": 200, "bob": 100})
}

func TestADeletedNamespaceIsEmptiedForWhoeverDeletedIt(t *testing.T) {
	var w world
	w.call(0, "alice", "delete", "namespaces web/web")
	w.call(5*model.Second, account("kube-system", "namespace-controller"), "deletecollection", "secrets web")
	equal(t, "requests", only(sumBy(w.usage(), byCause), requests), map[string]int64{"alice": 2e6})
}
