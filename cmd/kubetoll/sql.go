package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/faces/query"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
)

func newSQLCommand(a *app) *cobra.Command {
	var (
		list, show bool
		name       string
	)
	command := &cobra.Command{
		Use:     "sql [QUERY | -]",
		GroupID: inspectGroup,
		Short:   "Run a read-only SQL query, or a named report",
		Long: `Run a read-only ClickHouse query. With -, the query is read from standard input. The views are:

  requests            what was observed, one row for each request
  usage_hourly        usage by hour, with its payer, cause and bytes
  team_usage_hourly   the same with team and cost_center
  charges             priced lines, as report shows them
  statements          the lines of closed months

The result is a table on a terminal, and otherwise tsv, which has no header.`,
		Example: `  kubetoll sql "SELECT user, count() FROM requests GROUP BY user ORDER BY 2 DESC LIMIT 10"
  kubetoll sql "DESCRIBE charges"
  kubetoll sql --list
  kubetoll sql --report by-team --format csv`,
		Args: cobra.MaximumNArgs(1),
	}
	command.Flags().BoolVar(&list, "list", false, "list the named reports")
	command.Flags().StringVar(&name, "report", "", "run the report of this `name`")
	command.Flags().BoolVar(&show, "show", false, "print the report's SQL in place of running it")
	command.MarkFlagsMutuallyExclusive("list", "report")
	format := addChoice(command, "format", "how to print", "tsv", "csv", "json", "table")
	// This fails only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc("report", cobra.FixedCompletions(query.ReportNames(), cobra.ShellCompDirectiveNoFileComp))

	command.RunE = func(command *cobra.Command, args []string) error {
		if (len(args) == 1) == (list || name != "") || show && name == "" {
			return model.Mistakef("give one of a query, --list and --report NAME")
		}
		if list {
			return a.out.NamedReports()
		}
		source := io.Reader(strings.NewReader(strings.Join(args, "")))
		if name != "" {
			text, err := query.NamedReport(name)
			if err != nil || show {
				fmt.Fprint(a.stdout, text)
				return err
			}
			source = strings.NewReader(text)
		} else if args[0] == "-" {
			source = a.stdin
		}
		sql, err := query.SQL(source)
		if err != nil {
			return err
		}
		if !command.Flags().Changed("format") && a.out.Interactive() {
			format.value = "table"
		}
		return a.withServices(command.Context(), openMode{}, func(svc *services.Set) error {
			return a.runQuery(command.Context(), svc, sql, format.value)
		})
	}
	return command
}

func (a *app) runQuery(ctx context.Context, svc *services.Set, sql, format string) error {
	if query.ReadsPrices(sql) {
		// An account that may only read still gets the lines as they were last priced.
		if err := svc.Reports.RefreshCharges(ctx); err != nil {
			a.out.Warnf("charges may be out of date: %v", err)
		}
		if same, err := svc.Config.IsStored(ctx); err == nil && !same {
			a.out.Warnf("the views follow the stored configuration, which differs from %s: `kubetoll recompute --config` stores it", a.configFile)
		}
	}
	return a.out.Result(format, func(result model.ResultWriter) error { return svc.Store.Select(ctx, sql, result) })
}
