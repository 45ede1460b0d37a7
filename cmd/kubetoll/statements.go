package main

import (
	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/faces/ask"
)

func newStatementsCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "statements [PERIOD]",
		GroupID: financeGroup,
		Short:   "List the closed statements, or show a month, quarter or year by team",
		Example: "  kubetoll statements\n  kubetoll statements 2026-11 --format json\n  kubetoll statements 2026-Q4",
	}
	question := &ask.Statements{}
	return withQuestion(a, command, question, func(posted *ask.Posted, format string) error {
		if posted.Chargeback == nil {
			return a.out.Statements(posted.Listed, format)
		}
		a.out.WarnOfOpenClusters(posted.Chargeback)
		return a.out.Chargeback(posted.Chargeback, format)
	})
}
