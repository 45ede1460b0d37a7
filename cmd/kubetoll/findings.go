package main

import (
	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/faces/ask"
	"github.com/kubetoll/kubetoll/internal/model"
)

func newFindingsCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "findings",
		GroupID: inspectGroup,
		Short:   "Show what callers should change, and what that would save",
		Long: `Find callers that poll, loop, churn or crowd, and rank them by what that costs in a month.
Without a period or --window, this looks at each cluster's newest day of data, nightly jobs
included. The control plane's own components are never accused. Without a bill,
costs are shares of it.

--format flowcontrol writes a FlowSchema and a PriorityLevelConfiguration for each noisy caller.`,
		Example: `  kubetoll findings --bill 1873.20
  kubetoll findings --team checkout --kind hot-get,list-polling
  kubetoll findings --format flowcontrol --user system:serviceaccount:web:poller | kubectl apply -f -`,
	}
	command.AddCommand(newFindingHistoryCommand(a))
	question := &ask.Findings{}
	return withQuestion(a, command, question, func(found *model.Findings, format string) error {
		return a.out.Findings(found, format, question.Top)
	})
}

func newFindingHistoryCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "history",
		Short: "Show when each finding was first and last seen, and what fixing it saved",
		Long: `List the findings that serve and work have recorded: the open ones, the muted ones with
their reasons, and those that a day of requests has since been without.`,
		Example: "  kubetoll findings history --team checkout --from -90d",
	}
	return withQuestion(a, command, &ask.FindingHistory{}, func(history *model.FindingHistory, format string) error {
		return a.out.FindingHistory(history, format)
	})
}
