package testbed

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"
)

// APIClient makes plain requests to an apiserver, exactly one for each call,
// and spares tests the minutes that client-go's typed clients take to compile.
type APIClient struct {
	// Header goes with every request. Set Accept, Accept-Encoding, User-Agent or Impersonate-User here.
	Header http.Header

	url  string
	http *http.Client
}

// Answer is an apiserver's response.
type Answer struct {
	Status  int
	AuditID string
	// Body is as it was sent, so still compressed if the client asked for gzip.
	Body string
	// Err is set for a failed connection or a status of 400 and up.
	Err error
}

// Admin returns a client of the first apiserver that may do anything.
func (c *Cluster) Admin() *APIClient { return c.Client(c.tokens[Admin]) }

// Client returns a client of the first apiserver. An empty token makes it anonymous.
func (c *Cluster) Client(token string) *APIClient { return c.ClientAt(c.APIServers[0].URL, token) }

// ClientAt is Client for another component or a proxy.
func (c *Cluster) ClientAt(url, token string) *APIClient {
	header := http.Header{"User-Agent": {"testbed/v1"}}
	if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	return &APIClient{Header: header, url: url, http: c.http}
}

// Connect is Client with an HTTP/2 connection of its own, as a real program has.
func (c *Cluster) Connect(t T, token string) *APIClient {
	client := c.Client(token)
	client.http = &http.Client{Transport: &http.Transport{TLSClientConfig: c.CA.ClientConfig(), DisableCompression: true, ForceAttemptHTTP2: true}}
	t.Cleanup(client.http.CloseIdleConnections)
	return client
}

// ConnectSlowly is Connect over a link that carries so many bytes a second, and makes the apiserver wait for it.
func (c *Cluster) ConnectSlowly(t T, token string, bytesPerSecond int) *APIClient {
	client := c.Connect(t, token)
	transport := client.http.Transport.(*http.Transport)
	transport.HTTP2 = &http.HTTP2Config{MaxReceiveBufferPerStream: 256 << 10}
	transport.DialContext = func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, addr)
		return slowConn{conn, time.Second / time.Duration(bytesPerSecond)}, err
	}
	return client
}

type slowConn struct {
	net.Conn
	perByte time.Duration
}

func (c slowConn) Read(buffer []byte) (int, error) {
	n, err := c.Conn.Read(buffer)
	time.Sleep(time.Duration(n) * c.perByte)
	return n, err
}

// With returns a client on the same connection that also sends a header.
func (c *APIClient) With(name, value string) *APIClient {
	other := *c
	other.Header = c.Header.Clone()
	other.Header.Set(name, value)
	return &other
}

// Do makes a request that must succeed. body is JSON or empty; that of a PATCH is a merge patch.
func (c *APIClient) Do(t T, method, path, body string) Answer {
	t.Helper()
	answer := c.Try(method, path, body)
	must(t, answer.Err)
	return answer
}

// Try makes a request that may fail.
func (c *APIClient) Try(method, path, body string) Answer {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	response, err := c.Open(ctx, method, path, body)
	if err != nil {
		return Answer{Err: err}
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusBadRequest {
		err = fmt.Errorf("%s %s: %s: %s", method, path, response.Status, text)
	}
	return Answer{Status: response.StatusCode, AuditID: response.Header.Get("Audit-Id"), Body: string(text), Err: err}
}

// Open starts a request and leaves the response to the caller, as a watch needs.
func (c *APIClient) Open(ctx context.Context, method, path, body string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = c.Header.Clone()
	if request.Header.Get("Content-Type") == "" {
		request.Header.Set("Content-Type", "application/json")
		if method == http.MethodPatch {
			request.Header.Set("Content-Type", "application/merge-patch+json")
		}
	}
	return c.http.Do(request)
}
