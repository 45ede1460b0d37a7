package main

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
	"github.com/kubetoll/kubetoll/schema"
)

// maxQueryBytes is ClickHouse's own default limit.
const maxQueryBytes = 256 << 10

var (
	formatClause = regexp.MustCompile(`(?i)\sFORMAT\s+(TSV|TabSeparated|CSV|JSON|Pretty|Vertical|Parquet|Markdown|Values|Null|Native)\w*$`)
	pricedViews  = regexp.MustCompile(`\b(charges|team_usage_hourly)\b`)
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
	_ = command.RegisterFlagCompletionFunc("report", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		reports, _ := schema.Reports()
		return reportNames(reports), cobra.ShellCompDirectiveNoFileComp
	})

	command.RunE = func(command *cobra.Command, args []string) error {
		if (len(args) == 1) == (list || name != "") || show && name == "" {
			return model.Mistakef("give one of a query, --list and --report NAME")
		}
		if list {
			return a.out.NamedReports()
		}
		query, err := a.chooseQuery(args, name)
		if err != nil {
			return err
		}
		if show {
			_, err := io.WriteString(a.stdout, query)
			return err
		}
		query = strings.TrimRight(strings.TrimPrefix(query, "\ufeff"), "; \t\r\n")
		switch {
		case query == "":
			return model.Mistakef("the query is empty")
		case formatClause.MatchString(query):
			return model.Mistakef("leave out the FORMAT clause, and use --format")
		case !command.Flags().Changed("format") && a.out.Interactive():
			format.value = "table"
		}
		return a.withServices(command.Context(), openMode{}, func(svc *services.Set) error {
			return a.runQuery(command.Context(), svc, query, format.value)
		})
	}
	return command
}

func reportNames(reports []schema.Report) (names []string) {
	for _, report := range reports {
		names = append(names, report.Name)
	}
	return names
}

func (a *app) chooseQuery(args []string, name string) (string, error) {
	switch {
	case name == "" && args[0] != "-":
		return args[0], nil
	case name == "":
		text, err := io.ReadAll(io.LimitReader(a.stdin, maxQueryBytes+1))
		if len(text) > maxQueryBytes {
			return "", fmt.Errorf("a query may be at most %d KiB long", maxQueryBytes>>10)
		}
		return string(text), err
	}
	reports, err := schema.Reports()
	if err != nil {
		return "", err
	}
	names := reportNames(reports)
	at := slices.Index(names, name)
	if at < 0 {
		return "", model.Mistakef("there is no report %.70q: use %s", name, strings.Join(names, ", "))
	}
	return reports[at].SQL, nil
}

func (a *app) runQuery(ctx context.Context, svc *services.Set, query, format string) error {
	if pricedViews.MatchString(query) {
		// An account that may only read still gets the lines as they were last priced.
		if err := svc.Reports.RefreshCharges(ctx); err != nil {
			a.out.Warnf("charges may be out of date: %v", err)
		}
		if same, err := svc.Config.IsStored(ctx); err == nil && !same {
			a.out.Warnf("the views follow the stored configuration, which differs from %s: `kubetoll recompute --config` stores it", a.configFile)
		}
	}
	return a.out.Result(format, func(result model.ResultWriter) error { return svc.Store.Select(ctx, query, result) })
}
