package identity

import (
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// The components that other parts of attribution treat specially.
const (
	Kubelet           = "kubelet"
	Scheduler         = "kube-scheduler"
	APIServer         = "kube-apiserver"
	ControllerManager = "kube-controller-manager"
	GarbageCollector  = "generic-garbage-collector"
)

// named identifies a user by the naming rules of Kubernetes and of the managed services.
func named(user string) Identity {
	if account, ok := strings.CutPrefix(user, model.ServiceAccountPrefix); ok {
		if namespace, name, ok := strings.Cut(account, ":"); ok && namespace != "" && name != "" {
			return serviceAccount(namespace, name)
		}
	}
	switch user {
	case "", "system:anonymous":
		return Identity{Kind: model.AnonymousCaller, Component: model.Anonymous}
	case "system:admin": // The installer's credential on OpenShift and k3s, which people use.
		return Identity{Kind: model.PersonCaller, Component: user}
	case "nodeclient", "kubelet", "kubelet-bootstrap", "kubelet-nodepool-bootstrap", "gcp:kube-bootstrap": // AKS and GKE
		return nodeAgent(Kubelet, "")
	case "kube-proxy":
		return nodeAgent(user, "")
	case ControllerManager, "cloud-controller-manager", "k3s-cloud-controller-manager", "rke2-cloud-controller-manager":
		return Identity{Kind: model.ControlPlaneCaller, Component: user, Controller: true}
	case APIServer, Scheduler, "kube-apiserver-kubelet-client", "front-proxy-client", // kubeadm, RKE, and certificates made by hand
		"aksService", "acsService", "hcpService", "aksProblemDetector", "readinessChecker", "aks-support", // AKS
		"kube-apiserver-healthcheck", "kubelet-api", "kops", // kops
		"apiserver-kubelet-client", "talos:admin", // Talos
		"kubernetes-konnectivity",                              // k0s
		"cluster-autoscaler", "vpa-recommender", "vpa-updater", // GKE
		"machine-controller", "operating-system-manager", "operating-system-manager-webhook", // Kubermatic
		"kms-storage-migrator": // EKS
		return controlPlane(user)
	}
	switch {
	case strings.HasPrefix(user, "system:"):
		return systemUser(strings.TrimPrefix(user, "system:"))
	case strings.HasPrefix(user, "eks:"), strings.HasPrefix(user, "gardener.cloud:system:"), strings.HasPrefix(user, "kubermatic:"):
		return controlPlane(user)
	case strings.HasPrefix(user, "service-"):
		// Google alone makes accounts in these projects.
		for _, agent := range [...]string{"container-engine-robot", "gcp-sa-gkehub", "gcp-sa-gkenode"} {
			if strings.HasSuffix(user, "@"+agent+".iam.gserviceaccount.com") {
				return controlPlane(agent)
			}
		}
	case strings.HasPrefix(user, "arn:aws"):
		role, _ := model.RoleOf(user)
		// AWS reserves the first prefix for its service-linked roles. The second is that of the role which manages EKS clusters.
		if name := role[strings.LastIndexByte(role, '/')+1:]; strings.HasPrefix(name, "AWSServiceRoleForAmazonEKS") {
			return controlPlane(name)
		} else if strings.HasPrefix(name, "AWSWesleyClusterManagerLambda") {
			return controlPlane("AWSWesleyClusterManagerLambda")
		}
	}
	return Identity{Kind: model.PersonCaller, Component: user}
}

// systemUser takes a name that followed "system:", a prefix that Kubernetes reserves for itself.
func systemUser(name string) Identity {
	role, instance, _ := strings.Cut(name, ":")
	switch role {
	case "node":
		return nodeAgent(Kubelet, instance)
	case "bootstrap":
		return nodeAgent(Kubelet, "")
	case "kube-proxy", "node-problem-detector", "multus", "ovn-node":
		return nodeAgent(role, instance)
	case "apiserver":
		return controlPlane(APIServer)
	case ControllerManager, "cloud-controller-manager", "gcp-controller-manager":
		// Without --use-service-account-credentials, every controller writes under this one name.
		return Identity{Kind: model.ControlPlaneCaller, Component: role, Controller: true}
	}
	return controlPlane(name)
}

func serviceAccount(namespace, name string) Identity {
	id := Identity{Kind: model.TenantCaller, Component: name, Home: namespace}
	switch {
	case namespace == "kube-system" && (builtInController(name) || strings.HasSuffix(name, "-cloud-controller-manager")), namespace == "openshift-infra":
		id.Kind, id.Controller = model.ControlPlaneCaller, true
	case namespace == "kube-system" && (name == "kube-proxy" || name == "aws-node"):
		id.Kind, id.PerNode = model.ControlPlaneCaller, true
	case namespace == "kube-system" && (name == Scheduler || name == "kops-controller"), managedNamespace(namespace):
		id.Kind = model.ControlPlaneCaller
	}
	return id
}

// managedNamespace reports whether the distribution, not the cluster's owner, runs what is in a namespace.
func managedNamespace(namespace string) bool {
	if rest, ok := strings.CutPrefix(namespace, "openshift-"); ok {
		return !strings.HasPrefix(rest, "operators") && !strings.HasPrefix(rest, "gitops") && rest != "pipelines"
	}
	return strings.HasPrefix(namespace, "gke-managed-")
}

// builtInController lists the accounts of the controller managers. A suffix would not do:
// add-ons such as aws-load-balancer-controller live in kube-system too.
func builtInController(account string) bool {
	switch account {
	case "attachdetach-controller", "aws-cloud-provider", "azure-cloud-provider", "bootstrap-signer",
		"certificate-controller", "cloud-controller-manager", "cloud-node-controller", "cloud-provider",
		"clusterrole-aggregation-controller", "cronjob-controller", "daemon-set-controller",
		"deployment-controller", "device-taint-eviction-controller", "disruption-controller",
		"endpoint-controller", "endpointslice-controller", "endpointslicemirroring-controller",
		"ephemeral-volume-controller", "expand-controller", GarbageCollector,
		"horizontal-pod-autoscaler", "job-controller", ControllerManager, "legacy-service-account-token-cleaner",
		"namespace-controller", "node-controller", "persistent-volume-binder", "pod-garbage-collector",
		"podcertificaterequestcleaner", "pv-protection-controller", "pvc-protection-controller",
		"replicaset-controller", "replication-controller", "resource-claim-controller",
		"resourcequota-controller", "root-ca-cert-publisher", "route-controller", "selinux-warning-controller",
		"service-account-controller", "service-cidrs-controller", "service-controller",
		"statefulset-controller", "storage-version-garbage-collector", "storage-version-migrator-controller",
		"tagging-controller", "token-cleaner", "ttl-after-finished-controller", "ttl-controller",
		"kube-apiserver-serving-clustertrustbundle-publisher",
		"validatingadmissionpolicy-status-controller", "volumeattributesclass-protection-controller":
		return true
	}
	return false
}

func controlPlane(component string) Identity {
	return Identity{Kind: model.ControlPlaneCaller, Component: component}
}

func nodeAgent(component, node string) Identity {
	return Identity{Kind: model.ControlPlaneCaller, Component: component, PerNode: true, Node: node}
}

// Client is the program that a user agent names: "kubectl" for "kubectl/v1.34.0 (linux/amd64) kubernetes/abc".
func Client(userAgent string) string {
	const maxBytes = 64
	if end := strings.IndexAny(userAgent, "/ "); end >= 0 {
		userAgent = userAgent[:end]
	}
	return strings.ToValidUTF8(userAgent[:min(len(userAgent), maxBytes)], "")
}
