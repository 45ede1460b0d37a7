package main

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/faces/query"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
)

func newFindingsCommand(a *app) *cobra.Command {
	var (
		period    query.Period
		cluster   string
		window    time.Duration
		kindNames []string
		top       int
	)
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
		Args: cobra.NoArgs,
	}
	flags := command.Flags()
	addCostFlags(command, &period)
	flags.Lookup("month").Usage = "look at this whole `month`, as YYYY-MM"
	flags.Lookup("bill").Usage = "each cluster's monthly `amount`, in place of the configured bill"
	flags.StringVar(&cluster, "cluster", "", "look only at the cluster of this `name`")
	flags.DurationVar(&window, "window", 0, "look only at this much of the newest data (default: 24h, or all of a period)")
	flags.StringSliceVar(&kindNames, "kind", nil, "keep only these `kinds` of finding")
	flags.IntVar(&top, "top", 20, "`findings` to print as text, or 0 for all; the other formats have all")
	filter := addFilterFlags(command, []model.Dimension{model.DimTeam, model.DimNamespace, model.DimUser})
	format := addChoice(command, "format", "how to print", "table", "json", "flowcontrol")
	// This fails only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc("kind", cobra.FixedCompletions(query.KindNames(), cobra.ShellCompDirectiveNoFileComp))
	command.RunE = func(command *cobra.Command, _ []string) error {
		kinds, err := query.Kinds(kindNames)
		if err := cmp.Or(err, checkTop(top, " of findings")); err != nil {
			return err
		}
		if window != 0 && window < time.Minute {
			return model.Mistakef("--window %s: give a minute or more", window)
		}
		return a.withServices(command.Context(), openMode{}, func(svc *services.Set) error {
			asked, err := period.Findings(svc.Config.Get(), cluster, window)
			if err != nil {
				return err
			}
			found, err := svc.Diagnose.Findings(command.Context(), asked)
			if err != nil {
				return err
			}
			return a.out.Findings(new(found.Keep(kinds, filter())), format.value, top)
		})
	}
	return command
}
