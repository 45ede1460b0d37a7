package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/ground/engine"
	"github.com/kubetoll/kubetoll/internal/model"
)

func newEngineCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "engine",
		GroupID: operateGroup,
		Short:   "Fetch or install the embedded ClickHouse engine",
		Long: `Without --clickhouse, kubetoll runs ClickHouse from a library (chDB ` + engine.Version + `).
The first command that needs it fetches it through npm into your cache folder.
These commands do that ahead of time, or on a machine with no network.`,
		Example: `  kubetoll engine fetch
  kubetoll engine install chdb-lib-linux-x64-gnu-` + engine.Version + `.tgz`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return model.Mistakef("say fetch or install") },
	}
	printPath := func(path string, err error) error {
		if err == nil {
			_, err = fmt.Fprintln(a.stdout, path)
		}
		return err
	}

	var force bool
	fetch := &cobra.Command{
		Use:   "fetch",
		Short: "Fetch the engine if it is missing, and print its path",
		Example: `  kubetoll engine fetch
  cp "$(kubetoll engine fetch)" /usr/local/lib/kubetoll/`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if force {
				return printPath(engine.Source{Progress: a.stderr}.Install(command.Context()))
			}
			return printPath(engine.Source{Library: a.libchdb, Progress: a.stderr}.Ensure(command.Context()))
		},
	}
	fetch.Flags().BoolVar(&force, "force", false, "fetch it again, to replace a damaged copy")

	command.AddCommand(fetch, &cobra.Command{
		Use:   "install ARCHIVE",
		Short: "Install the engine from the archive that `npm pack` made elsewhere, and print its path",
		Example: `  npm pack @chdb/lib-linux-x64-gnu@` + engine.Version + `    # on a machine with a network
  kubetoll engine install chdb-lib-linux-x64-gnu-` + engine.Version + `.tgz`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return printPath(engine.Source{Library: args[0], Progress: a.stderr}.Install(command.Context()))
		},
	})
	return command
}
