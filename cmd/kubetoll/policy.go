package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/faces/ask"
	"github.com/kubetoll/kubetoll/internal/faces/query"
	"github.com/kubetoll/kubetoll/internal/ground/auditsetup"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
)

func newPolicyCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "policy",
		GroupID: inspectGroup,
		Short:   "Try an audit policy on the stored requests",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(newPolicyTryCommand(a))
	return command
}

func newPolicyTryCommand(a *app) *cobra.Command {
	var (
		asked  model.PolicyQuery
		period query.Period
		top    int
	)
	command := &cobra.Command{
		Use:   "try FILE",
		Short: "Show what an audit policy would save in logs, and whose load it would hide",
		Long: `Run stored requests through an audit policy, with the apiserver's own loader and evaluator.
Monthly figures are for a month that goes on like the period. Nothing is changed.`,
		Example: `  kubetoll policy try audit-policy.yaml
  kubetoll policy try audit-policy.yaml --cluster prod --from -168h`,
		Args: cobra.ExactArgs(1),
	}
	flags := ask.NewFlags(command.Flags())
	flags.StringVar(&asked.Cluster, "cluster", "", "`name` of the cluster (default: the only one)")
	flags.Period(&period, "the newest day")
	flags.IntVar(&top, "top", 20, "the most callers to list, or 0 for all")
	format := addChoice(command, "format", "how to print", "table", "json")
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := cmp.Or(period.Check(), ask.CheckTop(top, " of callers")); err != nil {
			return err
		}
		policy, err := auditsetup.ReadAuditPolicy(args[0])
		if err != nil {
			return err
		}
		a.out.WarnOfIgnoredKeys(args[0], policy)
		asked.Logging, asked.Progress = policy.Logging, a.out.CountProgress("Trying hours")
		return a.withServices(command.Context(), openMode{}, func(svc *services.Set) error {
			if asked.Period, err = period.Interval(svc.Config.Get()); err != nil {
				return err
			}
			trial, err := svc.Diagnose.TryPolicy(command.Context(), asked)
			if err != nil {
				return err
			}
			return a.out.PolicyTrial(&trial, format.value, top)
		})
	}
	return command
}
