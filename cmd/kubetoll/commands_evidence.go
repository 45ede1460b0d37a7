package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func evidenceCommands(*app) []*cobra.Command { return nil }

func evidenceReceiverRoles(*app, *pflag.FlagSet) []role { return nil }

func evidenceStoreRoles(*app, *pflag.FlagSet) []role { return nil }
