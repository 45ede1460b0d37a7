package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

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
			if month, err = model.ParseMonth(args[0]); err != nil {
				return usageError{err}
			}
		}
		return a.withServices(command.Context(), openMode{}, func(svc *services.Set) error {
			if month == "" {
				return a.listStatements(command.Context(), svc, cluster, format.value)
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

func (a *app) listStatements(ctx context.Context, svc *services.Set, cluster, format string) error {
	statements, err := svc.Finance.Statements(ctx)
	if err != nil {
		return err
	}
	months, err := svc.Store.ClosedMonths(ctx)
	if err != nil {
		return err
	}
	var listed []model.ListedStatement
	for _, s := range statements {
		if cluster == "" || s.Cluster == cluster {
			listed = append(listed, model.ListedStatement{Statement: s, Sealed: slices.ContainsFunc(months, func(m model.ClosedMonth) bool {
				return m.Cluster == s.Cluster && m.Month == s.Month && m.Seal != model.Unsealed
			})})
		}
	}
	return a.out.Statements(listed, format)
}
