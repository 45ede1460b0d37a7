package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/faces/query"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
	"github.com/kubetoll/kubetoll/internal/services/finance"
	"github.com/kubetoll/kubetoll/internal/services/intake"
)

func newCloseCommand(a *app) *cobra.Command {
	var (
		request finance.CloseRequest
		amend   []string
		spool   spoolFlag
	)
	command := &cobra.Command{
		Use:     "close YYYY-MM",
		GroupID: financeGroup,
		Short:   "Freeze a month's statement, so that finance can post it",
		Long: `Freeze a statement for each cluster: its lines, its bill and the configuration used.
Nothing alters it afterwards. Late data and corrected invoices become correction lines
in the next close, and closing a month again only shows its statement.

A month is refused if it has not ended or has no bill. It is also refused if hours have
no data or a queue is not drained, unless you force it, which the statement records.

Closing also seals the months that were closed over finance.seal_after_days ago.`,
		Example: `  kubetoll close 2026-11 --dry-run
  kubetoll close 2026-11 --config kubetoll.yaml
  kubetoll close 2026-11 --cluster staging --force
  kubetoll close 2026-12 --amend 2026-11    # rebill November under today's configuration`,
		Args: cobra.MaximumNArgs(1),
	}
	flags := command.Flags()
	flags.StringVar(&request.Cluster, "cluster", "", "close only the cluster of this `name`")
	flags.BoolVar(&request.Force, "force", false, "close despite hours without data or an undrained queue")
	flags.BoolVar(&request.DryRun, "dry-run", false, "show the statement, and record nothing")
	flags.StringSliceVar(&amend, "amend", nil, "closed `months` to rebill under today's configuration; alone, it leaves the booking to the next close")
	spool.register(flags)
	format := addChoice(command, "format", "how to print", "table", "json")

	command.RunE = func(command *cobra.Command, args []string) (err error) {
		if request.Month, request.Amend, err = query.Closing(args, amend); err != nil {
			return err
		}
		return a.withServices(command.Context(), openMode{saveConfig: !request.DryRun}, func(svc *services.Set) error {
			if request.Month == "" {
				return a.amend(command.Context(), svc, request, format.value)
			}
			// Without a data folder there is no spool.
			if dir, err := spool.resolve(a); err == nil {
				if request.Backlog, err = intake.UndrainedSpool(command.Context(), dir); err != nil {
					return err
				}
			}
			return a.closeMonth(command.Context(), svc, request, format.value)
		})
	}
	return command
}

func (a *app) closeMonth(ctx context.Context, svc *services.Set, request finance.CloseRequest, format string) error {
	result, err := svc.Finance.Close(ctx, request)
	if refusal, ok := errors.AsType[*finance.Refusal](err); ok && refusal.Forcible {
		return fmt.Errorf("%w\nImport what is missing or let the queues drain, or else add --force: hours without data then go to %s", err, model.Unmetered)
	}
	// Some clusters may have closed before another failed.
	if err == nil || len(result.Statements) > 0 {
		err = errors.Join(a.out.Closed(&result, request, format), err)
	}
	if err == nil && !request.DryRun {
		a.out.Sealed(svc.Finance.SealDue(ctx))
	}
	return err
}

func (a *app) amend(ctx context.Context, svc *services.Set, request finance.CloseRequest, format string) error {
	result, err := svc.Finance.Amend(ctx, request.Amend, request.Cluster, request.DryRun)
	if err != nil {
		return err
	}
	return a.out.Amended(&result, request.DryRun, format)
}
