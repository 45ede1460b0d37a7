package main

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/advise"
	"github.com/kubetoll/kubetoll/internal/services"
)

type findingsOptions struct {
	periodFlags
	cluster string
	window  time.Duration
	kinds   []string
	filter  func() model.Filter
	format  *choice
	top     int
}

func newFindingsCommand(a *app) *cobra.Command {
	var o findingsOptions
	command := &cobra.Command{
		Use:     "findings",
		GroupID: inspectGroup,
		Short:   "Show what callers should change, and what that would save",
		Long: `Find callers that poll, loop, churn or crowd, and rank them by what that costs in a month.
Without a period or --window, this looks at each cluster's newest day of data, or at less if
the cluster is busy. The control plane's own components are never accused. Without a bill,
costs are shares of it.

--format flowcontrol writes a FlowSchema and a PriorityLevelConfiguration for each noisy caller.`,
		Example: `  kubetoll findings --bill 1873.20
  kubetoll findings --team checkout --kind hot-get,list-polling
  kubetoll findings --format flowcontrol --user system:serviceaccount:web:poller | kubectl apply -f -`,
		Args: cobra.NoArgs,
	}
	flags := command.Flags()
	o.register(command)
	flags.Lookup("month").Usage = "look at this whole `month`, as YYYY-MM"
	flags.Lookup("bill").Usage = "each cluster's monthly `amount`, in place of the configured bill"
	flags.StringVar(&o.cluster, "cluster", "", "look only at the cluster of this `name`")
	flags.DurationVar(&o.window, "window", 0, "look only at this much of the newest data (default: up to 24h, or all of a period)")
	flags.StringSliceVar(&o.kinds, "kind", nil, "keep only these `kinds` of finding")
	flags.IntVar(&o.top, "top", 20, "`findings` to print as text, or 0 for all; the other formats have all")
	o.filter = addFilterFlags(command, []model.Dimension{model.DimTeam, model.DimNamespace, model.DimUser})
	o.format = addChoice(command, "format", "how to print", "table", "json", "flowcontrol")
	// This fails only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc("kind", cobra.FixedCompletions(findingKindNames(), cobra.ShellCompDirectiveNoFileComp))
	command.RunE = func(command *cobra.Command, _ []string) error {
		if err := o.check(); err != nil {
			return err
		}
		return a.withServices(command.Context(), openMode{}, func(svc *services.Set) error {
			return a.printFindings(command.Context(), svc, &o)
		})
	}
	return command
}

func findingKindNames() (names []string) {
	for _, kind := range advise.FindingKinds() {
		names = append(names, string(kind))
	}
	return names
}

func (o *findingsOptions) check() error {
	for _, kind := range o.kinds {
		if !slices.Contains(findingKindNames(), kind) {
			return usageErrorf("--kind %.70q: use %s", kind, strings.Join(findingKindNames(), ", "))
		}
	}
	if o.window != 0 && o.window < time.Minute {
		return usageErrorf("--window %s: give a minute or more", o.window)
	}
	if o.top < 0 {
		return usageErrorf("--top %d: give a number of findings, or 0 for all", o.top)
	}
	return nil
}

func (o *findingsOptions) findingsQuery(config *model.Config, zone *time.Location) (model.FindingsQuery, error) {
	asked, err := o.query(config)
	query := model.FindingsQuery{Cluster: o.cluster, Period: asked.Period, Window: model.Micros(o.window.Microseconds()), Bill: asked.Bill}
	if asked.Month != "" {
		query.Period = asked.Month.Interval(zone)
	}
	if query.Period.From == 0 && query.Window == 0 {
		query.Window, query.Requests = model.DefaultFindingsWindow, model.DefaultFindingsRequests
	}
	return query, err
}

func (o *findingsOptions) keeps(f model.Finding, filter model.Filter) bool {
	_, byTeam := filter[model.DimTeam]
	return (len(o.kinds) == 0 || slices.Contains(o.kinds, string(f.Kind))) && filter.Keeps(model.DimNamespace, f.Namespace) &&
		(filter.Keeps(model.DimUser, f.User) || f.Impersonated != "" && filter.Keeps(model.DimUser, f.Impersonated)) &&
		(!byTeam || slices.ContainsFunc(f.Teams, func(team string) bool { return filter.Keeps(model.DimTeam, team) }))
}

func (a *app) printFindings(ctx context.Context, svc *services.Set, o *findingsOptions) error {
	zone, err := svc.Config.Get().Location()
	if err != nil {
		return err
	}
	query, err := o.findingsQuery(svc.Config.Get(), zone)
	if err != nil {
		return err
	}
	found, err := svc.Diagnose.Findings(ctx, query)
	if err != nil {
		return err
	}
	filter := o.filter()
	found.Rows = slices.DeleteFunc(found.Rows, func(f model.Finding) bool { return !o.keeps(f, filter) })
	if o.format.value == "flowcontrol" && slices.ContainsFunc(found.Rows, func(f model.Finding) bool { return f.Cluster != found.Rows[0].Cluster }) {
		return usageErrorf("these findings are from several clusters: name one with --cluster")
	}
	return a.out.Findings(&found, o.format.value, zone, o.top)
}
