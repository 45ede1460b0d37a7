package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"
	"golang.org/x/net/netutil"

	"github.com/kubetoll/kubetoll/ingest/webhook"
	"github.com/kubetoll/kubetoll/internal/faces/gate"
	"github.com/kubetoll/kubetoll/internal/faces/status"
	"github.com/kubetoll/kubetoll/internal/ground/credentials"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/pipeline"
)

const maxGateConnections = 1024

type gateCommand struct {
	*app
	cluster, listen, namespace string
	interval                   time.Duration
	credentials                credentialsFlag
	certificate                certificateFlags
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
	flags.StringVar(&c.listen, "listen", ":8444", "`address` of the HTTPS webhook, which also serves /healthz, /readyz and /metrics")
	flags.DurationVar(&c.interval, "check-interval", 5*time.Second, "how often to look at the stored scrapes")
	c.certificate.register(flags)
	command.PersistentFlags().StringVar(&c.namespace, "namespace", "kubetoll", "the gate's own `namespace`")
	c.credentials.register(command.PersistentFlags())
	command.AddCommand(c.newConfigCommand())
	return command
}

func (c *gateCommand) run(command *cobra.Command, _ []string) error {
	if c.interval < 100*time.Millisecond || c.interval > time.Minute {
		return usageErrorf("--check-interval must lie between 100ms and 1m")
	}
	pair, own, err := c.certificate.own()
	if err == nil && !own {
		var dir string
		if dir, err = c.credentials.resolve(c.app); err == nil {
			pair, err = credentials.EnsureCertificate(dir)
		}
	}
	if err != nil {
		return err
	}
	serverTLS, err := credentials.NewServerTLS(pair, "", c.log)
	if err != nil {
		return err
	}
	ctx := command.Context()
	return c.withPipeline(ctx, openMode{supervise: true}, func(p *pipeline.Pipeline) (err error) {
		if c.cluster, err = knownCluster(ctx, p, c.cluster); err != nil {
			return err
		}
		return c.serve(ctx, p, serverTLS)
	})
}

func (c *gateCommand) serve(ctx context.Context, p *pipeline.Pipeline, serverTLS *credentials.ServerTLS) error {
	probes := status.New(c.log)
	// An open gate is a working gate, so it is ready even without the store.
	probes.SetReady(func(context.Context) error { return nil })
	reviews := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "kubetoll_gate_reviews_total", Help: "Admission reviews, by decision.",
	}, []string{"decision"})
	position := prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "kubetoll_gate_state", Help: "1 for the state that the gate is in: open, closed or stale.",
	}, []string{"state"})
	if err := errors.Join(probes.Metrics.Register(reviews), probes.Metrics.Register(position)); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", c.listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	var state atomic.Pointer[model.GateState]
	state.Store(&model.GateState{})
	mux := http.NewServeMux()
	probes.MountProbes(mux)
	probes.MountMetrics(mux)
	mux.Handle("POST "+gate.Path, gate.NewHandler(gate.Options{
		State: func() model.GateState { return *state.Load() }, Settings: func() model.GateSettings { return p.Config().Gate },
		Namespace: c.namespace, Observe: func(decision gate.Decision) { reviews.WithLabelValues(string(decision)).Inc() },
	}))
	c.log.Info("serving the gate", "url", "https://"+listener.Addr().String()+gate.Path, "cluster", c.cluster, "mode", p.Config().Gate.WithDefaults().Mode)

	var background sync.WaitGroup
	defer background.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if c.configFile == "" {
		background.Go(func() { p.FollowConfig(ctx) })
	}
	background.Go(func() {
		logged := ""
		p.FollowGate(ctx, c.cluster, c.interval, func(next model.GateState) {
			state.Store(&next)
			if name := gateStateName(next); name != logged && ctx.Err() == nil {
				position.Reset()
				position.WithLabelValues(name).Set(1)
				c.log.Info("the gate is "+name, "reasons", strings.Join(next.Reasons, "; "))
				logged = name
			}
		})
	})
	server := webhook.NewServer(mux, serverTLS.Config(), c.log)
	return serveUntil(ctx, server, postsGrace, func() error {
		return server.ServeTLS(netutil.LimitListener(listener, maxGateConnections), "", "")
	})
}

func gateStateName(state model.GateState) string {
	switch {
	case state.Stale:
		return "stale"
	case state.Closed:
		return "closed"
	}
	return "open"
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
			registration, host, err := c.registration(address, service)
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

func (c *gateCommand) registration(address, service string) (registration gate.Registration, host string, err error) {
	registration.Namespace = c.namespace
	if address != "" {
		parsed, err := url.Parse(address)
		if err != nil || parsed.Hostname() == "" || strings.TrimSuffix(address, "/") != "https://"+parsed.Host {
			return registration, "", usageErrorf("--url: give https, a host and a port, such as https://10.0.0.5:8444")
		}
		registration.URL = "https://" + parsed.Host
		return registration, parsed.Hostname(), nil
	}
	name, port, _ := strings.Cut(service, ":")
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || name == "" || number == 0 {
		return registration, "", usageErrorf("--service: give a name and a port, such as kubetoll-gate:8444")
	}
	registration.Service, registration.Port = name, int(number)
	return registration, name + "." + c.namespace + ".svc", nil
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
