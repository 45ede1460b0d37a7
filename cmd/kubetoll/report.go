package main

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/faces/terminal"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/billing"
	"github.com/kubetoll/kubetoll/internal/services"
)

// reportOptions say what a report shows, and how.
type reportOptions struct {
	periodFlags
	// by defaults to the namespace, behind the team if there are owners.
	by     []model.Dimension
	filter model.Filter
	format string
	// top is how many rows a table has before the rest are summed. Zero means all.
	top int
}

func newReportCommand(a *app) *cobra.Command {
	var (
		options reportOptions
		by      []string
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
	options.register(command)
	command.Flags().StringSliceVar(&by, "by", nil, "`dimensions` to group by (default: namespace, after team if there are owners)")
	command.Flags().IntVar(&options.top, "top", terminal.DefaultRows, "`rows` in a table before the rest are summed, or 0 for all; CSV and JSON have all")
	format := addChoice(command, "format", "how to print", "table", "csv", "json")
	filter := addFilterFlags(command, slices.Concat(
		[]model.Dimension{model.DimCluster, model.DimTeam, model.DimCostCenter, model.DimNamespace, model.DimDriver}, model.UsageDimensions()))
	// This fails only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc("by", completeDimensions)

	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		if options.by, err = parseDimensions(by); err != nil {
			return err
		}
		if options.top < 0 {
			return usageErrorf("--top %d: give a number of rows, or 0 for all", options.top)
		}
		options.format, options.filter = format.value, filter()
		return a.withServices(command.Context(), openMode{}, func(svc *services.Set) error {
			return a.printReport(command.Context(), svc, options)
		})
	}
	return command
}

// addFilterFlags adds a flag for each dimension, and returns a function that gives the filter once they are parsed.
func addFilterFlags(command *cobra.Command, dimensions []model.Dimension) func() model.Filter {
	values := make([][]string, len(dimensions))
	for i, dimension := range dimensions {
		name := strings.ReplaceAll(string(dimension), "_", "-")
		command.Flags().StringArrayVar(&values[i], name, nil, "keep only the "+strings.ReplaceAll(name, "-", " ")+" of this `name`; may be repeated")
	}
	return func() model.Filter {
		filter := model.Filter{}
		for i, dimension := range dimensions {
			if len(values[i]) > 0 {
				filter[dimension] = values[i]
			}
		}
		return filter
	}
}

func parseDimensions(names []string) ([]model.Dimension, error) {
	var dimensions []model.Dimension
	for _, name := range names {
		dimension, err := model.ParseDimension(strings.ReplaceAll(strings.TrimSpace(name), "-", "_"))
		if err != nil {
			return nil, usageErrorf("--by: %w", err)
		}
		if !slices.Contains(dimensions, dimension) {
			dimensions = append(dimensions, dimension)
		}
	}
	return dimensions, nil
}

func completeDimensions(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	var choices []string
	for _, dimension := range model.Dimensions() {
		choices = append(choices, typed[:strings.LastIndex(typed, ",")+1]+string(dimension))
	}
	return choices, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

func (a *app) printReport(ctx context.Context, svc *services.Set, options reportOptions) error {
	query, err := options.query(svc.Config.Get())
	if err != nil {
		return err
	}
	query.By, query.Filter, query.Outlook = options.by, options.filter, true
	if owners := svc.Config.Get().Owners; len(query.By) == 0 {
		query.By = []model.Dimension{model.DimNamespace}
		if owners.Label != "" || len(owners.Rules) > 0 {
			query.By = []model.Dimension{model.DimTeam, model.DimNamespace}
		}
	}
	report, err := svc.Reports.Report(ctx, query)
	if err != nil {
		return err
	}
	notes, err := dataNotes(ctx, svc, query, report.Period)
	if err != nil {
		return err
	}
	notes = append(billing.Notes(report.Months), notes...)
	if len(report.Rows) == 0 {
		notes = append(notes, explainEmpty(query))
	}
	zone, err := svc.Config.Get().Location()
	if err != nil {
		return err
	}
	return a.out.Report(&report, notes, options.format, zone, options.top)
}

// dataNotes says where the stored usage falls short of what was asked for.
func dataNotes(ctx context.Context, svc *services.Set, query model.ReportQuery, period model.Interval) ([]string, error) {
	notes, err := svc.Reports.Gaps(ctx, query.Filter, period)
	if query.Period.From%model.Quarter != 0 || query.Period.To%model.Quarter != 0 {
		notes = append(notes, "Usage is kept by the quarter-hour, so the period was widened to whole quarter-hours.")
	}
	return notes, err
}

func explainEmpty(query model.ReportQuery) string {
	if query.Month == "" && query.Period == (model.Interval{}) && len(query.Filter) == 0 {
		return "The store holds no usage yet. Bring requests in with `kubetoll import` or `kubetoll serve`, or try `kubetoll demo`."
	}
	return "No usage matches. `kubetoll report --by cluster,month,team,namespace` shows what there is."
}
