package main

import "github.com/spf13/cobra"

func formatsCommands(a *app) []*cobra.Command { return []*cobra.Command{newImportCommand(a)} }
