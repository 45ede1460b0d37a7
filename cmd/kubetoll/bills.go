package main

import (
	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/faces/ask"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/invoice"
	"github.com/kubetoll/kubetoll/internal/services"
	"github.com/kubetoll/kubetoll/internal/services/bills"
)

func newBillsCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "bills",
		GroupID: financeGroup,
		Short:   "List each month's bill and where it came from, or import billing exports",
		Long: `List the bill of each cluster and month. A typed amount wins over an imported one, and that
over the configured rates.`,
		Example: `  kubetoll bills import cur/
  kubetoll bills --month 2026-Q4`,
	}
	command.AddCommand(newBillsImportCommand(a), newBillsForgetCommand(a))
	return withQuestion(a, command, &ask.Bills{}, func(listed *[]model.ListedBill, format string) error { return a.out.Bills(*listed, format) })
}

func newBillsImportCommand(a *app) *cobra.Command {
	var options bills.Options
	command := &cobra.Command{
		Use:   "import FILE...",
		Short: "Take the clusters' bills from AWS's, Google's or Azure's billing export, or from FOCUS",
		Long: `Read CSV, gzip, zip or Parquet files, or folders of them, and find each cluster's fee, tier,
extended support and audit logs. Give all files of a month together: an import replaces
the month's bill, and never adds to it. A damaged row is named, and no bill changes.`,
		Example: `  kubetoll bills import cur-00001.csv.gz cur-00002.csv.gz
  kubetoll bills import exports/ --dry-run`,
		Args: cobra.MinimumNArgs(1),
	}
	command.Flags().BoolVar(&options.DryRun, "dry-run", false, "show what would change, and store nothing")
	command.Flags().BoolVar(&options.Force, "force", false, "also replace bills whose export covers more of the month")
	format := addChoice(command, "format", "how to print", "table", "json")
	command.RunE = func(command *cobra.Command, paths []string) error {
		files, err := invoice.LocalFiles(paths)
		if err != nil {
			return err
		}
		return a.withServices(command.Context(), openMode{saveConfig: !options.DryRun}, func(svc *services.Set) error {
			var finish func()
			options.Progress, finish = a.out.Progress("Reading", invoice.TotalSize(files), true)
			result, err := svc.Bills.Import(command.Context(), files, options)
			if finish(); err != nil {
				return err
			}
			return a.out.ImportedBills(&result, format.value, options.DryRun)
		})
	}
	return command
}

func newBillsForgetCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "forget CLUSTER MONTH",
		Short:   "Take back a month's imported bill",
		Example: "  kubetoll bills forget prod 2026-11",
		Args:    cobra.ExactArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			month, err := model.ParseMonth(args[1])
			if err != nil {
				return model.Mistakef("%w", err)
			}
			key := model.ClusterMonth{Cluster: args[0], Month: month}
			return a.withServices(command.Context(), openMode{}, func(svc *services.Set) error {
				closed, err := svc.Bills.Forget(command.Context(), key)
				if err != nil {
					return err
				}
				return a.out.ForgotBill(key, closed)
			})
		},
	}
}
