package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func consoleCommands(a *app) []*cobra.Command { return []*cobra.Command{newFindingsCommand(a)} }

func consoleRoles(*app, *pflag.FlagSet) []role { return nil }
