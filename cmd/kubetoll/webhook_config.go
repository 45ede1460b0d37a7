package main

import (
	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/ground/auditsetup"
	"github.com/kubetoll/kubetoll/internal/model"
)

func newWebhookConfigCommand(a *app) *cobra.Command {
	var (
		plan   auditsetup.Plan
		folder credentialsFlag
	)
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
	}
	flags := command.Flags()
	folder.register(flags)
	flags.StringVar(&plan.Cluster, "cluster", "", "the cluster's `name` in the bill")
	flags.StringVar(&plan.URL, "url", "", "`URL` at which the apiserver reaches the receiver: scheme, host and port")
	flags.StringVar(&plan.Out, "out", "", "`folder` to write to, or - for one file on stdout")
	printed := addChoice(command, "print", "which file --out - prints", "kubeconfig", "policy")
	flags.StringVar(&plan.InstallDir, "install-dir", "", "`folder` where the apiserver will find the files (default: --out)")
	flags.StringVar(&plan.ExistingPolicy, "existing-policy", "", "audit policy `file` to keep as it is")
	flags.StringVar(&plan.CA, "ca", "", "`file` of the authority of your own certificate, or \"system\" for a public one")
	flags.StringVar(&plan.Client.Cert, "client-cert", "", "`file` of a client certificate for the apiserver to show")
	flags.StringVar(&plan.Client.Key, "client-key", "", "`file` of the key of --client-cert")
	flags.StringVar(&plan.TracingEndpoint, "tracing-endpoint", "", "`host:port` of the receiver's --otlp, to write a tracing configuration too")
	flags.IntVar(&plan.TracingRate, "tracing-rate", auditsetup.TraceAll, "requests in a million that are traced")
	for _, name := range []string{"cluster", "url", "out"} {
		_ = command.MarkFlagRequired(name) // fails only for a flag that does not exist
	}
	command.MarkFlagsRequiredTogether("client-cert", "client-key")
	command.RunE = func(*cobra.Command, []string) error {
		if err := plan.Check(); err != nil {
			return err
		} else if plan.CA == "" && a.getenv("KUBETOLL_TLS_CERT") != "" {
			return model.Mistakef("KUBETOLL_TLS_CERT gives the receiver a certificate of your own, so name its authority with --ca")
		}
		policy, err := plan.ReadPolicy()
		if err != nil {
			return err
		}
		a.out.KeptPolicy(plan.ExistingPolicy, policy)
		if plan.Out == "-" && printed.value == "policy" {
			_, err = a.stdout.Write(policy.Text)
			return err
		}
		dir, err := folder.resolve(a)
		if err != nil {
			return err
		}
		hook, err := plan.Issue(dir)
		if err != nil {
			return err
		} else if plan.Out == "-" {
			_, err = a.stdout.Write(hook.Kubeconfig())
			return err
		}
		written, apiserverFlags, err := plan.Write(hook, policy.Text)
		if err != nil {
			return err
		}
		return a.out.WroteWebhookFiles(&plan, written, apiserverFlags)
	}
	return command
}
