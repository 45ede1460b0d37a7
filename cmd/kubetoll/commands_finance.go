package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func financeCommands(*app) []*cobra.Command { return nil }

func financeRoles(*app, *pflag.FlagSet) []role { return nil }
