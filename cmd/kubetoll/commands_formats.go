package main

import "github.com/spf13/cobra"

func formatsCommands(*app) []*cobra.Command { return nil }
