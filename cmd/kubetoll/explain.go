package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/billing"
	"github.com/kubetoll/kubetoll/internal/services"
)

func newExplainCommand(a *app) *cobra.Command {
	var (
		period periodFlags
		top    int
	)
	command := &cobra.Command{
		Use:     "explain [NAME]",
		GroupID: inspectGroup,
		Short:   "Show how a team's, namespace's or user's cost came about",
		Long: `Show the owner rules that matched, the quantity and unit price in each pool, the evidence,
the requests that cost most, and why the cost changed from the period before.

NAME is looked for among teams, then namespaces, then users. The flags say which is meant.
A closed month shows the figures that were posted.`,
		Example: `  kubetoll explain checkout --month 2026-11
  kubetoll explain --namespace payments --bill 1873.20
  kubetoll explain --user system:serviceaccount:web:app --format json`,
		Args: cobra.MaximumNArgs(1),
	}
	period.register(command)
	command.Flags().IntVar(&top, "top", 10, "how many `kinds` of request to show, or 0 for all")
	format := addChoice(command, "format", "how to print", "table", "json")
	filter := addFilterFlags(command, append(model.SubjectDimensions(), model.DimCluster))

	command.RunE = func(command *cobra.Command, args []string) error {
		ctx, subject := command.Context(), filter()
		named := slices.ContainsFunc(model.SubjectDimensions(), func(dimension model.Dimension) bool { return subject[dimension] != nil })
		if named == (len(args) == 1) {
			return usageErrorf("say whose cost to explain: give either a name, or --team, --namespace or --user")
		}
		if top < 0 {
			return usageErrorf("--top %d: give a number, or 0 for all", top)
		}
		return a.withServices(ctx, openMode{}, func(svc *services.Set) error {
			query, err := period.query(svc.Config.Get())
			if err != nil {
				return err
			}
			query.Filter = subject
			explanation, err := findExplanation(ctx, svc, query, args)
			if err != nil {
				return err
			}
			return a.printExplanation(ctx, svc, query, &explanation, format.value, top)
		})
	}
	return command
}

// findExplanation explains the query's filter. Given a bare name, it adds to the filter the first reading that has any cost or usage.
func findExplanation(ctx context.Context, svc *services.Set, query model.ReportQuery, name []string) (model.Explanation, error) {
	found := func(e *model.Explanation) bool {
		return len(e.Pools) > 0 || len(e.Booked) > 0 || e.Change != nil && e.Change.Previous != 0
	}
	const hint = "`kubetoll report --by team,namespace,user` lists the names"
	if len(name) == 0 {
		explanation, err := svc.Reports.Explain(ctx, query)
		if err == nil && !found(&explanation) {
			err = fmt.Errorf("%s has no usage in the period: %s", query.Filter.Subject(), hint)
		}
		return explanation, err
	}
	for _, dimension := range model.SubjectDimensions() {
		query.Filter[dimension] = name
		if explanation, err := svc.Reports.Explain(ctx, query); err != nil || found(&explanation) {
			return explanation, err
		}
		delete(query.Filter, dimension)
	}
	return model.Explanation{}, fmt.Errorf("no team, namespace or user called %q has usage in the period: %s", name[0], hint)
}

func (a *app) printExplanation(ctx context.Context, svc *services.Set, query model.ReportQuery, e *model.Explanation, format string, top int) error {
	zone, err := svc.Config.Get().Location()
	if err != nil {
		return err
	}
	notes, err := dataNotes(ctx, svc, query, e.Period)
	if err != nil {
		return err
	}
	notes = append(billing.ExplanationNotes(e), notes...)
	return a.out.Explanation(e, query.Filter, notes, format, zone, top)
}
