package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func financeCommands(a *app) []*cobra.Command {
	return []*cobra.Command{
		newCloseCommand(a), newStatementsCommand(a), newAdjustCommand(a), newExportCommand(a), newBackupCommand(a), newRestoreCommand(a),
	}
}

func financeRoles(_ *app, flags *pflag.FlagSet) []role { return []role{monthEndRole(flags)} }
