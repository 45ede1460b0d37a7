package main

import (
	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/services"
)

func newRecomputeCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "recompute",
		GroupID: operateGroup,
		Short:   "Store a configuration and bring usage up to date with it",
		Long: `Store the configuration, where workers and SQL views find it, and recompute all usage
that is stale. Run it after changing the configuration, unless you restart serve.`,
		Example: "  kubetoll recompute --config kubetoll.yaml",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return a.withServices(command.Context(), openMode{saveConfig: true}, func(svc *services.Set) error {
				if err := svc.Usage.Settle(command.Context()); err != nil {
					return err
				}
				return svc.Usage.RollUp(command.Context())
			})
		},
	}
}
