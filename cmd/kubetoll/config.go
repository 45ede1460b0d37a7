package main

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/faces/ask"
	"github.com/kubetoll/kubetoll/internal/ground/config"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
	"github.com/kubetoll/kubetoll/internal/services/doctor"
)

func newConfigCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "config",
		GroupID: operateGroup,
		Short:   "Check a configuration, or show the stored ones",
		Example: "  kubetoll config check kubetoll.yaml\n  kubetoll config history",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(newConfigCheckCommand(a), newConfigShowCommand(a), newConfigHistoryCommand(a), &cobra.Command{
		Use:     "schema",
		Short:   "Print the file's JSON Schema, for editors",
		Example: "  kubetoll config schema > kubetoll.schema.json",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return config.WriteSchema(a.stdout) },
	})
	return command
}

func newConfigCheckCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "check [FILE]",
		Short: "Find errors, and settings that do not do what they say",
		Long: `Check FILE or --config, or else the stored configuration. It stores nothing, and exits 1 on an error.

A file is checked without opening the store. With --against-data, and for the stored configuration,
it also finds the rules that have matched nothing, and what storing the file would drop.`,
		Example: "  kubetoll config check kubetoll.yaml --strict\n  kubetoll config check kubetoll.yaml --against-data",
		Args:    cobra.MaximumNArgs(1),
	}
	strict := command.Flags().Bool("strict", false, "exit 1 on a warning too")
	againstData := command.Flags().Bool("against-data", false, "also compare the file with the store")
	format := addChoice(command, "format", "how to print", "table", "json")
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) > 0 {
			a.configFile = args[0]
		}
		var warnings model.ConfigWarnings
		file, err := a.givenFile()
		if err == nil && file != nil && !*againstData {
			warnings = model.ConfigWarnings{Origin: file.Origin, Problems: slices.Concat(config.IfEmpty(&file.Config), config.Warnings(&file.Config))}
		} else if err == nil {
			err = a.withServices(command.Context(), openMode{}, func(svc *services.Set) (err error) {
				if stored, err := svc.Config.Version(command.Context(), 0); err == nil && file == nil && stored.Number == 0 {
					return model.Mistakef("no configuration has been stored: name the file to check")
				}
				warnings, err = doctor.Store{Config: svc.Config, Diagnose: svc.Diagnose}.Warnings(command.Context(), file)
				return err
			})
		}
		if err == nil {
			err = a.out.ConfigWarnings(warnings, format.value)
		}
		if err == nil && *strict && len(warnings.Problems) > 0 {
			return errors.New("--strict allows no warnings")
		}
		return err
	}
	return command
}

func newConfigShowCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "show",
		Short:   "Print the stored configuration, or how --config is read",
		Long:    "Print the settings as a file that can be stored again. Presets are written out, and comments are not kept.",
		Example: "  kubetoll config show\n  kubetoll config show --version 3 > kubetoll.yaml",
		Args:    cobra.NoArgs,
	}
	question := &ask.Config{}
	addQuestion(command, question)
	format := addChoice(command, "format", "how to print", ask.FormatNames(question)...)
	command.RunE = func(command *cobra.Command, _ []string) error {
		if question.Version != 0 {
			// The file may be the very one that the output is to replace.
			a.configFile = ""
		}
		if file, err := a.givenFile(); err != nil {
			return err
		} else if file != nil {
			return config.Write(a.stdout, &file.Config, format.value)
		}
		return answer(command.Context(), a, question, func(stored *model.Config) error { return config.Write(a.stdout, stored, format.value) })
	}
	return command
}

func newConfigHistoryCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "history",
		Short:   "List the stored configurations, and the keys that each changed",
		Example: "  kubetoll config history",
		PreRun:  func(*cobra.Command, []string) { a.configFile = "" },
	}
	return withQuestion(a, command, &ask.ConfigHistory{}, func(versions *[]model.ConfigVersion, format string) error {
		return a.out.ConfigHistory(*versions, format)
	})
}

// storeConfig stores a file, and warns of its settings. New ones are also compared with the data: after use, which may bring
// it, or beside a daemon.
func (a *app) storeConfig(ctx context.Context, svc *services.Set, file *model.ConfigFile, daemon bool, use func() error) error {
	warn := func(problems []model.KeyError) {
		for _, line := range (model.ConfigWarnings{Origin: file.Origin, Problems: problems}).Lines() {
			if daemon {
				a.log.Warn(line)
			} else {
				a.out.Warnf("%s", line)
			}
		}
	}
	changed, lost, err := svc.Config.Store(ctx, file)
	if err != nil {
		return err
	}
	warn(slices.Concat(lost, config.Warnings(&file.Config)))
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	compare := func() {
		unmatched, err := svc.Diagnose.Unmatched(ctx)
		if warn(unmatched); err != nil && ctx.Err() == nil {
			a.log.Warn("could not compare the configuration with the data", "error", err)
		}
	}
	if changed && daemon {
		go compare()
	}
	if err = use(); err == nil && changed && !daemon {
		compare()
	}
	return err
}
