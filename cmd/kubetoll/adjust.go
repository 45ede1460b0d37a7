package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/faces/query"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
)

func newAdjustCommand(a *app) *cobra.Command {
	var (
		adjustment     model.Adjustment
		amount, cancel string
		list, force    bool
	)
	command := &cobra.Command{
		Use:     "adjust --from TEAM --to TEAM --amount AMOUNT --reason TEXT",
		GroupID: financeGroup,
		Short:   "Move cost from one team to another in the next close",
		Long: `Record a transfer, which the cluster's next statement books as two lines that net to zero.
The --from team pays the amount less, and the --to team pays it more.
An unknown team, or an amount above the cluster's monthly bill, needs --force.
A transfer can be cancelled until it is booked. After that, record the opposite one.`,
		Example: `  kubetoll adjust --from checkout --to platform --amount 120.50 --reason "Load test run for platform"
  kubetoll adjust --list
  kubetoll adjust --cancel 5f1c0a9e3b7d2c48`,
		Args: cobra.NoArgs,
	}
	flags := command.Flags()
	flags.StringVar(&adjustment.From, "from", "", "`team` that is relieved of the cost")
	flags.StringVar(&adjustment.To, "to", "", "`team` that takes it on")
	flags.StringVar(&amount, "amount", "", "`amount` in the configured currency, such as 120.50")
	flags.StringVar(&adjustment.Reason, "reason", "", "`text` that both teams see on their lines")
	flags.StringVar(&adjustment.Cluster, "cluster", "", "`name` of the cluster whose statement books it, if there are several")
	flags.BoolVar(&list, "list", false, "list the transfers, and record none")
	flags.BoolVar(&force, "force", false, "record it even for an unknown team, or above the bill")
	flags.StringVar(&cancel, "cancel", "", "withdraw the waiting transfer of this `ID`")
	format := addChoice(command, "format", "how to print the list", "table", "json")
	command.MarkFlagsMutuallyExclusive("list", "amount", "cancel")

	command.RunE = func(command *cobra.Command, _ []string) error {
		if err := query.CheckAdjustment(&adjustment, amount); err != nil && !list && cancel == "" {
			return err
		}
		return a.withServices(command.Context(), openMode{}, func(svc *services.Set) error {
			if list {
				return a.listAdjustments(command.Context(), svc, adjustment.Cluster, format.value)
			} else if cancel != "" {
				return a.cancelAdjustment(command.Context(), svc, cancel)
			}
			return a.adjust(command.Context(), svc, adjustment, amount, force)
		})
	}
	return command
}

func (a *app) adjust(ctx context.Context, svc *services.Set, adjustment model.Adjustment, amount string, force bool) (err error) {
	config := svc.Config.Get()
	adjustment.Currency = config.Currency
	if adjustment.Amount, err = config.Currency.Parse(amount); err != nil {
		return model.Mistakef("--amount: %w", err)
	}
	waiting, err := svc.Finance.Adjust(ctx, &adjustment, force)
	if err != nil {
		return err
	}
	return a.out.Adjusted(&adjustment, waiting, config)
}

func (a *app) cancelAdjustment(ctx context.Context, svc *services.Set, id string) error {
	adjustment, err := svc.Finance.Cancel(ctx, id)
	if err != nil {
		return err
	}
	return a.out.Cancelled(&adjustment)
}

func (a *app) listAdjustments(ctx context.Context, svc *services.Set, cluster, format string) error {
	adjustments, err := svc.Finance.Adjustments(ctx, cluster)
	if err != nil {
		return err
	}
	return a.out.Adjustments(adjustments, format)
}
