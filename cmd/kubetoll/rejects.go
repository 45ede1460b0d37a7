package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/ingest/kafka"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
	"github.com/kubetoll/kubetoll/internal/services/intake"
)

// rejectsCommands share the flags of `rejects`' subcommands.
type rejectsCommands struct {
	app     *app
	cluster string
}

func newRejectsCommand(a *app) *cobra.Command {
	r := &rejectsCommands{app: a}
	command := &cobra.Command{
		Use:     "rejects",
		GroupID: operateGroup,
		Short:   "List, replay or dismiss input that could not be read",
		Long: `A reject is an event or a Kafka record that could not be read, or a run of records that
expired unread. It is kept with its reason and without bodies.`,
		Example: `  kubetoll rejects list
  kubetoll rejects replay --kafka kafka:9092`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.PersistentFlags().StringVar(&r.cluster, "cluster", "", "only the rejects of the cluster of this `name`, and those of none")
	command.AddCommand(r.list(), r.replay(), r.dismiss())
	return command
}

// withRejects makes command call use with the newest rejects.
func (r *rejectsCommands) withRejects(command *cobra.Command, defaultLimit int,
	use func(context.Context, *services.Set, []model.StoredReject) error,
) *cobra.Command {
	limit := command.Flags().Int("limit", defaultLimit, "the most rejects to take, newest first")
	command.Args = cobra.NoArgs
	command.RunE = func(command *cobra.Command, _ []string) error {
		if err := model.CheckClusterName(r.cluster); r.cluster != "" && err != nil {
			return model.Mistakef("%w", err)
		} else if *limit < 1 {
			return model.Mistakef("--limit must be at least 1")
		}
		return r.app.withServices(command.Context(), openMode{}, func(svc *services.Set) error {
			rejects, err := svc.Store.Rejects(command.Context(), r.cluster, *limit+1)
			if err != nil {
				return err
			}
			if len(rejects) > *limit {
				defer r.app.out.Warnf("there are more than these %d: raise --limit", *limit)
			}
			return use(command.Context(), svc, rejects[:min(len(rejects), *limit)])
		})
	}
	return command
}

func (r *rejectsCommands) list() *cobra.Command {
	command := &cobra.Command{
		Use: "list", Short: "Show the rejects",
		Example: "  kubetoll rejects list --format json | jq -c '.rows[].event // empty' > to-repair.log",
	}
	format := addChoice(command, "format", "output format", "table", "json")
	return r.withRejects(command, 100, func(_ context.Context, _ *services.Set, rejects []model.StoredReject) error {
		return r.app.out.Rejects(rejects, format.value)
	})
}

func (r *rejectsCommands) replay() *cobra.Command {
	command := &cobra.Command{
		Use: "replay", Short: "Read the rejects again, as after an upgrade",
		Long: `Read each reject again, from Kafka if it came from there, else from the fields that were kept.
What can now be read is stored and leaves the list. --cluster also says whose events
another program's records hold. The exit status is 1 if any reject remains.`,
		Example: "  kubetoll rejects replay --kafka kafka:9092 --topic kube-audit --cluster prod",
	}
	var flags kafkaFlags
	flags.register(command.Flags())
	var topic *kafka.Topic
	command.PreRunE = func(*cobra.Command, []string) (err error) {
		topic, err = flags.open(0)
		return err
	}
	return r.withRejects(command, 100_000, func(ctx context.Context, svc *services.Set, rejects []model.StoredReject) error {
		if topic != nil {
			defer topic.Close()
		}
		replayed, err := intake.Destination{Writer: svc.Writer, Queues: svc.Queues}.Replay(ctx, rejects, r.cluster, topic, flags.topic, r.app.out)
		if err == nil {
			err = svc.Usage.Settle(ctx)
		}
		if err != nil {
			return err
		}
		fmt.Fprintf(r.app.stdout, "Replayed %d of %d.\n", replayed, len(rejects))
		if left := len(rejects) - replayed; left > 0 {
			return fmt.Errorf("rejects that are still unreadable: %d", left)
		}
		return nil
	})
}

func (r *rejectsCommands) dismiss() *cobra.Command {
	command := &cobra.Command{
		Use: "dismiss", Short: "Take the rejects off the list, once you have dealt with them",
		Example: "  kubetoll rejects dismiss --cluster prod",
	}
	return r.withRejects(command, 100_000, func(ctx context.Context, svc *services.Set, rejects []model.StoredReject) error {
		err := svc.Store.ClearRejects(ctx, rejects)
		if err == nil {
			fmt.Fprintf(r.app.stdout, "Dismissed %d.\n", len(rejects))
		}
		return err
	})
}
