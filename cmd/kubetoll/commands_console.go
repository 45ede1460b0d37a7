package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func consoleCommands(a *app) []*cobra.Command {
	return []*cobra.Command{newFindingsCommand(a), newConsoleCommand(a)}
}

func consoleRoles(a *app, flags *pflag.FlagSet) []role { return []role{consoleRole(a, flags)} }
