package main

import (
	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/faces/ask"
	"github.com/kubetoll/kubetoll/internal/faces/query"
)

// addPeriodFlags adds --month, --from and --to. usual names the period that applies without them.
func addPeriodFlags(command *cobra.Command, period *query.Period, usual string) {
	ask.NewFlags(command.Flags()).Period(period, usual)
	command.PreRunE = func(*cobra.Command, []string) error { return period.Check() }
}
