package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/faces/status"
)

func newProbeCommand(a *app) *cobra.Command {
	var addr string
	var live bool
	command := &cobra.Command{
		Use:     "probe",
		GroupID: operateGroup,
		Short:   "Ask a running serve, receive or work whether it is ready",
		Long:    "Exits with 0 if /readyz answers 200. It is the health check for the container image, which has no curl.",
		Example: "  kubetoll probe --status-listen :9090",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			state, err := status.Probe(command.Context(), addr, live)
			if err != nil {
				return err
			}
			_, err = fmt.Fprintln(a.stdout, state)
			return err
		},
	}
	command.Flags().StringVar(&addr, "status-listen", "", "the `address` that the process was given under the same flag")
	command.Flags().BoolVar(&live, "live", false, "ask /healthz, which the console's address answers too")
	// This fails only for a flag that does not exist.
	_ = command.MarkFlagRequired("status-listen")
	return command
}
