package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/faces/query"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
)

// addPeriodFlags adds --month, --from and --to. usual names the period that applies without them.
func addPeriodFlags(command *cobra.Command, period *query.Period, usual string) {
	flags := command.Flags()
	flags.StringVar(&period.Month, "month", "", "the `month`, as YYYY-MM (default: "+usual+")")
	flags.StringVar(&period.From, "from", "", "the first `time` included, such as 2026-11-01 or 2026-11-01T14:00")
	flags.StringVar(&period.To, "to", "", "the first `time` left out")
	command.MarkFlagsMutuallyExclusive("month", "from")
	command.MarkFlagsMutuallyExclusive("month", "to")
	command.PreRunE = func(*cobra.Command, []string) error { return period.Check() }
}

func addCostFlags(command *cobra.Command, period *query.Period) {
	addPeriodFlags(command, period, "all data")
	command.Flags().StringVar(&period.Bill, "bill", "", "split this `amount` over the usage found, in place of the configured bill")
}

// observedFlags choose the cluster and the time that health and size look at.
type observedFlags struct {
	cluster string
	period  query.Period
}

func (f *observedFlags) register(command *cobra.Command, usual string) {
	command.Flags().StringVar(&f.cluster, "cluster", "", "`name` of the cluster (default: the only one)")
	addPeriodFlags(command, &f.period, usual)
}

func (f *observedFlags) resolve(ctx context.Context, svc *services.Set) (cluster string, period model.Interval, err error) {
	if period, err = f.period.Interval(svc.Config.Get()); err == nil {
		cluster, err = svc.Diagnose.ChooseCluster(ctx, f.cluster)
	}
	return cluster, period, err
}

func checkTop(top int, what string) error {
	if top < 0 {
		return model.Mistakef("--top %d: give a number%s, or 0 for all", top, what)
	}
	return nil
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

func completeDimensions(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	var choices []string
	for _, dimension := range model.Dimensions() {
		choices = append(choices, typed[:strings.LastIndex(typed, ",")+1]+string(dimension))
	}
	return choices, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}
