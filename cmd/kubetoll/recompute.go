package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/services"
)

func newRecomputeCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "recompute",
		GroupID: operateGroup,
		Short:   "Store a configuration and bring usage up to date with it",
		Long: `Store the configuration, where workers and SQL views find it, and recompute all usage
that is stale. Run it after changing the configuration or upgrading, unless you restart
serve. It also drops replaced usage, and requests that have outlived retention_days.`,
		Example: "  kubetoll recompute --config kubetoll.yaml",
		Args:    cobra.NoArgs,
	}
	force := command.Flags().Bool("force", false, "redo every month that is not closed, even what is up to date or comes from a newer release")
	command.RunE = func(command *cobra.Command, _ []string) error {
		ctx := command.Context()
		return a.withServices(ctx, openMode{saveConfig: true}, func(svc *services.Set) (err error) {
			if *force {
				err = errors.Join(svc.Usage.Force(ctx), svc.Reports.ForceCharges(ctx))
			} else {
				err = svc.Usage.Settle(ctx)
			}
			return errors.Join(err, svc.Usage.RollUp(ctx), svc.Usage.Tidy(ctx), svc.Finance.Expire(ctx))
		})
	}
	return command
}
