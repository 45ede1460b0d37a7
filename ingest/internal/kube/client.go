// Package kube makes plain GET requests to the components of a control plane.
package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"strings"

	"golang.org/x/oauth2"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubetoll/kubetoll/internal/ground/cloud"
	"github.com/kubetoll/kubetoll/internal/ground/plaintext"
	"github.com/kubetoll/kubetoll/internal/ground/yamltext"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	userAgent    = "kubetoll"
	maxJSONBytes = 256 << 20
)

// Client holds one set of credentials.
type Client struct {
	// Server is the kubeconfig's server, without a final slash. It is empty for a scrape target.
	Server string

	config *rest.Config
	http   *http.Client
}

// ForCluster uses a cluster's kubeconfig, or the pod's service account.
func ForCluster(cluster model.Cluster) (*Client, error) {
	config, err := loadConfig(cluster)
	if err != nil {
		return nil, err
	}
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	return newClient(strings.TrimSuffix(server.String(), "/"), config)
}

func loadConfig(cluster model.Cluster) (*rest.Config, error) {
	if cluster.Kubeconfig == "" {
		return rest.InClusterConfig()
	}
	// Unlike the usual loader, this never falls back on the pod's credentials, which may be another cluster's.
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: cluster.Kubeconfig}).Load()
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", cmp.Or(slipIn(cluster.Kubeconfig), err))
	}
	config, err := clientcmd.NewDefaultClientConfig(*file, &clientcmd.ConfigOverrides{}).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("kubeconfig %s: %w", cluster.Kubeconfig, err)
	}
	replaceMissingPlugin(config)
	return config, nil
}

// slipIn names what keeps a file from being YAML, since client-go gives only the parser's words.
func slipIn(path string) error {
	text, _ := plaintext.ReadFile(path, 8) // The loader's error tells of a file that cannot be read.
	if err := yamltext.CheckSyntax(text); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// replaceMissingPlugin lets a managed cluster's kubeconfig work where its provider's CLI is not installed, as in the image.
func replaceMissingPlugin(config *rest.Config) {
	plugin := config.ExecProvider
	if plugin == nil {
		return
	}
	if _, err := exec.LookPath(plugin.Command); err == nil {
		return
	}
	if tokens := cloud.PluginTokens(plugin.Command, plugin.Args); tokens != nil {
		config.ExecProvider = nil
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return &oauth2.Transport{Source: tokens, Base: next} })
	}
}

// ForTarget uses the files that a scrape target names.
func ForTarget(target model.ScrapeTarget) (*Client, error) {
	return newClient("", &rest.Config{
		BearerTokenFile: target.TokenFile,
		TLSClientConfig: rest.TLSClientConfig{
			CAFile: target.CAFile, CertFile: target.CertFile, KeyFile: target.KeyFile,
			ServerName: target.ServerName, Insecure: target.InsecureSkipVerify,
		},
	})
}

// Trusting returns a client with c's credentials that checks servers as the target says. What the target
// leaves out stays as it was.
func (c *Client) Trusting(target model.ScrapeTarget) (*Client, error) {
	config := rest.CopyConfig(c.config)
	config.ServerName = target.ServerName
	if target.CAFile != "" || target.InsecureSkipVerify {
		config.CAFile, config.CAData, config.Insecure = target.CAFile, nil, target.InsecureSkipVerify
	}
	return newClient(c.Server, config)
}

func newClient(server string, config *rest.Config) (*Client, error) {
	config.UserAgent = userAgent
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	// The transport adds credentials to every request, so a redirect would take them elsewhere.
	refuse := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{Server: server, config: config, http: &http.Client{Transport: transport, CheckRedirect: refuse}}, nil
}

// API returns client-go's clients for the Server: one for objects' metadata, and one for other paths.
func (c *Client) API() (metadata.Interface, rest.Interface, error) {
	config := metadata.ConfigFor(c.config)
	// Callers pace themselves, and a deprecated resource is not their user's fault.
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	objects, err := metadata.NewForConfigAndClient(config, c.http)
	if err != nil {
		return nil, nil, err
	}
	paths, err := rest.UnversionedRESTClientForConfigAndClient(config, c.http)
	return objects, paths, err
}

// ServerName is the name that the Server's certificate is checked against.
func (c *Client) ServerName() string {
	if server, err := url.Parse(c.Server); err == nil && c.config.ServerName == "" {
		return server.Hostname()
	}
	return c.config.ServerName
}

// StatusError is an answer other than 200.
type StatusError struct {
	Code int
	// Message is that of a Kubernetes Status, if the answer held one.
	Message string
}

func (e *StatusError) Error() string {
	text := fmt.Sprintf("%d %s", e.Code, http.StatusText(e.Code))
	if e.Message != "" {
		text += fmt.Sprintf(": %.300s", e.Message)
	}
	return text
}

// Get returns a response of status 200, whose body the caller closes.
func (c *Client) Get(ctx context.Context, address, accept string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", accept)
	response, err := c.http.Do(request)
	if err != nil || response.StatusCode == http.StatusOK {
		return response, err
	}
	defer response.Body.Close()
	var status struct{ Message string }
	// An answer that is no Status has no message.
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<16)).Decode(&status)
	return nil, fmt.Errorf("GET %s: %w", request.URL.Path, &StatusError{response.StatusCode, status.Message})
}

// GetJSON reads the first JSON value at a path of the Server.
func (c *Client) GetJSON(ctx context.Context, path, accept string, into any) error {
	response, err := c.Get(ctx, c.Server+path, accept)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if err := json.NewDecoder(io.LimitReader(response.Body, maxJSONBytes)).Decode(into); err != nil {
		return fmt.Errorf("GET %s: %w", response.Request.URL.Path, err)
	}
	return nil
}
