package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/faces/query"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
	"github.com/kubetoll/kubetoll/internal/services/report"
)

func newExplainCommand(a *app) *cobra.Command {
	var (
		period query.Period
		top    int
	)
	command := &cobra.Command{
		Use:     "explain [NAME]",
		GroupID: inspectGroup,
		Short:   "Show how a team's, namespace's or user's cost came about",
		Long: `Show the owner rules that matched, the quantity and unit price in each pool, the CPU used
beside the control plane's measured total, the range that the evidence leaves for the cost,
the requests that cost most, and why the cost changed from the period before.

NAME is looked for among teams, then namespaces, then users. The flags say which is meant.
A closed month shows the figures that were posted.`,
		Example: `  kubetoll explain checkout --month 2026-11
  kubetoll explain --namespace payments --bill 1873.20
  kubetoll explain --user system:serviceaccount:web:app --format json`,
		Args: cobra.MaximumNArgs(1),
	}
	addCostFlags(command, &period)
	command.Flags().IntVar(&top, "top", 10, "how many `kinds` of request to show, or 0 for all")
	format := addChoice(command, "format", "how to print", "table", "json")
	filter := addFilterFlags(command, append(model.SubjectDimensions(), model.DimCluster))

	command.RunE = func(command *cobra.Command, args []string) error {
		ctx, subject, name := command.Context(), filter(), strings.Join(args, "")
		named := slices.ContainsFunc(model.SubjectDimensions(), func(dimension model.Dimension) bool { return subject[dimension] != nil })
		if named == (name != "") {
			return model.Mistakef("say whose cost to explain: give either a name, or --team, --namespace or --user")
		}
		if err := checkTop(top, ""); err != nil {
			return err
		}
		return a.withServices(ctx, openMode{}, func(svc *services.Set) error {
			asked, err := period.Report(svc.Config.Get())
			if err != nil {
				return err
			}
			asked.Filter, asked.Gaps = subject, true
			explanation, err := svc.Reports.Explain(ctx, report.ExplainQuery{ReportQuery: asked, Name: name})
			if err != nil {
				return err
			}
			return a.out.Explanation(&explanation, format.value, top)
		})
	}
	return command
}
