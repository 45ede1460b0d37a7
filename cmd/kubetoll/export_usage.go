package main

import (
	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/faces/ask"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
	"github.com/kubetoll/kubetoll/internal/services/warehouse"
)

func newExportUsageCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "usage --out FOLDER",
		Short: "Keep a folder of Parquet files with hourly usage, for a warehouse",
		Long: `Write usage by hour, team, namespace and caller to FOLDER/date=YYYY-MM-DD/CLUSTER.parquet, by UTC day.
Run it as often as you like: a file is replaced whole, and only if its usage or owners may have changed.`,
		Example: "  kubetoll export usage --out /mnt/lake/kubetoll\n  kubetoll export usage --out usage --month 2026-11 --cluster prod",
	}
	question := &ask.UsageDays{}
	check := addQuestion(command, question)
	out := command.Flags().String("out", "", "`folder` to write into")
	command.RunE = func(command *cobra.Command, args []string) error {
		if *out == "" || *out == "-" {
			return model.Mistakef("name a folder with --out")
		} else if err := check(args); err != nil {
			return err
		}
		ctx := command.Context()
		return a.withServices(ctx, openMode{}, func(svc *services.Set) error {
			days, err := question.Answer(ctx, access.Everything(svc), svc.Config.Get())
			if err != nil {
				return err
			}
			written, err := warehouse.Export(ctx, svc.Reports, *out, days, a.out.CountProgress("Writing days"))
			if err == nil {
				a.out.UsageExported(written, len(days))
			}
			return err
		})
	}
	return command
}
