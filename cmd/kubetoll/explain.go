package main

import (
	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/faces/ask"
	"github.com/kubetoll/kubetoll/internal/model"
)

func newExplainCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "explain [NAME]",
		GroupID: inspectGroup,
		Short:   "Show how a team's, namespace's or user's cost came about",
		Long: `Show the owner rules that matched, the quantity and unit price in each pool, the CPU used
beside the control plane's measured total, the range that the evidence leaves for the cost,
the requests that cost most, and why the cost changed from the period before, or from --compare.
Usage is also shown at that period's prices, which tells what a fix saved.

NAME is looked for among teams, then namespaces, then users. The flags say which is meant.
A closed month shows the figures that were posted.`,
		Example: `  kubetoll explain checkout --month 2026-11
  kubetoll explain checkout --from 2026-11-15 --to 2026-11-29 --compare 2026-11-01..2026-11-15
  kubetoll explain --namespace payments --bill 1873.20
  kubetoll explain --user system:serviceaccount:web:app --format json`,
	}
	question := &ask.Explain{}
	return withQuestion(a, command, question, func(e *model.Explanation, format string) error {
		return a.out.Explanation(e, format, question.Top)
	})
}
