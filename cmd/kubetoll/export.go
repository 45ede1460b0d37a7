package main

import (
	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/faces/ask"
	"github.com/kubetoll/kubetoll/internal/faces/query"
	"github.com/kubetoll/kubetoll/internal/model"
)

func newExportCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "export PERIOD",
		GroupID: financeGroup,
		Short:   "Write a month, quarter or year as a file for finance",
		Long: `Write a period's statements, rolled up across clusters, in one of these formats:

  csv       the lines
  journal   balanced debits and credits, by account and cost centre
  xlsx      a workbook: summary and chart, lines, corrections, method
  focus     FOCUS 1.4, with its split-allocation columns
  parquet   the FOCUS columns, typed

A month that is not closed is marked provisional. A quarter or a year holds only closed statements.`,
		Example: `  kubetoll export 2026-11 --format journal --out november.csv
  kubetoll export 2026-Q4 --out quarter.xlsx
  kubetoll export 2026-11 --team checkout --out checkout.xlsx`,
	}
	command.AddCommand(newExportUsageCommand(a))
	question := &ask.Export{}
	check := addQuestion(command, question)
	out := command.Flags().String("out", "-", "`file` to write, or - for standard output")
	chosen := addChoice(command, "format", "what to write; if left out, the ending of --out decides", ask.FormatNames(question)...)
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := check(args); err != nil {
			return err
		}
		format := model.ExportFormat(chosen.value)
		if !command.Flags().Changed("format") {
			format = query.FormatOfFile(*out)
		}
		if *out == "" || *out == "-" && (format == model.XLSX || format == model.Parquet) && a.out.Interactive() {
			return model.Mistakef("give the %s file a name with --out", format)
		} else if err := checkOut(*out); err != nil {
			return err
		}
		return answer(command.Context(), a, question, func(c *model.Chargeback) error { return a.out.Export(c, format, *out) })
	}
	return command
}
