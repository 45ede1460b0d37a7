package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// The headings under which help lists the commands.
const (
	collectGroup = "collect"
	inspectGroup = "inspect"
	financeGroup = "finance"
	operateGroup = "operate"
)

func newRootCommand(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "kubetoll",
		Short: "Bill a Kubernetes control plane to those who load it",
		Long: `kubetoll reads the apiserver's audit stream, charges each request to its caller,
and splits the control plane's bill to the cent.

A flag can also be set in the environment: --data is KUBETOLL_DATA.`,
		Example: `  kubetoll demo
  kubetoll import /var/log/kubernetes/audit/
  kubetoll report --by namespace,component --bill 1873.20`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			err := errors.Join(flagsFromEnvironment(command.Flags(), a.getenv),
				command.ValidateRequiredFlags(), command.ValidateFlagGroups())
			if err == nil {
				err = a.startLog()
			}
			a.started = err == nil
			return err
		},
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	a.addFlags(root.PersistentFlags())
	root.AddGroup(
		&cobra.Group{ID: collectGroup, Title: "Collect requests:"},
		&cobra.Group{ID: inspectGroup, Title: "See who pays, and why:"},
		&cobra.Group{ID: financeGroup, Title: "Finance:"},
		&cobra.Group{ID: operateGroup, Title: "Operate:"},
	)
	root.AddCommand(
		newWebhookConfigCommand(a), newServeCommand(a), newReceiveCommand(a), newWorkCommand(a), newImportCommand(a), newPullCommand(a),
		newDemoCommand(a), newReportCommand(a), newExplainCommand(a), newSQLCommand(a),
		newTopCommand(a), newBudgetsCommand(a), newFindingsCommand(a), newHealthCommand(a), newSizeCommand(a), newConsoleCommand(a),
		newPolicyCommand(a), newBillsCommand(a), newCloseCommand(a), newStatementsCommand(a), newAdjustCommand(a), newExportCommand(a),
		newNotifyCommand(a), newDoctorCommand(a), newConfigCommand(a), newTokenCommand(a), newRejectsCommand(a), newRecomputeCommand(a), newGateCommand(a),
		newBackupCommand(a), newRestoreCommand(a), newEngineCommand(a), newProbeCommand(a), newVersionCommand(a),
	)
	return root
}

// flagsFromEnvironment gives each flag that the command line left out the value of its KUBETOLL_ variable.
func flagsFromEnvironment(flags *pflag.FlagSet, getenv func(string) string) error {
	var failures []error
	flags.VisitAll(func(flag *pflag.Flag) {
		// A variable meant for something else must not force a close or print the version.
		if flag.Changed || slices.Contains([]string{"force", "help", "version"}, flag.Name) {
			return
		}
		variable := "KUBETOLL_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := getenv(variable); value != "" {
			if err := flags.Set(flag.Name, value); err != nil {
				failures = append(failures, fmt.Errorf("%s: %w", variable, err))
			}
		}
	})
	return errors.Join(failures...)
}
