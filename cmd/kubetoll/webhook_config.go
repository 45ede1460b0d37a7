package main

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/faces/terminal"
	"github.com/kubetoll/kubetoll/internal/ground/auditsetup"
	"github.com/kubetoll/kubetoll/internal/ground/credentials"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	policyFile           = "audit-policy.yaml"
	kubeconfigFile       = "webhook.kubeconfig"
	tracingFile          = "tracing.yaml"
	tracingEnvFile       = "tracing.env"
	tracingAuthorityFile = "tracing-ca.crt"
	perMillion           = 1_000_000
)

type webhookConfig struct {
	app                           *app
	credentials                   credentialsFlag
	cluster, url, out, installDir string
	print                         *choice
	existingPolicy, ca            string
	client                        credentials.KeyPair
	tracingEndpoint               string
	tracingRate                   int
}

func newWebhookConfigCommand(a *app) *cobra.Command {
	c := &webhookConfig{app: a}
	command := &cobra.Command{
		Use:     "webhook-config --cluster NAME --url URL --out DIR",
		GroupID: collectGroup,
		Short:   "Write the files that point an apiserver at kubetoll",
		Long: `Write an audit policy and a webhook kubeconfig with a new token, and print the apiserver's
flags. The receiver's certificate is made, or extended to the URL's host, if need be.
A running serve accepts both at once. Earlier tokens stay valid until you revoke them.`,
		Example: `  kubetoll webhook-config --cluster prod --url https://10.0.0.5:8443 --out prod

  # Keep the policy that a security tool needs, and learn what it hides
  kubetoll webhook-config --cluster prod --url https://10.0.0.5:8443 --out prod --existing-policy policy.yaml

  # Exact response sizes, for serve --otlp :4317
  kubetoll webhook-config --cluster prod --url https://10.0.0.5:8443 --out prod --tracing-endpoint 10.0.0.5:4317`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return c.run() },
	}
	flags := command.Flags()
	c.credentials.register(flags)
	flags.StringVar(&c.cluster, "cluster", "", "the cluster's `name` in the bill")
	flags.StringVar(&c.url, "url", "", "`URL` at which the apiserver reaches the receiver: scheme, host and port")
	flags.StringVar(&c.out, "out", "", "`folder` to write to, or - for one file on stdout")
	c.print = addChoice(command, "print", "which file --out - prints", "kubeconfig", "policy")
	flags.StringVar(&c.installDir, "install-dir", "", "`folder` where the apiserver will find the files (default: --out)")
	flags.StringVar(&c.existingPolicy, "existing-policy", "", "audit policy `file` to keep as it is")
	flags.StringVar(&c.ca, "ca", "", "`file` of the authority of your own certificate, or \"system\" for a public one")
	flags.StringVar(&c.client.Cert, "client-cert", "", "`file` of a client certificate for the apiserver to show")
	flags.StringVar(&c.client.Key, "client-key", "", "`file` of the key of --client-cert")
	flags.StringVar(&c.tracingEndpoint, "tracing-endpoint", "", "`host:port` of the receiver's --otlp, to write a tracing configuration too")
	flags.IntVar(&c.tracingRate, "tracing-rate", perMillion, "requests in a million that are traced")
	for _, name := range []string{"cluster", "url", "out"} {
		_ = command.MarkFlagRequired(name) // fails only for a flag that does not exist
	}
	command.MarkFlagsRequiredTogether("client-cert", "client-key")
	return command
}

func (c *webhookConfig) run() error {
	hook := auditsetup.Webhook{Cluster: c.cluster}
	hosts, err := c.checkFlags(&hook)
	if err != nil {
		return model.Mistakef("%w", err)
	}
	policy, err := c.policy()
	if err != nil {
		return err
	}
	if c.out == "-" && c.print.value == "policy" {
		_, err = c.app.stdout.Write(policy)
		return err
	}
	if c.out != "-" {
		if err := os.MkdirAll(c.out, 0o700); err != nil {
			return err
		}
	}
	if err := c.addCredentials(&hook, hosts); err != nil {
		return err
	}
	if c.out == "-" {
		_, err = c.app.stdout.Write(hook.Kubeconfig())
		return err
	}
	return c.writeFiles(hook, policy)
}

// checkFlags returns the hosts by which the apiserver will know the receiver.
func (c *webhookConfig) checkFlags(hook *auditsetup.Webhook) (hosts []string, err error) {
	if err := model.CheckClusterName(c.cluster); err != nil {
		return nil, err
	}
	if hook.Receiver, err = auditsetup.ParseReceiverURL(c.url); err != nil {
		return nil, fmt.Errorf("--url: %w", err)
	}
	if c.ca == "" && c.app.getenv("KUBETOLL_TLS_CERT") != "" {
		return nil, errors.New("KUBETOLL_TLS_CERT gives the receiver a certificate of your own, so name its authority with --ca")
	}
	hosts = []string{hook.Receiver.Hostname()}
	if c.tracingEndpoint == "" {
		return hosts, nil
	}
	host, port, err := net.SplitHostPort(c.tracingEndpoint)
	switch {
	case err != nil || host == "" || port == "" || strings.Contains(c.tracingEndpoint, "/"):
		return nil, errors.New("--tracing-endpoint: give a host and a port, such as 10.0.0.5:4317")
	case c.tracingRate < 1 || c.tracingRate > perMillion:
		return nil, fmt.Errorf("--tracing-rate must lie between 1 and %d", perMillion)
	case c.out == "-":
		return nil, errors.New("--tracing-endpoint writes several files, so --out must be a folder")
	case c.ca == "system":
		return nil, errors.New("--tracing-endpoint needs a file for --ca: without one the apiserver's exporter uses no TLS")
	}
	return append(hosts, host), nil
}

func (c *webhookConfig) policy() ([]byte, error) {
	if c.existingPolicy == "" {
		return []byte(auditsetup.Policy), nil
	}
	policy, err := os.ReadFile(c.existingPolicy)
	if err != nil {
		return nil, err
	}
	hidden, err := auditsetup.Hidden(policy)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.existingPolicy, err)
	}
	name := terminal.Printable(c.existingPolicy)
	if len(hidden) == 0 {
		fmt.Fprintf(c.app.stderr, "Keeping %s. It hides nothing from the bill.\n\n", name)
		return policy, nil
	}
	fmt.Fprintf(c.app.stderr, "Keeping %s. It hides from the bill, unless an earlier rule logs them:\n", name)
	for _, sentence := range hidden {
		fmt.Fprintln(c.app.stderr, "  "+terminal.Printable(sentence))
	}
	fmt.Fprint(c.app.stderr, "No team is charged for that load. With the apiserver's metrics, it shows as (unlogged).\n\n")
	return policy, nil
}

func (c *webhookConfig) addCredentials(hook *auditsetup.Webhook, hosts []string) (err error) {
	if c.client.Cert != "" {
		var keyErr error
		hook.ClientCert, err = os.ReadFile(c.client.Cert)
		hook.ClientKey, keyErr = os.ReadFile(c.client.Key)
		if err = errors.Join(err, keyErr); err == nil {
			_, err = tls.X509KeyPair(hook.ClientCert, hook.ClientKey)
		}
		if err != nil {
			return fmt.Errorf("--client-cert and --client-key: %w", err)
		}
	}
	dir, err := c.credentials.resolve(c.app)
	if err != nil {
		return err
	}
	authority := c.ca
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
	hook.Token, err = credentials.OpenTokens(dir).Issue(credentials.Grant{Role: credentials.Cluster, Name: c.cluster})
	return err
}

func (c *webhookConfig) writeFiles(hook auditsetup.Webhook, policy []byte) (err error) {
	if c.installDir == "" {
		if c.installDir, err = filepath.Abs(c.out); err != nil {
			return err
		}
	}
	installed := func(name string) string { return filepath.Join(c.installDir, name) }
	var written []string
	write := func(name string, content []byte) {
		written, err = append(written, name), errors.Join(err, credentials.WriteFile(filepath.Join(c.out, name), content))
	}
	write(policyFile, policy)
	write(kubeconfigFile, hook.Kubeconfig())
	flags := []string{
		"--audit-policy-file=" + installed(policyFile),
		"--audit-webhook-config-file=" + installed(kubeconfigFile),
		"--audit-webhook-mode=batch",
		"--audit-webhook-batch-max-wait=5s",
	}
	if c.tracingEndpoint != "" {
		write(tracingFile, auditsetup.Tracing(c.tracingEndpoint, c.tracingRate))
		write(tracingEnvFile, auditsetup.TracingEnvironment(hook.Token, installed(tracingAuthorityFile)))
		write(tracingAuthorityFile, hook.Authority)
		flags = append(flags, "--tracing-config-file="+installed(tracingFile))
	}
	if err != nil {
		return err
	}
	fmt.Fprintf(c.app.stderr, "Wrote %s to %s. The kubeconfig holds a secret token.\nStart each kube-apiserver of %s with:\n",
		strings.Join(written, ", "), terminal.Printable(c.out), c.cluster)
	if _, err = fmt.Fprintln(c.app.stdout, strings.Join(flags, "\n")); c.tracingEndpoint != "" {
		fmt.Fprintf(c.app.stderr, "and with the variables in %s in its environment.\n", tracingEnvFile)
	}
	return err
}
