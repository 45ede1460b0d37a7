package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func evidenceCommands(a *app) []*cobra.Command {
	return []*cobra.Command{newHealthCommand(a), newSizeCommand(a), newGateCommand(a)}
}

func evidenceReceiverRoles(a *app, flags *pflag.FlagSet) []role { return []role{otlpRole(a, flags)} }

func evidenceStoreRoles(_ *app, flags *pflag.FlagSet) []role { return []role{scrapeRole(flags)} }
