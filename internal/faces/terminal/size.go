package terminal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/faces/view"
	"github.com/kubetoll/kubetoll/internal/model"
)

const teamsShown = 20

// Size prints the recommended resources as tables, json or helm.
func (p Printer) Size(size model.Size, format string) error {
	defer p.Notes(sizeNotes(&size)...)
	switch format {
	case "json":
		return view.SizeJSON(p.Out, &size)
	case "helm":
		return view.SizeHelm(p.Out, &size)
	}
	heading := "A planned cluster"
	if size.Cluster != "" {
		heading = "Cluster " + size.Cluster + ", " + describePeriod(model.Interval{From: model.MicrosOf(size.From), To: model.MicrosOf(size.To)}, p.Zone)
	}
	fmt.Fprintf(p.Out, "%s: resources for each replica, with %g%% headroom\n", Printable(heading), size.HeadroomPercent)
	for _, table := range []grid{allowanceTable(&size), formulaTable(&size), sizeInputTable(&size), teamSizeTable(&size)} {
		if len(table.rows) == 0 {
			continue
		}
		fmt.Fprintln(p.Out)
		if err := table.write(p.Out); err != nil {
			return err
		}
	}
	if len(size.Teams) > 0 {
		fmt.Fprintln(p.Out, "Cores used are those of all apiservers and etcd together, on average.")
	}
	lead := "\n"
	for _, component := range size.Components {
		for _, sign := range component.Undersized {
			fmt.Fprintf(p.Out, "%sUndersized: %s: %s\n", lead, component.Component, Printable(sign))
			lead = ""
		}
	}
	return nil
}

func sizeNotes(size *model.Size) []string {
	var unknown []string
	for _, figure := range size.Inputs {
		if figure.Source == model.FromNowhere {
			unknown = append(unknown, "--"+SizeFlag(figure.Input))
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

// SizeFlag names the flag that plans an input.
func SizeFlag(input model.SizeInput) string { return strings.ReplaceAll(string(input), "_", "-") }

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
			table.add(SizeFlag(figure.Input), figure.Amount.String(), string(figure.Source))
		}
	}
	return table
}

func teamSizeTable(size *model.Size) grid {
	table := grid{columns: []gridColumn{
		{title: "team's part"}, {title: "cpu", figure: true}, {title: "memory", figure: true}, {title: "iops", figure: true},
		{title: "cores used", figure: true},
	}}
	teams := slices.Clone(size.Teams)
	if len(teams) > teamsShown+1 {
		rest := &teams[teamsShown]
		rest.Team = fmt.Sprintf("… %d more", len(teams)-teamsShown)
		for _, team := range teams[teamsShown+1:] {
			rest.CPU.Value += team.CPU.Value
			rest.Memory.Value += team.Memory.Value
			rest.UsedCPU.Value += team.UsedCPU.Value
			rest.IOPS.Value += team.IOPS.Value
		}
		teams = teams[:teamsShown+1]
	}
	for _, team := range teams {
		table.add(team.Team, fmt.Sprintf("%.2f", team.CPU.Value), team.Memory.String(), fmt.Sprintf("%.0f", team.IOPS.Value), team.UsedCPU.String())
	}
	return table
}
