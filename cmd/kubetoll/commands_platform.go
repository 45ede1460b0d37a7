package main

import "github.com/spf13/cobra"

func platformCommands(*app) []*cobra.Command { return nil }
