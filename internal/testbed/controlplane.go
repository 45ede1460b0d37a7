package testbed

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Admin is the user, in the group system:masters, that the test bed acts as.
const Admin = "admin"

// ControlPlaneOptions says what to start beside etcd. The zero value is one bare apiserver.
type ControlPlaneOptions struct {
	// APIServers is the number of replicas; at least one is started.
	APIServers int
	// Version is a release of Kubernetes on conda-forge, such as "1.31.4", to run in place of the pinned one.
	Version string
	// OldEtcd runs etcd 3.4, with which the apiserver reads consistent lists from etcd and cannot stream them.
	OldEtcd bool
	// Flags are added to each apiserver's.
	Flags []string
	// Env is added to each component's environment.
	Env []string
	// Fsync makes etcd sync its log, which is slower but fills its disk metrics.
	Fsync bool
	// AuditPolicy is a policy file. With it, each apiserver writes an AuditLog.
	AuditPolicy string
	// AuditWebhook is the kubeconfig of an audit webhook, which gets a batch each second. It needs AuditPolicy.
	AuditWebhook string
	// Users get a token each. Their groups follow their name, as in "alice,sre,dev". They have no rights until granted some.
	Users []string
	// Scheduler and ControllerManager start those components, each under its usual identity.
	Scheduler, ControllerManager bool
	// Nodes is the number of simulated nodes, named node-0 and so on, which report their pods as running.
	Nodes int
}

// Cluster is a running control plane.
type Cluster struct {
	// APIServers has at least one element. Methods of Cluster talk to the first.
	APIServers []*Component
	// Scheduler and ControllerManager are nil unless asked for.
	Scheduler, ControllerManager *Component
	// CA has signed the certificate of every component.
	CA *CA
	// EtcdURL serves etcd's clients and its /metrics, over plain HTTP.
	EtcdURL string
	Etcd    *Process

	version string
	env     []string
	tokens  map[string]string
	http    *http.Client
	// flags are those that every apiserver gets.
	flags []string
}

// Component is one process of the control plane. Admin's token may read its /metrics.
type Component struct {
	// URL is https://host:port.
	URL string
	// AuditLog is the path of an apiserver's audit log, if it has a policy.
	AuditLog string
	Process  *Process

	cluster *Cluster
	command []string
	ready   string
}

// ControlPlane starts etcd and real Kubernetes components, and waits until they are ready.
func ControlPlane(t T, options ControlPlaneOptions) *Cluster {
	t.Helper()
	dir := t.TempDir()
	c := &Cluster{CA: NewCA(t), version: options.Version, env: options.Env, tokens: map[string]string{}}
	c.startEtcd(t, dir, options)
	c.http = &http.Client{Transport: &http.Transport{TLSClientConfig: c.CA.ClientConfig(), DisableCompression: true}}
	t.Cleanup(c.http.CloseIdleConnections)
	signer := c.CA.Issue(t, "service accounts")
	flags := []string{
		"--etcd-servers=" + c.EtcdURL, "--token-auth-file=" + c.writeTokens(t, dir, options),
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--authorization-mode=Node,RBAC",
		"--service-cluster-ip-range=10.96.0.0/16", "--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + signer.CertFile, "--service-account-signing-key-file=" + signer.KeyFile,
		// A webhook behind a Service then has no endpoint, instead of a cluster IP that would be dialled off this machine.
		"--enable-aggregator-routing",
	}
	if !options.ControllerManager {
		// Nothing would make each namespace's default service account.
		flags = append(flags, "--disable-admission-plugins=ServiceAccount")
	}
	if options.AuditWebhook != "" {
		flags = append(flags, "--audit-webhook-config-file="+options.AuditWebhook, "--audit-webhook-batch-max-wait=1s")
	}
	c.flags = flags
	for i := range max(1, options.APIServers) {
		var log string
		var audit []string
		if options.AuditPolicy != "" {
			log = filepath.Join(dir, fmt.Sprintf("audit-%d.log", i))
			audit = []string{"--audit-policy-file=" + options.AuditPolicy, "--audit-log-path=" + log, "--audit-log-maxsize=100000"}
		}
		c.AddAPIServer(t, append(audit, options.Flags...)...).AuditLog = log
	}
	if options.Scheduler {
		c.Scheduler = c.start(t, "kube-scheduler", "/readyz", c.clientFlags(t, "system:kube-scheduler"))
	}
	if options.ControllerManager {
		c.ControllerManager = c.start(t, "kube-controller-manager", "/healthz", append(c.clientFlags(t, "system:kube-controller-manager"),
			"--use-service-account-credentials", "--service-account-private-key-file="+signer.KeyFile, "--root-ca-file="+c.CA.CertFile,
			"--flex-volume-plugin-dir="+filepath.Join(dir, "plugins")))
	}
	for i := range options.Nodes {
		c.simulateNode(t, nodeName(i))
	}
	return c
}

// AddAPIServer starts one more replica, with these flags in place of the options' Flags and AuditPolicy.
func (c *Cluster) AddAPIServer(t T, flags ...string) *Component {
	t.Helper()
	server := c.start(t, "kube-apiserver", "/readyz", slices.Concat(c.flags, flags))
	c.APIServers = append(c.APIServers, server)
	return server
}

func (c *Cluster) startEtcd(t T, dir string, options ControlPlaneOptions) {
	t.Helper()
	program := Tool(t, "etcd")
	if options.OldEtcd {
		program = exactlyFromConda(t, "etcd", "etcd=3.4.16")
	}
	addr, peer := FreeAddr(t), "http://"+FreeAddr(t)
	c.EtcdURL = "http://" + addr
	c.Etcd = StartProcess(t, exec.Command(program, "--data-dir", filepath.Join(dir, "etcd"), fmt.Sprint("--unsafe-no-fsync=", !options.Fsync),
		"--listen-client-urls", c.EtcdURL, "--advertise-client-urls", c.EtcdURL,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer))
	c.Etcd.WaitForPort(t, addr)
}

func (c *Cluster) program(t T, name string) string {
	t.Helper()
	if c.version == "" {
		return Tool(t, name)
	}
	return exactlyFromConda(t, name, "kubernetes-server="+c.version)
}

func (c *Cluster) writeTokens(t T, dir string, options ControlPlaneOptions) string {
	t.Helper()
	users := append([]string{Admin + ",system:masters", "system:kube-scheduler", "system:kube-controller-manager"}, options.Users...)
	for i := range options.Nodes {
		users = append(users, nodeUser(nodeName(i))+",system:nodes")
	}
	var file strings.Builder
	for _, user := range users {
		name, groups, hasGroups := strings.Cut(user, ",")
		c.tokens[name] = rand.Text()
		fmt.Fprintf(&file, "%s,%s,%[2]s", c.tokens[name], name)
		if hasGroups {
			fmt.Fprintf(&file, ",%q", groups)
		}
		file.WriteByte('\n')
	}
	return WriteFile(t, filepath.Join(dir, "tokens.csv"), file.String())
}

func (c *Cluster) clientFlags(t T, user string) []string {
	t.Helper()
	kubeconfig := c.Kubeconfig(t, c.Token(t, user))
	return []string{"--kubeconfig=" + kubeconfig, "--authentication-kubeconfig=" + kubeconfig, "--authorization-kubeconfig=" + kubeconfig,
		"--authentication-skip-lookup", "--leader-elect=false"}
}

func (c *Cluster) start(t T, name, ready string, flags []string) *Component {
	t.Helper()
	port, identity := FreePort(t), c.CA.Issue(t, name)
	component := &Component{URL: "https://" + loopback(port), cluster: c, ready: ready, command: append([]string{
		c.program(t, name), "--bind-address=127.0.0.1", fmt.Sprint("--secure-port=", port),
		"--tls-cert-file=" + identity.CertFile, "--tls-private-key-file=" + identity.KeyFile,
	}, flags...)}
	component.Start(t)
	return component
}

// Start starts a component again, at its address, after its Process was killed or stopped.
func (c *Component) Start(t T) {
	t.Helper()
	command := exec.Command(c.command[0], c.command[1:]...)
	command.Env = append(command.Environ(), c.cluster.env...)
	c.Process = StartProcess(t, command)
	c.Process.WaitUntil(t, filepath.Base(c.command[0])+" to be ready", func() error {
		return c.cluster.ClientAt(c.URL, c.cluster.tokens[Admin]).Try(http.MethodGet, c.ready, "").Err
	})
}

// Metrics returns the component's metrics page.
func (c *Component) Metrics(t T) string {
	t.Helper()
	return c.cluster.ClientAt(c.URL, c.cluster.tokens[Admin]).Do(t, http.MethodGet, "/metrics", "").Body
}

// Token returns the bearer token of Admin or one of the options' Users.
func (c *Cluster) Token(t T, user string) string {
	t.Helper()
	if c.tokens[user] == "" {
		t.Fatalf("test bed: the control plane has no user %q", user)
	}
	return c.tokens[user]
}

// ServiceAccount makes a service account and its namespace, if they are missing, and returns a token of it.
// It is granted each of the cluster roles everywhere.
func (c *Cluster) ServiceAccount(t T, namespace, name string, clusterRoles ...string) string {
	t.Helper()
	accounts := "/api/v1/namespaces/" + namespace + "/serviceaccounts"
	c.ensure(t, "/api/v1/namespaces", fmt.Sprintf(`{"metadata": {"name": %q}}`, namespace))
	c.ensure(t, accounts, fmt.Sprintf(`{"metadata": {"name": %q}}`, name))
	for _, role := range clusterRoles {
		c.Grant(t, "system:serviceaccount:"+namespace+":"+name, role)
	}
	var issued struct{ Status struct{ Token string } }
	answer := c.Admin().Do(t, http.MethodPost, accounts+"/"+name+"/token", `{"spec": {"expirationSeconds": 86400}}`)
	must(t, json.Unmarshal([]byte(answer.Body), &issued))
	return issued.Status.Token
}

// Grant binds a cluster role to a user, and waits until the apiserver's cache has the binding.
// Without the controller manager, the aggregated roles view, edit and admin are empty.
func (c *Cluster) Grant(t T, user, clusterRole string) {
	t.Helper()
	const bindings = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings"
	name := user + ":" + clusterRole
	c.ensure(t, bindings, fmt.Sprintf(`{"metadata": {"name": %q},
		"roleRef": {"kind": "ClusterRole", "name": %q}, "subjects": [{"kind": "User", "name": %q}]}`, name, clusterRole, user))
	Eventually(t, "the binding "+name, func() error {
		return c.Admin().Try(http.MethodGet, bindings+"/"+name+"?resourceVersion=0", "").Err
	})
}

func (c *Cluster) ensure(t T, collection, object string) {
	t.Helper()
	if answer := c.Admin().Try(http.MethodPost, collection, object); answer.Status != http.StatusConflict {
		must(t, answer.Err)
	}
}

// Kubeconfig writes a self-contained kubeconfig for the first apiserver, and returns its path.
func (c *Cluster) Kubeconfig(t T, token string) string {
	t.Helper()
	return c.KubeconfigAt(t, c.APIServers[0].URL, token)
}

// KubeconfigAt is Kubeconfig for another apiserver or a proxy.
func (c *Cluster) KubeconfigAt(t T, url, token string) string {
	t.Helper()
	return WriteFile(t, filepath.Join(t.TempDir(), "kubeconfig"), fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: %q, certificate-authority-data: %q}}]
users: [{name: test, user: {token: %q}}]
`, url, base64.StdEncoding.EncodeToString([]byte(c.CA.CertPEM)), token))
}

// Kubectl prepares a kubectl command that acts as Admin. Run it with Output or Attempt.
func (c *Cluster) Kubectl(t T, args ...string) *exec.Cmd {
	t.Helper()
	return exec.Command(Tool(t, "kubectl"), append([]string{"--kubeconfig", c.Kubeconfig(t, c.tokens[Admin]), "--cache-dir", t.TempDir()}, args...)...)
}

// Apply applies YAML manifests as Admin.
func (c *Cluster) Apply(t T, manifests string) {
	t.Helper()
	apply := c.Kubectl(t, "apply", "--validate=false", "--filename=-")
	apply.Stdin = strings.NewReader(manifests)
	Output(t, apply)
}
