package auditsetup

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/internal/ground/credentials"
	"github.com/kubetoll/kubetoll/internal/ground/plaintext"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	policyFile           = "audit-policy.yaml"
	kubeconfigFile       = "webhook.kubeconfig"
	tracingFile          = "tracing.yaml"
	tracingAuthorityFile = "tracing-ca.crt"
	// TracingEnvFile holds the variables that the apiserver needs for tracing.
	TracingEnvFile = "tracing.env"

	// TraceAll is the tracing rate at which every request is traced.
	TraceAll = 1_000_000
)

// Plan says which files to make for one cluster. Its fields are the flags of webhook-config, and its errors name them.
type Plan struct {
	Cluster, URL string
	// Out is a folder, or "-" for none. InstallDir is where the apiserver will find its files.
	Out, InstallDir string
	ExistingPolicy  string
	// CA is a file, "system", or empty for the authority that kubetoll makes.
	CA              string
	Client          credentials.KeyPair
	TracingEndpoint string
	TracingRate     int
}

// Check finds what is wrong with a plan before anything is made.
func (p *Plan) Check() error {
	if _, _, err := p.receiver(); err != nil {
		return model.Mistakef("%w", err)
	}
	return nil
}

// receiver returns its URL, and the hosts by which the apiserver will know it.
func (p *Plan) receiver() (address *url.URL, hosts []string, err error) {
	if err := model.CheckClusterName(p.Cluster); err != nil {
		return nil, nil, err
	}
	if address, err = ParseReceiverURL(p.URL); err != nil {
		return nil, nil, fmt.Errorf("--url: %w", err)
	}
	hosts = []string{address.Hostname()}
	if p.TracingEndpoint == "" {
		return address, hosts, nil
	}
	host, port, err := net.SplitHostPort(p.TracingEndpoint)
	switch {
	case err != nil || host == "" || port == "" || strings.Contains(p.TracingEndpoint, "/"):
		return nil, nil, errors.New("--tracing-endpoint: give a host and a port, such as 10.0.0.5:4317")
	case p.TracingRate < 1 || p.TracingRate > TraceAll:
		return nil, nil, fmt.Errorf("--tracing-rate must lie between 1 and %d", TraceAll)
	case p.Out == "-":
		return nil, nil, errors.New("--tracing-endpoint writes several files, so --out must be a folder")
	case p.CA == "system":
		return nil, nil, errors.New("--tracing-endpoint needs a file for --ca: without one the apiserver's exporter uses no TLS")
	}
	return address, append(hosts, host), nil
}

// Issue makes the receiver's certificate in dir cover its hosts, unless the plan names a CA, and issues a token.
func (p *Plan) Issue(dir string) (*Webhook, error) {
	address, hosts, err := p.receiver()
	if err == nil && p.Out != "-" {
		err = os.MkdirAll(p.Out, 0o700)
	}
	if err != nil {
		return nil, err
	}
	hook := &Webhook{Cluster: p.Cluster, Receiver: address}
	return hook, p.addCredentials(hook, dir, hosts)
}

func (p *Plan) addCredentials(hook *Webhook, dir string, hosts []string) (err error) {
	if p.Client.Cert != "" {
		var keyErr error
		hook.ClientCert, err = plaintext.ReadFile(p.Client.Cert, 8)
		hook.ClientKey, keyErr = plaintext.ReadFile(p.Client.Key, 8)
		if err = errors.Join(err, keyErr); err == nil {
			_, err = tls.X509KeyPair(hook.ClientCert, hook.ClientKey)
		}
		if err != nil {
			return fmt.Errorf("--client-cert and --client-key: %w", err)
		}
	}
	authority := p.CA
	if authority == "" {
		authority = credentials.AuthorityPair(dir).Cert
		for _, host := range hosts {
			if err := credentials.CoverHost(dir, host); err != nil {
				return err
			}
		}
	}
	if authority != "system" {
		if hook.Authority, err = credentials.ReadCertificates(authority); err != nil {
			return fmt.Errorf("the receiver's authority, which --ca can name: %w", err)
		}
	}
	hook.Token, err = credentials.OpenTokens(dir).Issue(credentials.Grant{Role: credentials.Cluster, Name: p.Cluster}, time.Time{})
	return err
}

// Write puts the files into Out. It returns their names, and the apiserver's flags.
func (p *Plan) Write(hook *Webhook, policy []byte) (written, flags []string, err error) {
	if p.InstallDir == "" {
		if p.InstallDir, err = filepath.Abs(p.Out); err != nil {
			return nil, nil, err
		}
	}
	installed := func(name string) string { return filepath.Join(p.InstallDir, name) }
	write := func(name string, content []byte) {
		written, err = append(written, name), errors.Join(err, credentials.WriteFile(filepath.Join(p.Out, name), content))
	}
	write(policyFile, policy)
	write(kubeconfigFile, hook.Kubeconfig())
	flags = []string{
		"--audit-policy-file=" + installed(policyFile),
		"--audit-webhook-config-file=" + installed(kubeconfigFile),
		"--audit-webhook-mode=batch",
		"--audit-webhook-batch-max-wait=5s",
	}
	if p.TracingEndpoint != "" {
		write(tracingFile, Tracing(p.TracingEndpoint, p.TracingRate))
		write(TracingEnvFile, TracingEnvironment(hook.Token, installed(tracingAuthorityFile)))
		write(tracingAuthorityFile, hook.Authority)
		flags = append(flags, "--tracing-config-file="+installed(tracingFile))
	}
	return written, flags, err
}

// ReadPolicy returns the audit policy to install.
func (p *Plan) ReadPolicy() (*AuditPolicy, error) {
	if p.ExistingPolicy == "" {
		return LoadAuditPolicy([]byte(Policy))
	}
	return ReadAuditPolicy(p.ExistingPolicy)
}
