package main

import (
	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/faces/ask"
	"github.com/kubetoll/kubetoll/internal/model"
)

func newHealthCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "health",
		GroupID: inspectGroup,
		Short:   "Score the control plane, and show who loaded it during each breach",
		Long: `Score etcd, the apiserver, the scheduler and the controller manager from 0 to 100, at the
period's last scrape. A component that is not scraped reads unknown, and its weight passes
to the others. Scrapes come from serve, or from import --metrics or --prometheus.`,
		Example: `  kubetoll health
  kubetoll health --cluster prod --from 2026-11-03T09:00 --to 2026-11-03T12:00
  kubetoll health fleet
  kubetoll health --format json | jq .score`,
	}
	command.AddCommand(newFleetHealthCommand(a))
	question := &ask.Health{}
	return withQuestion(a, command, question, func(health *model.Health, format string) error {
		return a.out.Health(health, question.Period, format)
	})
}

func newFleetHealthCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "fleet",
		Short:   "Score every cluster at its last scrape, the worst first",
		Example: "  kubetoll health fleet --to -1h",
	}
	return withQuestion(a, command, &ask.FleetHealth{}, func(fleet *model.FleetHealth, format string) error {
		return a.out.FleetHealth(fleet, format)
	})
}
