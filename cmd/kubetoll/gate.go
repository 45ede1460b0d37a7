package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/daemon"
	"github.com/kubetoll/kubetoll/internal/faces/gate"
	"github.com/kubetoll/kubetoll/internal/ground/credentials"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
)

type gateCommand struct {
	*app
	options     daemon.GateOptions
	cluster     string
	credentials credentialsFlag
}

func newGateCommand(a *app) *cobra.Command {
	c := gateCommand{app: a}
	command := &cobra.Command{
		Use:     "gate",
		GroupID: operateGroup,
		Short:   "Hold back new workloads while the control plane is in trouble",
		Long: `Serve a validating admission webhook that warns of new workloads, or with gate.mode: deny
refuses them, while the control plane is slow or failing. It goes by the scrapes that serve
or work store, and admits everything when those are stale.

It never holds back updates, deletes, system namespaces, its own namespace, or what
controllers create for existing workloads.`,
		Example: `  kubetoll gate config --url https://10.0.0.5:8444 | kubectl apply -f -
  kubetoll gate --cluster prod`,
		Args: cobra.NoArgs,
		RunE: c.run,
	}
	flags := command.Flags()
	flags.StringVar(&c.cluster, "cluster", "", "`name` of the cluster (default: the only one)")
	flags.StringVar(&c.options.Listen, "listen", ":8444", "`address` of the HTTPS webhook, which also serves /healthz, /readyz and /metrics")
	flags.DurationVar(&c.options.Interval, "check-interval", 5*time.Second, "how often to look at the stored scrapes")
	addCertificateFlags(flags, &c.options.Certificate)
	command.PersistentFlags().StringVar(&c.options.Namespace, "namespace", "kubetoll", "the gate's own `namespace`")
	c.credentials.register(command.PersistentFlags())
	command.AddCommand(c.newConfigCommand())
	return command
}

func (c *gateCommand) run(command *cobra.Command, _ []string) (err error) {
	if c.options.Interval < 100*time.Millisecond || c.options.Interval > time.Minute {
		return model.Mistakef("--check-interval must lie between 100ms and 1m")
	}
	err = checkPair(c.options.Certificate, "--tls-cert", "--tls-key")
	if c.options.Log = c.log; err == nil && c.options.Certificate.Cert == "" {
		c.options.Credentials, err = c.credentials.resolve(c.app)
	}
	if err != nil {
		return err
	}
	opened, err := daemon.OpenGate(c.options)
	if err != nil {
		return err
	}
	ctx := command.Context()
	return c.withServices(ctx, openMode{supervise: true, followConfig: true}, func(svc *services.Set) error {
		cluster, err := svc.Diagnose.ChooseCluster(ctx, c.cluster)
		if err != nil {
			return err
		}
		return opened.Serve(ctx, svc.Diagnose, svc.Config.Get, cluster)
	})
}

func (c *gateCommand) newConfigCommand() *cobra.Command {
	var address, service, authority string
	command := &cobra.Command{
		Use:   "config",
		Short: "Print the gate's ValidatingWebhookConfiguration",
		Long: `Print the object that makes an apiserver ask the gate. Unless --ca is given, this also
makes the certificate in --credentials cover the gate's name.`,
		Example: `  kubetoll gate config --url https://10.0.0.5:8444 | kubectl apply -f -
  kubetoll gate config --service kubetoll-gate:8444 --namespace kubetoll`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			registration, host, err := gate.Locate(address, service, c.options.Namespace)
			if err == nil {
				registration.Authority, err = c.authorityFor(host, authority)
			}
			if err != nil {
				return err
			}
			return registration.Write(c.stdout)
		},
	}
	command.Flags().StringVar(&address, "url", "", "scheme, host and port of the gate, as the apiserver reaches it, as a `URL`")
	command.Flags().StringVar(&service, "service", "", "`name:port` of the gate's Service in --namespace")
	command.Flags().StringVar(&authority, "ca", "", "`file` of the authority of your own certificate")
	command.MarkFlagsOneRequired("url", "service")
	command.MarkFlagsMutuallyExclusive("url", "service")
	return command
}

func (c *gateCommand) authorityFor(host, own string) ([]byte, error) {
	if own != "" {
		return credentials.ReadCertificates(own)
	}
	dir, err := c.credentials.resolve(c.app)
	if err == nil {
		err = credentials.CoverHost(dir, host)
	}
	if err != nil {
		return nil, err
	}
	return credentials.ReadCertificates(credentials.AuthorityPair(dir).Cert)
}
