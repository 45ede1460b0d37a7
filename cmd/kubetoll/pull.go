package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/daemon"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
	"github.com/kubetoll/kubetoll/internal/services/intake"
)

func newPullCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "pull --once",
		GroupID: collectGroup,
		Short:   "Read audit logs from CloudWatch, buckets, Pub/Sub and Kafka, up to now",
		Long: `Read each of the configuration's sources from where it was left, and look again for latecomers.
Credentials come from each cloud's default chain. A request is charged once, however often
it is read. When the command returns, reports include the data.

serve and work keep reading the same sources.`,
		Example: `  echo 'sources: [{cloudwatch: {log_groups: "/aws/eks/*/cluster"}}]' > kubetoll.yaml
  kubetoll pull --once --config kubetoll.yaml`,
		Args: cobra.NoArgs,
	}
	once := command.Flags().Bool("once", false, "catch up and exit")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if !*once {
			return model.Mistakef("give --once, or run serve or work, which keep reading the sources")
		}
		ctx := command.Context()
		return a.withServices(ctx, openMode{saveConfig: true}, func(svc *services.Set) error {
			if len(svc.Config.Get().Sources) == 0 {
				return model.Mistakef("the configuration has no sources: give --config with some")
			}
			add, finish := a.out.Progress("Pulling", -1, true)
			outcomes, failure := daemon.NewPuller(svc, a.getenv, a.log).Once(ctx, add)
			if finish(); ctx.Err() != nil {
				return ctx.Err()
			}
			// What was read counts even if something else failed, in this run or in one that was killed.
			if err := svc.Usage.Settle(ctx); err != nil {
				return errors.Join(failure, err)
			}
			for _, outcome := range outcomes {
				failure = errors.Join(failure, a.out.Pulled(outcome.SourceStatus, outcome.Clusters))
				a.warnOfUnconfigured(svc, intake.ClustersOf(outcome.Clusters)...)
			}
			return errors.Join(failure, svc.Usage.RollUp(ctx))
		})
	}
	return command
}

// givesSources reports whether --config has sources. A file that cannot be read may have, and is refused later.
func (a *app) givesSources() bool {
	config, err := a.givenConfig()
	return err != nil || config != nil && len(config.Sources) > 0
}
