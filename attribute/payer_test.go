package attribute_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/kubetoll/kubetoll/attribute"
	"github.com/kubetoll/kubetoll/internal/model"
)

func TestWhoPays(t *testing.T) {
	rules := model.Rules{
		Shared:  []string{"system:serviceaccount:cert-manager:*", "group:operators"},
		Proxies: []string{account("teleport", "agent")},
	}
	const role = "arn:aws:sts::123456789012:assumed-role/"
	for _, c := range []struct {
		caller               model.Caller
		verb, target         string
		kind                 model.CallerKind
		component, namespace string
	}{
		{model.Caller{User: account("web", "poller")}, "list", "pods payments", model.TenantCaller, "poller", "web"},
		{model.Caller{User: account("web", "poller")}, "list", "pods", model.TenantCaller, "poller", "web"},
		{model.Caller{User: account("web", "app"), UserAgent: "kube-scheduler/v1.34.0"}, "list", "nodes", model.TenantCaller, "app", "web"},
		{model.Caller{User: account("web", "job-controller")}, "create", "pods payments", model.TenantCaller, "job-controller", "web"},
		{model.Caller{User: account("web", "app")}, "update", "leases.coordination.k8s.io web/lock", model.TenantCaller, "app", "web"},
		{model.Caller{User: account("kube-system", "aws-load-balancer-controller")}, "get", "services web/a", model.TenantCaller, "aws-load-balancer-controller", "kube-system"},

		{model.Caller{User: scheduler}, "create", "pods/binding web/a", model.ControlPlaneCaller, "kube-scheduler", "web"},
		{model.Caller{User: scheduler}, "update", "leases.coordination.k8s.io kube-system/kube-scheduler", model.ControlPlaneCaller, "kube-scheduler", model.Platform},
		{model.Caller{User: replicaSetController}, "create", "pods web", model.ControlPlaneCaller, "replicaset-controller", "web"},
		{model.Caller{User: kubelet}, "patch", "pods/status web/a", model.ControlPlaneCaller, "kubelet", "web"},
		{model.Caller{User: kubelet}, "patch", "nodes/status /node-1", model.ControlPlaneCaller, "kubelet", model.Platform},
		{model.Caller{User: kubelet}, "update", "leases.coordination.k8s.io kube-node-lease/node-1", model.ControlPlaneCaller, "kubelet", model.Platform},
		{model.Caller{User: kubelet}, "list", "services", model.ControlPlaneCaller, "kubelet", model.Platform},
		{model.Caller{User: account("kube-system", "kube-proxy")}, "list", "services", model.ControlPlaneCaller, "kube-proxy", model.Platform},
		{model.Caller{User: "system:apiserver"}, "get", "nodes /a", model.ControlPlaneCaller, "kube-apiserver", model.Platform},

		{model.Caller{User: "eks:certificate-controller"}, "get", "nodes /a", model.ControlPlaneCaller, "eks:certificate-controller", model.Platform},
		{model.Caller{User: role + "AWSServiceRoleForAmazonEKS/x"}, "get", "nodes /a", model.ControlPlaneCaller, "AWSServiceRoleForAmazonEKS", model.Platform},
		{model.Caller{User: "aksService"}, "get", "nodes /a", model.ControlPlaneCaller, "aksService", model.Platform},
		{model.Caller{User: "k3s-cloud-controller-manager"}, "update", "leases.coordination.k8s.io kube-system/a", model.ControlPlaneCaller, "k3s-cloud-controller-manager", model.Platform},
		{model.Caller{User: "rke2-cloud-controller-manager"}, "get", "nodes /a", model.ControlPlaneCaller, "rke2-cloud-controller-manager", model.Platform},
		{model.Caller{User: "kube-apiserver-healthcheck"}, "get", "nodes /a", model.ControlPlaneCaller, "kube-apiserver-healthcheck", model.Platform},
		{model.Caller{User: account("kube-system", "kops-controller")}, "get", "nodes /a", model.ControlPlaneCaller, "kops-controller", model.Platform},
		{model.Caller{User: account("kube-system", "aws-cloud-controller-manager")}, "patch", "services web/a", model.ControlPlaneCaller, "aws-cloud-controller-manager", "web"},
		{model.Caller{User: account("web", "my-cloud-controller-manager")}, "get", "nodes /a", model.TenantCaller, "my-cloud-controller-manager", "web"},
		{model.Caller{User: "machine-controller"}, "get", "nodes /a", model.ControlPlaneCaller, "machine-controller", model.Platform},
		{model.Caller{User: "kubermatic:ipam-controller"}, "get", "nodes /a", model.ControlPlaneCaller, "kubermatic:ipam-controller", model.Platform},
		{model.Caller{User: "talos:admin"}, "get", "nodes /a", model.ControlPlaneCaller, "talos:admin", model.Platform},
		{model.Caller{User: "kubernetes-konnectivity"}, "get", "nodes /a", model.ControlPlaneCaller, "kubernetes-konnectivity", model.Platform},
		{model.Caller{User: "cluster-autoscaler"}, "get", "nodes /a", model.ControlPlaneCaller, "cluster-autoscaler", model.Platform},
		{model.Caller{User: "service-1@gcp-sa-gkehub.iam.gserviceaccount.com"}, "get", "nodes /a", model.ControlPlaneCaller, "gcp-sa-gkehub", model.Platform},
		{model.Caller{User: "service-1@shop.iam.gserviceaccount.com"}, "get", "pods web/a", model.PersonCaller, "service-1@shop.iam.gserviceaccount.com", "web"},
		{model.Caller{User: "kubernetes-admin"}, "get", "pods web/a", model.PersonCaller, "kubernetes-admin", "web"},
		{model.Caller{User: "nodeclient"}, "get", "nodes /a", model.ControlPlaneCaller, "kubelet", model.Platform},
		{model.Caller{User: "system:gke-common-webhooks"}, "get", "pods web/a", model.ControlPlaneCaller, "gke-common-webhooks", "web"},
		{model.Caller{User: "system:multus:ip-10-0-0-1"}, "get", "pods web/a", model.ControlPlaneCaller, "multus", "web"},
		{model.Caller{User: account("openshift-etcd-operator", "etcd-operator")}, "get", "nodes /a", model.ControlPlaneCaller, "etcd-operator", model.Platform},
		{model.Caller{User: account("openshift-operators", "mine")}, "get", "nodes /a", model.TenantCaller, "mine", "openshift-operators"},

		{model.Caller{User: account("cert-manager", "cert-manager")}, "update", "secrets web/tls", model.SharedCaller, "cert-manager", "web"},
		{model.Caller{User: "bot", Groups: []string{"operators"}}, "get", "nodes /a", model.SharedCaller, "bot", model.Platform},

		{model.Caller{User: "alice"}, "get", "pods web/a", model.PersonCaller, "alice", "web"},
		{model.Caller{User: "alice"}, "list", "pods", model.PersonCaller, "alice", model.Unassigned},
		{model.Caller{User: "system:admin"}, "list", "nodes", model.PersonCaller, "system:admin", model.Unassigned},
		{model.Caller{User: role + "Deploy/run-4711"}, "get", "pods web/a", model.PersonCaller, role + "Deploy", "web"},
		{model.Caller{User: "alice", Impersonated: account("payments", "app")}, "get", "pods web/a", model.PersonCaller, "alice", "web"},
		{model.Caller{User: account("teleport", "agent"), Impersonated: "bob"}, "get", "pods web/a", model.PersonCaller, "bob", "web"},
		{model.Caller{User: account("teleport", "agent")}, "get", "pods web/a", model.TenantCaller, "agent", "teleport"},

		{model.Caller{}, "get", "pods web/a", model.AnonymousCaller, model.Anonymous, model.Unassigned},
		{model.Caller{User: "system:anonymous"}, "get", "pods web/a", model.AnonymousCaller, model.Anonymous, model.Unassigned},
	} {
		t.Run(fmt.Sprint(c.caller.User, " ", c.verb, " ", c.target), func(t *testing.T) {
			w := world{rules: rules}
			request := w.call(0, "", c.verb, c.target)
			request.Caller = &c.caller
			usage := w.usage()
			if len(usage) != 1 {
				t.Fatalf("got %d rows: %+v", len(usage), usage)
			}
			row := usage[0]
			equal(t, "user, component and namespace", []string{row.User, row.Component, row.Namespace}, []string{c.caller.User, c.component, c.namespace})
			equal(t, "requests", row.Requests, model.OneRequest)
			equal(t, "kind", attribute.Classify(rules, &c.caller).Kind, c.kind)
			equal(t, "charged namespace", attribute.ChargedNamespace(rules, request), c.namespace)
		})
	}
}

func TestARefusedRequestBelongsToItsCaller(t *testing.T) {
	rules := model.Rules{Shared: []string{"operator"}}
	for _, c := range []struct {
		user, verb string
		code       uint16
		want       string
	}{
		{"mallory", "get", 403, model.Unassigned},
		{"mallory", "watch", 403, model.Unassigned},
		{"mallory", "create", 403, model.Unassigned},
		{"mallory", "list", 429, model.Unassigned},
		{"", "get", 401, model.Unassigned},
		{account("search", "crawler"), "list", 403, "search"},
		{"operator", "list", 403, model.Platform},
		{"operator", "create", 403, model.Platform},
		{kubelet, "get", 403, model.Platform},
		{replicaSetController, "create", 429, model.Platform},
		// The namespace's quota is full.
		{replicaSetController, "create", 403, "web"},
		// These were allowed, and failed.
		{"alice", "get", 404, "web"},
		{"operator", "update", 409, "web"},
	} {
		w := world{rules: rules}
		// One that succeeds must not draw the other into its row.
		w.call(0, c.user, c.verb, "pods web/a")
		request := w.call(model.Quarter, c.user, c.verb, "pods web/a")
		request.Code = c.code
		rows := slices.DeleteFunc(w.usage(), func(u model.Usage) bool { return u.Requests == 0 })
		name := fmt.Sprint(c.code, " for ", c.user, "'s ", c.verb)
		row := rows[len(rows)-1]
		equal(t, name, []string{row.Namespace, attribute.ChargedNamespace(rules, request), row.TargetNamespace}, []string{c.want, c.want, "web"})
		if c.user == "mallory" {
			equal(t, name+": the subject, by which an owner rule finds the team", row.Subject, c.user+"\n")
		}
	}
}

func TestAPersonBehindAProxyKeepsTheirGroups(t *testing.T) {
	w := world{rules: model.Rules{Proxies: []string{"rancher"}}}
	w.call(0, "", "get", "pods web/a").Caller = &model.Caller{
		User: "rancher", Groups: []string{"proxies"}, Impersonated: "bob", ImpersonatedGroups: []string{"sre", "dev"},
	}
	equal(t, "payer", w.usage()[0].Payer, model.Payer{Namespace: "web", Subject: "bob\n", Groups: "dev\nsre"})
}

func TestDrivers(t *testing.T) {
	dryRun := func(r *model.Request) { r.Call.Traits = model.DryRun }
	conflict := func(r *model.Request) { r.Code = 409 }
	for _, c := range []struct {
		user, verb, target              string
		change                          func(*model.Request)
		writes, schedulings, reconciles int64
	}{
		{"alice", "create", "deployments.apps web/a", nil, 1, 0, 0},
		{"alice", "deletecollection", "pods web", nil, 1, 0, 0},
		{"alice", "create", "pods/eviction web/a", nil, 1, 0, 0},
		{"alice", "create", "reviews.example.com web/a", nil, 1, 0, 0},
		{"alice", "create", "deployments.apps web/a", dryRun, 0, 0, 0},
		{"alice", "update", "deployments.apps web/a", conflict, 0, 0, 0},
		{"alice", "create", "selfsubjectaccessreviews.authorization.k8s.io", nil, 0, 0, 0},
		{"alice", "create", "tokenreviews.authentication.k8s.io", nil, 0, 0, 0},
		{"alice", "create", "serviceaccounts/token web/a", nil, 0, 0, 0},
		{"alice", "create", "pods/exec web/a", nil, 0, 0, 0},
		{"alice", "update", "services/proxy web/a", nil, 0, 0, 0},
		{scheduler, "create", "pods/binding web/a", nil, 1, 1, 0},
		{scheduler, "create", "bindings web/a", nil, 1, 1, 0},
		{scheduler, "create", "pods/binding web/a", conflict, 0, 0, 0},
		{kubelet, "patch", "pods/status web/a", nil, 1, 0, 0},
		{replicaSetController, "create", "pods web", nil, 1, 0, 1},
		{replicaSetController, "get", "replicasets.apps web/a", nil, 0, 0, 0},
		{controllerManager, "update", "leases.coordination.k8s.io kube-system/a", nil, 1, 0, 0},
	} {
		var w world
		if request := w.call(0, c.user, c.verb, c.target); c.change != nil {
			c.change(request)
		}
		got := total(w.usage())
		got.Bytes, got.CPUMicros = 0, 0
		equal(t, fmt.Sprint(c.user, " ", c.verb, " ", c.target), got,
			model.Quantities{Requests: model.OneRequest, Writes: c.writes, Schedulings: c.schedulings, Reconciles: c.reconciles})
	}
}

func TestInventedUserAgentsAndResourcesMakeBoundedRows(t *testing.T) {
	var w world
	const calls = 25_000
	for i := range calls {
		w.call(0, "mallory", "get", "pods web/a").Caller.UserAgent = fmt.Sprint("agent-", i)
		w.call(0, "trudy", "get", fmt.Sprint("invented-", i)).Code = 404
	}
	usage := w.usage()
	equal(t, "requests", only(sumBy(usage, byUser), requests), map[string]int64{"mallory": calls * model.OneRequest, "trudy": calls * model.OneRequest})
	if agents, resources := len(of(usage, "mallory")), len(of(usage, "trudy")); agents > 40 || resources > 20_001 {
		t.Errorf("got %d rows for user agents and %d for resources", agents, resources)
	}
}
