package main

import (
	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/faces/ask"
	"github.com/kubetoll/kubetoll/internal/model"
)

func newSizeCommand(a *app) *cobra.Command {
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
	}
	question := &ask.Size{}
	return withQuestion(a, command, question, func(size *model.Size, format string) error {
		return a.out.Size(*size, format)
	})
}
