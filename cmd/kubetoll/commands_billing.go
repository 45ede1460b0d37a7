package main

import "github.com/spf13/cobra"

func billingCommands(a *app) []*cobra.Command {
	return []*cobra.Command{newReportCommand(a), newExplainCommand(a), newSQLCommand(a), newDoctorCommand(a)}
}
