package main

import "github.com/spf13/cobra"

func transportCommands(a *app) []*cobra.Command {
	return []*cobra.Command{
		newServeCommand(a), newReceiveCommand(a), newWorkCommand(a), newWebhookConfigCommand(a),
		newTokenCommand(a), newRejectsCommand(a),
	}
}
