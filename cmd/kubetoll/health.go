package main

import (
	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/services"
)

func newHealthCommand(a *app) *cobra.Command {
	var flags observedFlags
	command := &cobra.Command{
		Use:     "health",
		GroupID: inspectGroup,
		Short:   "Score the control plane, and show who loaded it during each breach",
		Long: `Score etcd, the apiserver, the scheduler and the controller manager from 0 to 100, at the
period's last scrape. A component that is not scraped reads unknown, and its weight passes
to the others. Scrapes come from serve, or from import --metrics or --prometheus.`,
		Example: `  kubetoll health
  kubetoll health --cluster prod --from 2026-11-03T09:00 --to 2026-11-03T12:00
  kubetoll health --format json | jq .score`,
		Args: cobra.NoArgs,
	}
	flags.register(command, "the day up to the last scrape")
	format := addChoice(command, "format", "output format", "table", "json")
	command.RunE = func(command *cobra.Command, _ []string) error {
		ctx := command.Context()
		return a.withServices(ctx, openMode{}, func(svc *services.Set) error {
			cluster, period, err := flags.resolve(ctx, svc)
			if err != nil {
				return err
			}
			health, err := svc.Diagnose.Health(ctx, cluster, period)
			if err != nil {
				return err
			}
			return a.out.Health(&health, period, format.value)
		})
	}
	return command
}
