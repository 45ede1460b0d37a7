package main

import (
	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/faces/ask"
	"github.com/kubetoll/kubetoll/internal/model"
)

func newReportCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "report",
		GroupID: inspectGroup,
		Short:   "Show who pays what",
		Long: `Show costs, grouped by any of these dimensions:

  who pays     cluster, parent, team, cost_center, namespace
  who called   component, caller, user, client, cause
  for what     verb, resource, target_namespace, driver, evidence
  when         month, day, hour

Every grouping sums to the same bill. A filter, or a part of a month, shows its part of that bill.
A month that is still running also gets a forecast, and the change from last month.
Where a period holds closed months, what their statements posted stands beside the cost.
--compare adds another period's cost, and the change that usage alone makes at that period's prices.`,
		Example: `  kubetoll report --bill 1873.20
  kubetoll report --month 2026-11 --by team
  kubetoll report --period 2026-Q4 --compare previous --by team
  kubetoll report --namespace payments --by component,verb,resource
  kubetoll report --from 2026-11-01 --to 2026-11-08 --by day,team --format csv`,
	}
	question := &ask.Report{}
	return withQuestion(a, command, question, func(report *model.Report, format string) error {
		return a.out.Report(report, format, question.Top)
	})
}
