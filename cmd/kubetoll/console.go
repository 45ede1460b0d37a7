package main

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"fmt"
	"net"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubetoll/kubetoll/internal/faces/console"
	"github.com/kubetoll/kubetoll/internal/ground/credentials"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/pipeline"
)

// consoleFlags say where the console listens.
type consoleFlags struct {
	address string
	pair    credentials.KeyPair
}

func (f *consoleFlags) register(flags *pflag.FlagSet, defaultAddress string) {
	flags.StringVar(&f.address, "console", defaultAddress, "`address` of the web console, such as 127.0.0.1:8080")
	flags.StringVar(&f.pair.Cert, "console-tls-cert", "", "certificate `file` that makes the console speak HTTPS")
	flags.StringVar(&f.pair.Key, "console-tls-key", "", "key `file` of --console-tls-cert")
}

func newConsoleCommand(a *app) *cobra.Command {
	var (
		flags  consoleFlags
		folder credentialsFlag
	)
	command := &cobra.Command{
		Use:     "console",
		GroupID: inspectGroup,
		Short:   "Serve the web console alone",
		Long: `Serve costs, findings, health, size and statements to browsers, without receiving anything.
serve --console and work --console run the same pages beside their other roles.

An admin's token sees everything, and a team's token only that team.`,
		Example: `  kubetoll token create --admin
  kubetoll console
  kubetoll console --console :8080 --clickhouse clickhouse://clickhouse:9000/kubetoll --credentials /etc/kubetoll/credentials`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if flags.address == "" {
				return usageErrorf("--console: give an address, such as 127.0.0.1:8080")
			}
			dir, err := folder.resolve(a)
			if err != nil {
				return err
			}
			ctx, stop := context.WithCancel(command.Context())
			defer stop()
			return a.withPipeline(ctx, openMode{supervise: true}, func(p *pipeline.Pipeline) error {
				if a.configFile == "" {
					go p.FollowConfig(ctx)
				}
				return a.serveConsole(ctx, &flags, p, credentials.OpenTokens(dir))
			})
		},
	}
	flags.register(command.Flags(), "127.0.0.1:8080")
	folder.register(command.Flags())
	return command
}

func consoleRole(a *app, flagSet *pflag.FlagSet) role {
	var flags consoleFlags
	flags.register(flagSet, "")
	return func(ctx context.Context, s *services) error {
		if flags.address == "" {
			return nil
		}
		return a.serveConsole(ctx, &flags, s.pipeline, s.tokens)
	}
}

func (a *app) serveConsole(ctx context.Context, flags *consoleFlags, p *pipeline.Pipeline, tokens *credentials.Tokens) error {
	issued, err := tokens.List()
	if err != nil {
		return err
	}
	listener, url, err := a.listenForConsole(flags)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(issued, func(t credentials.Token) bool { return t.Role != credentials.Cluster }) {
		a.log.Warn("nobody can sign in to the console yet: run kubetoll token create --admin")
	}
	a.log.Info("serving the console", "url", url)
	return console.Serve(ctx, listener, console.New(p, console.Options{Verify: tokens.Verify, Log: a.log}), a.log)
}

// serveDemoConsole prints a link that signs in with a throwaway token, and serves until ctx ends. bill may be nil.
func (a *app) serveDemoConsole(ctx context.Context, address string, p *pipeline.Pipeline, bill *model.Money) error {
	listener, url, err := a.listenForConsole(&consoleFlags{address: address})
	if err != nil {
		return err
	}
	secret := rand.Text()
	verify := func(token string) (credentials.Grant, error) {
		if subtle.ConstantTimeCompare([]byte(token), []byte(secret)) != 1 {
			return credentials.Grant{}, credentials.ErrUnknownToken
		}
		return credentials.Grant{Role: credentials.Admin}, nil
	}
	fmt.Fprintf(a.stdout, "\nOpen the console, and press Ctrl-C here when you are done:\n\n  %s/login?token=%s\n", url, secret)
	return console.Serve(ctx, listener, console.New(p, console.Options{Verify: verify, TokenInLink: true, Bill: bill, Log: a.log}), a.log)
}

func (a *app) listenForConsole(flags *consoleFlags) (listener net.Listener, url string, err error) {
	if (flags.pair.Cert == "") != (flags.pair.Key == "") {
		return nil, "", usageErrorf("give --console-tls-cert and --console-tls-key together")
	}
	var secure *credentials.ServerTLS
	if flags.pair.Cert != "" {
		if secure, err = credentials.NewServerTLS(flags.pair, "", a.log); err != nil {
			return nil, "", fmt.Errorf("--console-tls-cert: %w", err)
		}
	}
	if listener, err = net.Listen("tcp", flags.address); err != nil {
		return nil, "", fmt.Errorf("--console: %w", err)
	}
	bound := listener.Addr().(*net.TCPAddr)
	host := bound.String()
	if bound.IP.IsUnspecified() {
		host = fmt.Sprintf("localhost:%d", bound.Port)
	}
	if secure != nil {
		return tls.NewListener(listener, secure.Config()), "https://" + host, nil
	}
	if !bound.IP.IsLoopback() {
		a.log.Warn("the console speaks plain HTTP beyond this machine: put a TLS proxy before it, or give --console-tls-cert")
	}
	return listener, "http://" + host, nil
}
