package e2e

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

func TestServeFollowsCredentials(t *testing.T) {
	t.Parallel()
	cli, addr := onServer(testbed.Kubetoll(t), testbed.ClickHouseHTTP(t)), testbed.FreeAddr(t)
	serve := startListening(t, cli, "serve", addr, "--log-format", "json", "--log-level", "debug")
	prod, staging := newAuditHook(t, cli, "prod", addr), newAuditHook(t, cli, "staging", addr)
	token := func(args ...string) string { return strings.TrimSpace(cli.Run(append([]string{"token"}, args...)...)) }
	expect := func(token string, status int) {
		t.Helper()
		prod.postTo(addr, token, auditBatch("alice", 2)).must(t, status)
	}
	expect(prod.token, http.StatusOK)
	expect(staging.token, http.StatusForbidden)
	expect(token("create", "--admin"), http.StatusUnauthorized)
	expect(token("create", "--team", "prod"), http.StatusUnauthorized)

	second := token("rotate", "--cluster", "prod")
	expect(prod.token, http.StatusOK)
	third := token("rotate", "--cluster", "prod", "--grace", "0s")
	expect(prod.token, http.StatusUnauthorized)
	expect(second, http.StatusUnauthorized)
	expect(third, http.StatusOK)
	token("revoke", strings.Split(third, "_")[1])
	expect(third, http.StatusUnauthorized)
	staging.post(auditList()).must(t, http.StatusOK)
	if list := token("list"); !strings.Contains(list, "cluster staging") || !strings.Contains(list, "expired") {
		t.Errorf("the tokens are listed as\n%s", list)
	}

	// A new name joins the certificate, and the authority that apiservers already have still vouches for it.
	newAuditHook(t, cli, "dev", "kubetoll.test:8443")
	for _, name := range []string{"kubetoll.test", "127.0.0.1"} {
		connection, err := tls.Dial("tcp", addr, &tls.Config{RootCAs: prod.tls.RootCAs, ServerName: name})
		if err != nil {
			t.Fatal(err)
		}
		_ = connection.Close()
	}

	stopCleanly(t, serve)
	if billed := billedByUser(t, cli); billed["alice"] != 2 {
		t.Errorf("after a graceful stop, the report has %v", billed)
	}
	for line := range strings.Lines(serve.Output()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("this line of the log is no JSON: %s", line)
		}
	}
	if kept := serve.Output() + string(folderContents(t, cli.Data)); strings.Contains(kept, prod.token) || strings.Contains(kept, third) {
		t.Error("a token is in the log or on disk")
	}
}

// folderContents joins all files, with each zstd frame in them unpacked too.
func folderContents(t *testing.T, dir string) (all []byte) {
	t.Helper()
	decompressor, _ := zstd.NewReader(nil)
	defer decompressor.Close()
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		all = append(all, content...)
		for at := range content {
			if bytes.HasPrefix(content[at:], []byte("\x28\xb5\x2f\xfd")) {
				plain, _ := decompressor.DecodeAll(content[at:], nil) // it fails where the frames end
				all = append(all, plain...)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestServeWithOwnAndClientCertificates(t *testing.T) {
	t.Parallel()
	cli, addr, ca := onServer(testbed.Kubetoll(t), testbed.ClickHouseHTTP(t)), testbed.FreeAddr(t), testbed.NewCA(t)
	own, client := ca.Issue(t, "first"), ca.Issue(t, "prod")
	hook := newAuditHook(t, cli, "prod", addr, "--ca", ca.CertFile, "--client-cert", client.CertFile, "--client-key", client.KeyFile)
	startListening(t, cli, "serve", addr, "--tls-cert", own.CertFile, "--tls-key", own.KeyFile, "--client-ca", ca.CertFile, "--require-client-cert")
	postWith := func(token string, certificates ...tls.Certificate) hookAnswer {
		config := ca.ClientConfig()
		config.Certificates = certificates
		hook.client = &http.Client{Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}
		return hook.postTo(addr, token, auditList())
	}
	postWith("", client.Pair).must(t, http.StatusOK)
	postWith("wrong", client.Pair).must(t, http.StatusUnauthorized)
	postWith("", ca.Issue(t, "staging").Pair).must(t, http.StatusForbidden)
	postWith(hook.token, ca.Issue(t, "any apiserver").Pair).must(t, http.StatusOK)
	if answer := postWith("", testbed.NewCA(t).Issue(t, "prod").Pair); answer.status == http.StatusOK {
		t.Error("a certificate of another authority was taken")
	}
	postWith(hook.token).must(t, http.StatusUnauthorized)
	hook.get("/healthz").must(t, http.StatusOK)

	served := func() string {
		connection, err := tls.Dial("tcp", addr, ca.ClientConfig())
		if err != nil {
			t.Fatal(err)
		}
		defer connection.Close()
		return connection.ConnectionState().PeerCertificates[0].Subject.CommonName
	}
	renewed := ca.Issue(t, "second")
	testbed.WriteFile(t, own.CertFile, renewed.CertPEM)
	halfway := served()
	testbed.WriteFile(t, own.KeyFile, renewed.KeyPEM)
	if after := served(); halfway != "first" || after != "second" {
		t.Errorf("served %q halfway through a renewal, and %q after it", halfway, after)
	}
}

func TestServeOutlastsTheStore(t *testing.T) {
	t.Parallel()
	clickhouse, addr := testbed.StartClickHouse(t, ""), testbed.FreeAddr(t)
	clickhouse.Kill(t)
	cli := onServer(testbed.Kubetoll(t), clickhouse.HTTPDSN("outage"))
	hook, serve := newAuditHook(t, cli, "prod", addr), startListening(t, cli, "serve", addr, "--spool-size", "4KiB")
	hook.post(batchWithSecrets()).must(t, http.StatusOK)
	hook.get("/readyz").must(t, http.StatusOK)

	want := map[string]float64{"alice": 2}
	for i := 0; ; i++ {
		user := fmt.Sprint("user-", i)
		answer := hook.post(auditBatch(user, 3))
		if answer.status == http.StatusOK && i < 100 {
			want[user] = 3
			continue
		}
		if seconds, _ := strconv.Atoi(answer.must(t, http.StatusServiceUnavailable).retryAfter); seconds < 3 {
			t.Errorf("Retry-After is %q", answer.retryAfter)
		}
		break
	}
	hook.get("/readyz").must(t, http.StatusServiceUnavailable)
	hook.get("/healthz").must(t, http.StatusOK)
	page := hook.get("/metrics").body
	if size := metricSum(page, "kubetoll_spool_bytes"); size < 3000 || size > 4096 || metricSum(page, "kubetoll_events_rejected_total") != 1 ||
		metricSum(page, "kubetoll_requests_accepted_total") != float64(3*len(want)-1) {
		t.Errorf("the metrics are\n%s", page)
	}
	serve.Kill()
	if spooled := folderContents(t, filepath.Join(cli.Data, "spool")); !bytes.Contains(spooled, []byte("alice")) || bytes.Contains(spooled, []byte("s3cr3t")) {
		t.Errorf("the spool should hold the user, and no secret: %q", spooled)
	}

	serve = startListening(t, cli, "serve", addr)
	serve.WaitForOutput(t, "waiting for the store")
	clickhouse.Start(t)
	awaitBilled(t, cli, want)
	reject := awaitRejects(t, cli, 1)[0]
	if shown := fmt.Sprintf("%s %s", reject.Event, serve.Output()); !strings.Contains(shown, "yesterday") ||
		strings.Contains(shown, "s3cr3t") || strings.Contains(shown, clickhouse.Password) {
		t.Errorf("the reject should keep its bad time, and neither it nor the log a secret: %s", shown)
	}
}

func TestWebhookConfigKeepsAnExistingPolicy(t *testing.T) {
	t.Parallel()
	const policy = "# ours\napiVersion: audit.k8s.io/v1\nkind: Policy\nrules:\n- {level: None, verbs: [get, list]}\n- level: Request\n"
	cli := testbed.Kubetoll(t)
	result := cli.Attempt("webhook-config", "--cluster", "prod", "--url", "https://127.0.0.1:8443", "--out", "out",
		"--install-dir", "/etc/kubernetes/audit", "--existing-policy", cli.File("policy.yaml", policy))
	kept, _ := os.ReadFile(filepath.Join(cli.Dir, "out", "audit-policy.yaml"))
	if string(kept) != policy || !strings.Contains(result.Stderr, "Rule 1 leaves out requests to get, list.") ||
		!strings.Contains(result.Stdout, "--audit-policy-file=/etc/kubernetes/audit/audit-policy.yaml\n") {
		t.Errorf("wrote %q: %+v", kept, result)
	}
	if info, err := os.Stat(filepath.Join(cli.Dir, "out", "webhook.kubeconfig")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the kubeconfig should be private: %v, %v", info, err)
	}
}

func TestLiveCommandsRefuseWrongUsage(t *testing.T) {
	t.Parallel()
	cli := testbed.Kubetoll(t)
	for line, want := range map[string]string{
		"receive":                                        "--kafka",
		"work --kafka nowhere":                           "host:port",
		"serve --spool-size lots":                        "--spool-size",
		"serve --tls-cert a.crt":                         "--tls-key",
		"serve --require-client-cert":                    "--client-ca",
		"serve --scrape-interval 2h":                     "--scrape-interval",
		"work --kafka localhost:1 --scrape-interval 1ms": "--scrape-interval",
		"serve --console :0 --console-tls-cert a.crt":    "--console-tls-key",
		"token create":                                   "--cluster",
		"token revoke abc --cluster prod":                "an ID",
		"webhook-config --cluster ../x --url https://127.0.0.1:1 --out o": "cluster name",
		"webhook-config --cluster prod --url http://127.0.0.1:1 --out o":  "HTTPS",
	} {
		if result := cli.Attempt(strings.Fields(line)...); result.ExitCode != 2 || !strings.Contains(result.Stderr, want) {
			t.Errorf("%s: want exit 2 and %q, got %+v", line, want, result)
		}
	}
}

func TestServeStartsNothingUnlessEveryFlagHolds(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"--scrape-interval 2h": "--scrape-interval", "--console nowhere": "--console", "--otlp nowhere": "--otlp",
		"--status-listen nowhere": "--status-listen", "--config missing.yaml": "missing.yaml", "--clickhouse ftp://": "DSN",
		"--console 127.0.0.1:0 --console-tls-cert a.crt --console-tls-key a.key": "a.crt",
	} {
		cli := testbed.Kubetoll(t)
		result := cli.Attempt(append([]string{"serve", "--listen", "127.0.0.1:0"}, strings.Fields(line)...)...)
		_, engineErr := os.Stat(filepath.Join(cli.Data, "engine"))
		if result.ExitCode == 0 || !strings.Contains(result.Stderr, want) || strings.Contains(result.Stderr, "receiving") || engineErr == nil {
			t.Errorf("%s: want a refusal that names %q before anything starts, got %+v", line, want, result)
		}
	}
}

func TestServeReachesClickHouseOverTLS(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux takes its authorities from SSL_CERT_FILE")
	}
	for scheme, plain := range map[string]string{"clickhouse": testbed.ClickHouse(t), "https": testbed.ClickHouseHTTP(t)} {
		dsn, err := url.Parse(plain)
		if err != nil {
			t.Fatal(err)
		}
		ca, addr := testbed.NewCA(t), testbed.FreeAddr(t)
		dsn.Scheme, dsn.Host, dsn.RawQuery = scheme, testbed.TLSFront(t, ca, dsn.Host), "secure=true"
		cli := onServer(testbed.Kubetoll(t), dsn.String())
		if result := cli.Attempt("serve", "--listen", addr); result.ExitCode != 1 || !strings.Contains(result.Stderr, "unknown authority") {
			t.Errorf("%s: a server of an unknown authority gave %+v", scheme, result)
		}
		cli.Env = append(cli.Env, "SSL_CERT_FILE="+ca.CertFile)
		startListening(t, cli, "serve", addr)
		newAuditHook(t, cli, "prod", addr).post(auditBatch("alice", 2)).must(t, http.StatusOK)
		awaitBilled(t, cli, map[string]float64{"alice": 2})
	}
}
