package main

import "github.com/spf13/cobra"

func transportCommands(*app) []*cobra.Command { return nil }
