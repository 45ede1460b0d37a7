package main

import (
	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/faces/query"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
)

func newStatementsCommand(a *app) *cobra.Command {
	var cluster string
	command := &cobra.Command{
		Use:     "statements [YYYY-MM]",
		GroupID: financeGroup,
		Short:   "List the closed statements, or show a month's by team",
		Example: "  kubetoll statements\n  kubetoll statements 2026-11 --format json",
		Args:    cobra.MaximumNArgs(1),
	}
	command.Flags().StringVar(&cluster, "cluster", "", "only the cluster of this `name`")
	format := addChoice(command, "format", "how to print", "table", "json")
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		var month model.Month
		if len(args) > 0 {
			if month, err = query.Month(args[0]); err != nil {
				return err
			}
		}
		return a.withServices(command.Context(), openMode{}, func(svc *services.Set) error {
			if month == "" {
				listed, err := svc.Finance.ListStatements(command.Context(), cluster)
				if err != nil {
					return err
				}
				return a.out.Statements(listed, format.value)
			}
			chargeback, err := svc.Finance.Chargeback(command.Context(), month, cluster)
			if err != nil {
				return err
			}
			a.out.WarnOfOpenClusters(&chargeback)
			return a.out.Chargeback(&chargeback, format.value)
		})
	}
	return command
}
