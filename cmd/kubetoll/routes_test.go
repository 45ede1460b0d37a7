package main

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubetoll/kubetoll/internal/faces/api"
)

func TestEachCommandThatAnswersInJSONHasARouteWithItsFlags(t *testing.T) {
	renamed := map[string]string{"adjust": "adjustments", "rejects list": "rejects"}
	// The API takes no SQL, changes nothing, and does not look at the host that it runs on.
	without := []string{"sql", "close", "doctor", "token list", "config check", "bills import", "policy try"}
	// These flags change something, or name a file of the command's host.
	onlyFlags := map[string][]string{"adjust": {"from", "to", "amount", "reason", "list", "force", "cancel"}, "export": {"out"}}
	routes := api.Parameters()
	var visit func(*cobra.Command)
	visit = func(command *cobra.Command) {
		for _, inner := range command.Commands() {
			visit(inner)
		}
		name := strings.TrimPrefix(command.CommandPath(), "kubetoll ")
		parameters, routed := routes[cmp.Or(renamed[name], strings.ReplaceAll(name, " ", "/"))]
		if format := command.Flags().Lookup("format"); !routed {
			if format != nil && strings.Contains(format.Value.Type(), "json") && !slices.Contains(without, name) {
				t.Errorf("`%s` has no route in internal/faces/api/routes.go", name)
			}
			return
		}
		command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			if !slices.Contains(parameters, flag.Name) && !slices.Contains(onlyFlags[name], flag.Name) {
				t.Errorf("`%s --%s` is no parameter of its route: declare it in internal/faces/ask", name, flag.Name)
			}
		})
	}
	visit(quietRoot())
}
