package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/advise"
	"github.com/kubetoll/kubetoll/internal/services"
)

const (
	maxSizeInput = 1e15
	teamsShown   = 20
)

// plannedFlag sets one input of a plan.
type plannedFlag struct {
	planned map[model.SizeInput]float64
	input   model.SizeInput
}

func (f plannedFlag) String() string { return "" }
func (f plannedFlag) Type() string   { return "number" }

func (f plannedFlag) Set(text string) error {
	value, err := strconv.ParseFloat(text, 64)
	if bytes, bytesErr := humanize.ParseBytes(text); f.input == model.DataSize && bytesErr == nil {
		value, err = float64(bytes), nil
	}
	if err != nil || !(value >= 0 && value <= maxSizeInput) {
		return errors.New("give a number from 0 to 10^15")
	}
	f.planned[f.input] = value
	return nil
}

func sizeFlagName(input model.SizeInput) string { return strings.ReplaceAll(string(input), "_", "-") }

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
		command.Flags().Var(plannedFlag{plan.Planned, input}, sizeFlagName(input), usage)
	}
	command.RunE = func(command *cobra.Command, _ []string) error {
		if headroom := *plan.HeadroomPercent; !(headroom >= 0 && headroom <= 1000) {
			return usageErrorf("--headroom must lie between 0 and 1000")
		}
		if len(plan.Planned) > 0 && flags == (observedFlags{}) {
			return a.printSize(advise.Size(advise.SizeEvidence{}, plan), format.value, time.UTC)
		}
		ctx := command.Context()
		return a.withServices(ctx, openMode{}, func(svc *services.Set) error {
			chosen, err := flags.resolve(ctx, svc)
			if err != nil {
				return err
			}
			size, err := svc.Diagnose.Size(ctx, chosen.cluster, chosen.period, plan)
			if err != nil {
				return err
			}
			return a.printSize(size, format.value, chosen.zone)
		})
	}
	return command
}

func (a *app) printSize(size model.Size, format string, zone *time.Location) error {
	defer a.printNotes(sizeNotes(&size))
	switch format {
	case "json":
		return a.printJSON(size)
	case "helm":
		_, err := fmt.Fprint(a.stdout, helmValues(&size))
		return err
	}
	heading := "A planned cluster"
	if size.Cluster != "" {
		heading = "Cluster " + size.Cluster + ", " + describePeriod(model.Interval{From: model.MicrosOf(size.From), To: model.MicrosOf(size.To)}, zone)
	}
	fmt.Fprintf(a.stdout, "%s: resources for each replica, with %g%% headroom\n", printable(heading), size.HeadroomPercent)
	for _, table := range []grid{allowanceTable(&size), formulaTable(&size), sizeInputTable(&size), teamSizeTable(&size)} {
		if len(table.rows) == 0 {
			continue
		}
		fmt.Fprintln(a.stdout)
		if err := table.write(a.stdout); err != nil {
			return err
		}
	}
	lead := "\n"
	for _, component := range size.Components {
		for _, sign := range component.Undersized {
			fmt.Fprintf(a.stdout, "%sUndersized: %s: %s\n", lead, component.Component, printable(sign))
			lead = ""
		}
	}
	return nil
}

func sizeNotes(size *model.Size) []string {
	var unknown []string
	for _, figure := range size.Inputs {
		if figure.Source == model.FromNowhere {
			unknown = append(unknown, "--"+sizeFlagName(figure.Input))
		}
	}
	switch len(unknown) {
	case 0:
		return nil
	case len(size.Inputs):
		return []string{"nothing was observed, so these are the floors. Import logs and metrics, or plan a cluster, as in --nodes 50 --pods 500."}
	}
	return []string{"taken as zero, for want of a figure: " + strings.Join(unknown, ", ") + "."}
}

// eachAllowance visits each resource of each component.
func eachAllowance(size *model.Size, visit func(component, resource string, allowance *model.Allowance)) {
	for i := range size.Components {
		component := &size.Components[i]
		visit(string(component.Component), "cpu", &component.CPU)
		visit(string(component.Component), "memory", &component.Memory)
		if component.IOPS != nil {
			visit(string(component.Component), "iops", component.IOPS)
		}
	}
}

func allowanceTable(size *model.Size) grid {
	table := grid{columns: []gridColumn{
		{title: "component", whole: true}, {title: "resource", whole: true}, {title: "minimum", figure: true},
		{title: "floor", figure: true}, {title: "recommended", figure: true}, {title: "peak use", figure: true},
	}}
	text := func(measure *model.Measure) string {
		if measure == nil {
			return "-"
		}
		return measure.String()
	}
	eachAllowance(size, func(component, resource string, allowance *model.Allowance) {
		table.add(component, resource, text(allowance.Minimum), text(allowance.Floor), allowance.Recommended.String(), text(allowance.Actual))
	})
	return table
}

func formulaTable(size *model.Size) grid {
	table := grid{columns: []gridColumn{{title: "minimum of", whole: true}, {title: "formula", whole: true}}}
	eachAllowance(size, func(component, resource string, allowance *model.Allowance) {
		if allowance.Formula != "" {
			table.add(component+" "+resource, allowance.Formula)
		}
	})
	return table
}

func sizeInputTable(size *model.Size) grid {
	table := grid{columns: []gridColumn{{title: "input"}, {title: "peak", figure: true}, {title: "source"}}}
	for _, figure := range size.Inputs {
		if figure.Source != model.FromNowhere {
			table.add(sizeFlagName(figure.Input), figure.Amount.String(), string(figure.Source))
		}
	}
	return table
}

func teamSizeTable(size *model.Size) grid {
	table := grid{columns: []gridColumn{{title: "team's part"}, {title: "cpu", figure: true}, {title: "memory", figure: true}, {title: "iops", figure: true}}}
	teams := slices.Clone(size.Teams)
	if len(teams) > teamsShown+1 {
		rest := &teams[teamsShown]
		rest.Team = fmt.Sprintf("… %d more", len(teams)-teamsShown)
		for _, team := range teams[teamsShown+1:] {
			rest.CPU.Value += team.CPU.Value
			rest.Memory.Value += team.Memory.Value
			rest.IOPS.Value += team.IOPS.Value
		}
		teams = teams[:teamsShown+1]
	}
	for _, team := range teams {
		table.add(team.Team, fmt.Sprintf("%.2f", team.CPU.Value), team.Memory.String(), fmt.Sprintf("%.0f", team.IOPS.Value))
	}
	return table
}

func helmValues(size *model.Size) string {
	keys := map[model.Component]string{
		model.APIServer: "apiServer", model.Scheduler: "scheduler", model.ControllerManager: "controllerManager", model.Etcd: "etcd",
	}
	var out strings.Builder
	out.WriteString("controlPlane:\n")
	for _, component := range size.Components {
		fmt.Fprintf(&out, "  %s:\n", keys[component.Component])
		if component.IOPS != nil {
			fmt.Fprintf(&out, "    # The disk needs %s IOPS.\n", component.IOPS.Recommended)
		}
		out.WriteString("    resources:\n")
		for i, kind := range []string{"requests", "limits"} {
			times, memory := float64(i+1), component.Memory.Recommended
			// Recommendations are multiples of 256Mi, which two decimals of a Gi hold exactly.
			memory.Value *= times
			fmt.Fprintf(&out, "      %s:\n        cpu: \"%s\"\n        memory: %s\n", kind, humanize.FtoaWithDigits(times*component.CPU.Recommended.Value, 1), memory)
		}
	}
	return out.String()
}
