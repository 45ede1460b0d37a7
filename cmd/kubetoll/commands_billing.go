package main

import "github.com/spf13/cobra"

func billingCommands(*app) []*cobra.Command { return nil }
