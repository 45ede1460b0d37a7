package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
)

const shortDigest = 12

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
			a.warnOfOpenClusters(&chargeback)
			return a.printChargeback(&chargeback, format.value)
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
	type listedJSON struct {
		statementJSON
		Sealed bool `json:"sealed"`
	}
	rows := []listedJSON{}
	table := grid{columns: []gridColumn{
		{title: "month"}, {title: "cluster"}, {title: "total", figure: true}, {title: "currency"}, {title: "closed"}, {title: "state"}, {title: "digest"},
	}}
	for _, s := range statements {
		if cluster != "" && s.Cluster != cluster {
			continue
		}
		sealed := slices.ContainsFunc(months, func(m model.ClosedMonth) bool {
			return m.Cluster == s.Cluster && m.Month == s.Month && m.Seal != model.Unsealed
		})
		state := "closed"
		if sealed {
			state = "sealed"
		}
		if len(s.Forced) > 0 {
			state += ", forced"
		}
		rows = append(rows, listedJSON{newStatementJSON(&s), sealed})
		table.add(string(s.Month), s.Cluster, moneyText(s.Config.Currency, s.Total), s.Config.Currency.Code(),
			s.ClosedAt.Time().Format("2006-01-02"), state, s.Digest[:shortDigest])
	}
	switch {
	case format == "json":
		return a.printJSON(map[string][]listedJSON{"rows": rows})
	case len(rows) == 0:
		a.printNotes([]string{"No month is closed yet. Preview one with `kubetoll close YYYY-MM --dry-run`."})
		return nil
	}
	return table.write(a.stdout)
}
