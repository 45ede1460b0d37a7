//go:build long

// The product's tests use these services all the time. These check the test bed's rarer options.

package testbed_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

func TestKafkaChecksLoginsAcrossAKill(t *testing.T) {
	broker := testbed.Kafka(t, testbed.KafkaOptions{Secure: true})
	broker.Kill()
	broker.Start(t)
	for password, welcome := range map[string]bool{broker.Password: true, "wrong": false} {
		scram256, _ := scram.Mechanism(scram.SHA256, broker.User, password)
		scram512, _ := scram.Mechanism(scram.SHA512, broker.User, password)
		for _, mechanism := range []sasl.Mechanism{plain.Mechanism{Username: broker.User, Password: password}, scram256, scram512} {
			dialer := kafka.Dialer{TLS: broker.CA.ClientConfig(), SASLMechanism: mechanism}
			conn, err := dialer.DialContext(t.Context(), "tcp", broker.SASLAddr)
			if err == nil {
				conn.Close()
			}
			if (err == nil) != welcome {
				t.Errorf("%s with password %q: %v", mechanism.Name(), password, err)
			}
		}
	}
}

func TestControlPlaneRollsOutADeployment(t *testing.T) {
	policy := testbed.WriteFile(t, filepath.Join(t.TempDir(), "policy.yaml"), "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata}]")
	cluster := testbed.ControlPlane(t, testbed.ControlPlaneOptions{AuditPolicy: policy, Scheduler: true, ControllerManager: true, Nodes: 2})
	token := cluster.ServiceAccount(t, "shop", "deployer", "cluster-admin")
	testbed.Output(t, cluster.Kubectl(t, "--namespace=shop", "create", "deployment", "web", "--image=web", "--replicas=3"))

	proxy := cluster.CountingProxy(t)
	var answer testbed.Answer
	testbed.Eventually(t, "three ready replicas", func() error {
		answer = cluster.ClientAt(proxy.URL, token).Do(t, http.MethodGet, "/apis/apps/v1/namespaces/shop/deployments/web", "")
		if !strings.Contains(answer.Body, `"readyReplicas":3`) {
			return fmt.Errorf("the deployment is %s", answer.Body)
		}
		return nil
	})
	if got := proxy.Bytes()[answer.AuditID]; got != int64(len(answer.Body)) {
		t.Errorf("the proxy counted %d bytes of %d", got, len(answer.Body))
	}
	for component, metric := range map[*testbed.Component]string{
		cluster.Scheduler: "scheduler_schedule_attempts_total", cluster.ControllerManager: "workqueue_adds_total",
	} {
		if !strings.Contains(component.Metrics(t), metric) {
			t.Errorf("%s lacks %s", component.Process, metric)
		}
	}
}

func TestControlPlaneRunsOtherVersions(t *testing.T) {
	for _, c := range []struct {
		options          testbed.ControlPlaneOptions
		kubernetes, etcd string
	}{
		{testbed.ControlPlaneOptions{}, "v1.34.", `"3.6.`},
		{testbed.ControlPlaneOptions{Version: "1.31.4", OldEtcd: true}, "v1.31.", `"3.4.`},
	} {
		cluster := testbed.ControlPlane(t, c.options)
		if got := cluster.Admin().Do(t, http.MethodGet, "/version", "").Body; !strings.Contains(got, c.kubernetes) {
			t.Errorf("the apiserver is %s, not %s", got, c.kubernetes)
		}
		if got := cluster.ClientAt(cluster.EtcdURL, "").Do(t, http.MethodGet, "/version", "").Body; !strings.Contains(got, c.etcd) {
			t.Errorf("etcd is %s, not %s", got, c.etcd)
		}
		if cluster.Etcd.CPU(t) <= 0 || cluster.APIServers[0].Process.CPU(t) <= 0 {
			t.Error("a process has started without using CPU")
		}
	}
}
