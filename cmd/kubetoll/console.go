package main

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubetoll/kubetoll/internal/daemon"
	"github.com/kubetoll/kubetoll/internal/ground/credentials"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
)

func newConsoleCommand(a *app) *cobra.Command {
	var (
		options daemon.ConsoleOptions
		folder  credentialsFlag
	)
	command := &cobra.Command{
		Use:     "console",
		GroupID: inspectGroup,
		Short:   "Serve the web console and the API alone",
		Long: `Serve costs, findings, health, size and statements to browsers, and under /api/v1 to programs
and Prometheus, without receiving anything.
serve --console and work --console run the same pages beside their other roles.

An admin's or a viewer's token sees everything, and a team's token only that team.`,
		Example: `  kubetoll token create --admin
  kubetoll console
  kubetoll console --console :8080 --clickhouse clickhouse://clickhouse:9000/kubetoll --credentials /etc/kubetoll/credentials`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if options.Address == "" {
				return model.Mistakef("--console: give an address, such as 127.0.0.1:8080")
			}
			dir, err := folder.resolve(a)
			if err := errors.Join(err, checkConsoleFlags(options)); err != nil {
				return err
			}
			opened, err := daemon.OpenConsole(options, dir, a.log)
			if err != nil {
				return err
			}
			return a.withServices(command.Context(), openMode{supervise: true, followConfig: true}, func(svc *services.Set) error {
				return opened.Serve(command.Context(), svc, credentials.OpenTokens(dir))
			})
		},
	}
	addConsoleFlags(command.Flags(), &options, "127.0.0.1:8080")
	folder.register(command.Flags())
	return command
}

func addConsoleFlags(flags *pflag.FlagSet, options *daemon.ConsoleOptions, defaultAddress string) {
	flags.StringVar(&options.Address, "console", defaultAddress, "`address` of the web console, such as 127.0.0.1:8080")
	flags.StringVar(&options.URL, "console-url", "", "the `URL` at which a proxy serves the console and the API, or only its path, such as /kubetoll")
	flags.StringVar(&options.SignOn, "sign-on", "", "`file` that names an OpenID Connect provider, and what its groups may see")
	flags.Float64Var(&options.APIRate, "api-rate", 50, "`requests` a second that each token or person may make of the API, or 0 for any")
	flags.StringVar(&options.Certificate.Cert, "console-tls-cert", "", "certificate `file` that makes the console speak HTTPS")
	flags.StringVar(&options.Certificate.Key, "console-tls-key", "", "key `file` of --console-tls-cert")
}

func checkConsoleFlags(options daemon.ConsoleOptions) error {
	if !(options.APIRate >= 0 && options.APIRate <= 1e6) {
		return model.Mistakef("--api-rate must lie between 0 and a million")
	}
	_, err := options.PublicURL()
	return errors.Join(err, checkPair(options.Certificate, "--console-tls-cert", "--console-tls-key"))
}
