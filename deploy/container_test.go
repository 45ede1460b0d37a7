// Package deploy_test checks the deployment files with no container engine: it runs
// the commands and environments that they render as plain processes, on the test bed.
package deploy_test

import (
	"compress/gzip"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/kubetoll/kubetoll/internal/ground/engine"
	"github.com/kubetoll/kubetoll/internal/recordings"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

// container is a kubetoll process with the paths and ports of a container moved to scratch folders and loopback.
type container struct {
	*testbed.CLI
	process *testbed.Process
	// addrs has the address that stands for each port.
	addrs map[int]string
}

var listenAddress = regexp.MustCompile(`^(?:127\.0\.0\.1)?:([0-9]+)$`)

// startContainer runs `kubetoll args`. moved holds pairs of a path or host in the container and what stands for it.
func startContainer(t *testing.T, args []string, env map[string]string, moved ...string) *container {
	t.Helper()
	c := &container{CLI: testbed.Kubetoll(t), addrs: map[int]string{}}
	help := c.Run(args[0], "--help")
	for name, value := range env {
		// kubetoll ignores a variable that is no flag, so a wrong name would go unseen.
		flag := "--" + strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(name, "KUBETOLL_"), "_", "-"))
		if strings.HasPrefix(name, "KUBETOLL_") && !regexp.MustCompile(flag+`[ [=]`).MatchString(help) {
			t.Errorf("%s is set, but `kubetoll %s` has no %s", name, args[0], flag)
		}
		local := strings.NewReplacer(moved...).Replace(value)
		if match := listenAddress.FindStringSubmatch(value); match != nil && name != "KUBETOLL_KAFKA" {
			port, _ := strconv.Atoi(match[1])
			local = testbed.FreeAddr(t)
			c.addrs[port] = local
		} else if strings.HasPrefix(value, "/") && local == value {
			t.Fatalf("%s=%s lies on no volume", name, value)
		}
		c.Env = append(c.Env, name+"="+local)
	}
	if data := strings.NewReplacer(moved...).Replace(env["KUBETOLL_DATA"]); data != "" {
		t.Cleanup(func() { must(t, engine.AwaitExit(data)) })
	}
	c.process = c.Start(args...)
	return c
}

// awaitPage waits until a page answers 200, to a bearer token if there is one.
func (c *container) awaitPage(t *testing.T, url, token string) {
	t.Helper()
	request, err := http.NewRequest(http.MethodGet, url, nil)
	must(t, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(token))
	}
	// A kubelet's probe checks no certificate either.
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}
	c.process.WaitUntil(t, url, func() error {
		response, err := transport.RoundTrip(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return errors.New(response.Status)
		}
		return nil
	})
}

// awaitCount waits until a query gives the number wanted.
func (c *container) awaitCount(t *testing.T, query string, want int) {
	t.Helper()
	c.process.WaitUntil(t, query, func() error {
		if result := c.Attempt("sql", "--format", "tsv", query); strings.TrimSpace(result.Stdout) != strconv.Itoa(want) {
			return fmt.Errorf("got %+v, want %d", result, want)
		}
		return nil
	})
}

func (c *container) stop(t *testing.T) {
	t.Helper()
	if state := c.process.Stop(t); !state.Success() {
		t.Errorf("after SIGTERM, %s ended with %s", c.process, state)
	}
}

// postRecording sends a recorded batch as an apiserver with this kubeconfig would, and returns how many requests it holds.
func postRecording(t *testing.T, kubeconfig string) int {
	t.Helper()
	hook := decode[struct {
		Clusters []struct{ Cluster map[string]string }
		Users    []struct{ User struct{ Token string } }
	}](t, kubeconfig)
	authority, err := base64.StdEncoding.DecodeString(hook.Clusters[0].Cluster["certificate-authority-data"])
	must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)

	batch, _, _ := strings.Cut(recorded(t, "metadata", "webhook.jsonl.gz"), "\n")
	request, err := http.NewRequest(http.MethodPost, hook.Clusters[0].Cluster["server"], strings.NewReader(batch))
	must(t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + hook.Users[0].User.Token}, "Content-Type": {"application/json"}}
	response, err := (&http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}).RoundTrip(request)
	must(t, err)
	defer response.Body.Close()
	if answer, _ := io.ReadAll(response.Body); response.StatusCode >= http.StatusMultipleChoices {
		t.Fatalf("the webhook answered %s: %s", response.Status, answer)
	}

	var list struct {
		Items []struct{ AuditID, Stage string }
	}
	must(t, json.Unmarshal([]byte(batch), &list))
	requests := map[string]bool{}
	for _, event := range list.Items {
		if event.Stage != "RequestReceived" {
			requests[event.AuditID] = true
		}
	}
	return len(requests)
}

// recorded returns a recording's file, decompressed.
func recorded(t *testing.T, recording, name string) string {
	t.Helper()
	plain, err := gzip.NewReader(strings.NewReader(readFile(t, recordings.Path(recording, name))))
	must(t, err)
	text, err := io.ReadAll(plain)
	must(t, err)
	return string(text)
}

// decode reads YAML or JSON by encoding/json's rules, which match field names in any case.
func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	var tree any
	must(t, yaml.Unmarshal([]byte(text), &tree))
	must(t, json.Unmarshal([]byte(encode(t, tree)), &value))
	return value
}

func encode(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	must(t, err)
	return string(text)
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
