package main

import (
	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/services"
)

func newNotifyCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "notify",
		GroupID: operateGroup,
		Short:   "Check the targets of notifications",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(&cobra.Command{
		Use:   "test",
		Short: "Send a test message to each target",
		Long: `Post once to each entry of the configuration's notify section, and fail unless all accept it.
Run it where serve or work runs, since it reads the same files and variables.`,
		Example: "  kubetoll notify test --config kubetoll.yaml",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return a.withServices(command.Context(), openMode{}, func(svc *services.Set) error {
				return a.out.Trials(svc.Notify.TryTargets(command.Context(), a.getenv))
			})
		},
	})
	return command
}
