package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/faces/query"
	"github.com/kubetoll/kubetoll/internal/faces/terminal"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/advise"
	"github.com/kubetoll/kubetoll/internal/services"
)

// plannedFlag sets one input of a plan.
type plannedFlag struct {
	planned map[model.SizeInput]float64
	input   model.SizeInput
}

func (f plannedFlag) String() string { return "" }
func (f plannedFlag) Type() string   { return "number" }

func (f plannedFlag) Set(text string) error {
	value, err := query.Planned(f.input, text)
	f.planned[f.input] = value
	return err
}

func newSizeCommand(a *app) *cobra.Command {
	var flags observedFlags
	command := &cobra.Command{
		Use:     "size",
		GroupID: inspectGroup,
		Short:   "Recommend resources for the control plane, and show each team's part",
		Long: `Recommend CPU and memory for each replica: the larger of a formula with headroom and a
production floor. The formulas start from the period's peak counts and rates.

Counts and rates given as flags describe a planned cluster, and no store is read. Add
--cluster to start from that cluster, with only those figures changed.`,
		Example: `  kubetoll size
  kubetoll size --nodes 50 --pods 500 --format helm
  kubetoll size --cluster prod --pods 20000`,
		Args: cobra.NoArgs,
	}
	flags.register(command, "the last week that has data")
	format := addChoice(command, "format", "output format", "table", "json", "helm")
	plan := model.SizePlan{Planned: map[model.SizeInput]float64{}}
	plan.HeadroomPercent = command.Flags().Float64("headroom", model.DefaultHeadroomPercent, "`percent` to add to each formula")
	for _, input := range model.SizeInputs() {
		usage := "planned " + strings.ReplaceAll(string(input), "_", " ")
		if input == model.DataSize {
			usage = "planned `size` of etcd's data, such as 2Gi"
		}
		command.Flags().Var(plannedFlag{plan.Planned, input}, terminal.SizeFlag(input), usage)
	}
	command.RunE = func(command *cobra.Command, _ []string) error {
		if headroom := *plan.HeadroomPercent; !(headroom >= 0 && headroom <= 1000) {
			return model.Mistakef("--headroom must lie between 0 and 1000")
		}
		if len(plan.Planned) > 0 && flags == (observedFlags{}) {
			return a.out.Size(advise.Size(advise.SizeEvidence{}, plan), format.value)
		}
		ctx := command.Context()
		return a.withServices(ctx, openMode{}, func(svc *services.Set) error {
			cluster, period, err := flags.resolve(ctx, svc)
			if err != nil {
				return err
			}
			size, err := svc.Diagnose.Size(ctx, cluster, period, plan)
			if err != nil {
				return err
			}
			return a.out.Size(size, format.value)
		})
	}
	return command
}
