package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/faces/query"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
)

func newExportCommand(a *app) *cobra.Command {
	var out, cluster, team string
	command := &cobra.Command{
		Use:     "export YYYY-MM",
		GroupID: financeGroup,
		Short:   "Write a month as a file for finance",
		Long: `Write a month's statements, rolled up across clusters, in one of these formats:

  csv       the lines
  journal   balanced debits and credits, by account and cost centre
  xlsx      a workbook: summary and chart, lines, corrections, method
  focus     FOCUS 1.4, with its split-allocation columns
  parquet   the FOCUS columns, typed

A month that is not closed is marked provisional.`,
		Example: `  kubetoll export 2026-11 --format journal --out november.csv
  kubetoll export 2026-11 --out november.xlsx
  kubetoll export 2026-11 --team checkout --out checkout.xlsx`,
		Args: cobra.ExactArgs(1),
	}
	command.Flags().StringVar(&out, "out", "-", "`file` to write, or - for standard output")
	command.Flags().StringVar(&cluster, "cluster", "", "only the cluster of this `name`")
	command.Flags().StringVar(&team, "team", "", "only the lines of the team of this `name`, without the whole bill")
	var names []string
	for _, format := range model.ExportFormats() {
		names = append(names, string(format))
	}
	chosen := addChoice(command, "format", "what to write; if left out, the ending of --out decides", names...)

	command.RunE = func(command *cobra.Command, args []string) error {
		month, err := query.Month(args[0])
		if err != nil {
			return err
		}
		format := model.ExportFormat(chosen.value)
		if !command.Flags().Changed("format") {
			format = query.FormatOfFile(out)
		}
		if out == "" || out == "-" && (format == model.XLSX || format == model.Parquet) && a.out.Interactive() {
			return model.Mistakef("give the %s file a name with --out", format)
		} else if err := checkOut(out); err != nil {
			return err
		}
		return a.withServices(command.Context(), openMode{}, func(svc *services.Set) error {
			viewer, _ := access.Admin().As(team) // An admin may see any team.
			chargeback, err := viewer.Narrow(access.Everything(svc)).Chargeback(command.Context(), month, cluster)
			if err == nil && team != "" && len(chargeback.Teams()) == 0 {
				err = fmt.Errorf("team %q has no lines in %s: `kubetoll statements %[2]s` lists those that do", team, month)
			}
			if err != nil {
				return err
			}
			return a.out.Export(&chargeback, format, out)
		})
	}
	return command
}
