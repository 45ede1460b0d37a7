package main

import "github.com/spf13/cobra"

func platformCommands(a *app) []*cobra.Command {
	return []*cobra.Command{newEngineCommand(a), newProbeCommand(a)}
}
