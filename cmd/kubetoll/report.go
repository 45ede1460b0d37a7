package main

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/faces/query"
	"github.com/kubetoll/kubetoll/internal/faces/terminal"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
)

func newReportCommand(a *app) *cobra.Command {
	var (
		period query.Period
		top    int
		by     []string
	)
	command := &cobra.Command{
		Use:     "report",
		GroupID: inspectGroup,
		Short:   "Show who pays what",
		Long: `Show costs, grouped by any of these dimensions:

  who pays     cluster, team, cost_center, namespace
  who called   component, user, client, cause
  for what     verb, resource, target_namespace, driver, evidence
  when         month, day, hour

Every grouping sums to the same bill. A filter, or a part of a month, shows its part of that bill.
A month that is still running also gets a forecast, and the change from last month.`,
		Example: `  kubetoll report --bill 1873.20
  kubetoll report --month 2026-11 --by team
  kubetoll report --namespace payments --by component,verb,resource
  kubetoll report --from 2026-11-01 --to 2026-11-08 --by day,team --format csv`,
		Args: cobra.NoArgs,
	}
	addCostFlags(command, &period)
	command.Flags().StringSliceVar(&by, "by", nil, "`dimensions` to group by (default: namespace, after team if there are owners)")
	command.Flags().IntVar(&top, "top", terminal.DefaultRows, "`rows` in a table before the rest are summed, or 0 for all; CSV and JSON have all")
	format := addChoice(command, "format", "how to print", "table", "csv", "json")
	filter := addFilterFlags(command, slices.Concat(
		[]model.Dimension{model.DimCluster, model.DimTeam, model.DimCostCenter, model.DimNamespace, model.DimDriver}, model.UsageDimensions()))
	// This fails only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc("by", completeDimensions)

	command.RunE = func(command *cobra.Command, _ []string) error {
		dimensions, err := query.Dimensions(by)
		if err := cmp.Or(err, checkTop(top, " of rows")); err != nil {
			return err
		}
		return a.withServices(command.Context(), openMode{}, func(svc *services.Set) error {
			asked, err := period.Report(svc.Config.Get())
			if err != nil {
				return err
			}
			asked.By, asked.Filter, asked.Outlook, asked.Gaps = dimensions, filter(), true, true
			report, err := svc.Reports.Answer(command.Context(), asked)
			if err != nil {
				return err
			}
			return a.out.Report(&report, format.value, top)
		})
	}
	return command
}
