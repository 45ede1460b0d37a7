package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func consoleCommands(*app) []*cobra.Command { return nil }

func consoleRoles(*app, *pflag.FlagSet) []role { return nil }
