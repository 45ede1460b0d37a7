package main

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/benchmarks/internal/fleet"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

// concurrentPosts keeps every contestant busy.
const concurrentPosts = 16

// sender posts over TLS. kubetoll picks HTTP/1.1 from what an apiserver offers, and so the peers are sent that too.
// Its own CPU time is never counted.
type sender struct {
	addr, cluster, token string
	certificate          testbed.Certificate
	client               *http.Client
}

func (b *bench) newSender() *sender {
	ca := testbed.NewCA(b)
	return &sender{addr: testbed.FreeAddr(b), cluster: cluster, certificate: ca.Issue(b, "webhook"), client: trusting(ca.ClientConfig())}
}

func trusting(config *tls.Config) *http.Client {
	return &http.Client{Transport: &http.Transport{TLSClientConfig: config, MaxIdleConnsPerHost: concurrentPosts}}
}

// forCluster returns a sender to the same receiver, with a token and connections of its own.
func (s *sender) forCluster(cli *testbed.CLI, name string) *sender {
	own := *s
	own.cluster, own.token = name, strings.TrimSpace(cli.Run("token", "create", "--cluster", name))
	own.client = trusting(s.client.Transport.(*http.Transport).TLSClientConfig)
	return &own
}

// startReceiver starts `serve` or `receive` at the sender's address.
func (s *sender) startReceiver(b *bench, cli *testbed.CLI, args ...string) *testbed.Process {
	s.token = strings.TrimSpace(cli.Run("token", "create", "--cluster", cluster))
	process := cli.Start(append(args, "--listen", s.addr, "--tls-cert", s.certificate.CertFile, "--tls-key", s.certificate.KeyFile)...)
	process.WaitUntil(b, "it is ready", func() error {
		_, err := fetch(s.client, "https://"+s.addr+"/readyz", "")
		return err
	})
	return process
}

// post tries again while the receiver pushes back.
func (s *sender) post(body []byte) error {
	for {
		request, err := http.NewRequest(http.MethodPost, "https://"+s.addr+"/audit/"+s.cluster, bytes.NewReader(body))
		if err != nil {
			return err
		}
		request.Header.Set("Content-Type", "application/json")
		status, answer, err := exchange(s.client, request, s.token)
		switch {
		case err != nil || status/100 == 2:
			return err
		case status != http.StatusServiceUnavailable && status != http.StatusTooManyRequests:
			return fmt.Errorf("status %d: %s", status, answer)
		}
		time.Sleep(200 * time.Millisecond)
	}
}

func (s *sender) postAll(batches []fleet.Batch) error {
	var posts errgroup.Group
	posts.SetLimit(concurrentPosts)
	for _, batch := range batches {
		posts.Go(func() error { return s.post(batch.Body) })
	}
	return posts.Wait()
}

// fetch gets a page that must answer 200.
func fetch(client *http.Client, url, token string) (string, error) {
	request, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	status, page, err := exchange(client, request, token)
	if err == nil && status != http.StatusOK {
		err = fmt.Errorf("%s: status %d", url, status)
	}
	return page, err
}

func exchange(client *http.Client, request *http.Request, token string) (status int, body string, err error) {
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := client.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, string(text), err
}
