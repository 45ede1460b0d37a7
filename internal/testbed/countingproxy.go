package testbed

import (
	"crypto/tls"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
)

// CountingProxy stands before an apiserver and records the true size of each response.
type CountingProxy struct {
	// URL takes the place of the apiserver's, with the same CA and tokens.
	URL string

	mu    sync.Mutex
	bytes map[string]int64
}

// CountingProxy starts a proxy before the first apiserver.
func (c *Cluster) CountingProxy(t T) *CountingProxy {
	t.Helper()
	target, err := url.Parse(c.APIServers[0].URL)
	must(t, err)
	p := &CountingProxy{bytes: map[string]int64{}}
	server := httptest.NewUnstartedServer(&httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport: c.http.Transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
		ModifyResponse: func(r *http.Response) error {
			id := r.Header.Get("Audit-Id")
			p.add(id, 0)
			if r.StatusCode != http.StatusSwitchingProtocols {
				r.Body = countedBody{r.Body, p, id}
			}
			return nil
		},
	})
	server.TLS = &tls.Config{Certificates: []tls.Certificate{c.CA.Issue(t, "proxy").Pair}}
	server.StartTLS()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	p.URL = server.URL
	return p
}

// Bytes returns, by audit ID, the body bytes that the apiserver has sent so far, compressed if they were.
func (p *CountingProxy) Bytes() map[string]int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.bytes)
}

func (p *CountingProxy) add(auditID string, n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.bytes[auditID] += int64(n)
}

type countedBody struct {
	io.ReadCloser
	proxy   *CountingProxy
	auditID string
}

func (b countedBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	b.proxy.add(b.auditID, n)
	return n, err
}
