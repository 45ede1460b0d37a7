package main

import (
	"context"
	"errors"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubetoll/kubetoll/internal/pipeline"
)

func newRecomputeCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "recompute",
		GroupID: operateGroup,
		Short:   "Store a configuration and bring usage up to date with it",
		Long: `Store the configuration, where workers and SQL views find it, and recompute all usage
that is stale. Run it after changing the configuration, unless you restart serve.`,
		Example: "  kubetoll recompute --config kubetoll.yaml",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return a.withPipeline(command.Context(), openMode{saveConfig: true}, func(p *pipeline.Pipeline) error {
				if err := p.Settle(command.Context()); err != nil {
					return err
				}
				return p.RollUp(command.Context())
			})
		},
	}
}

func recomputeRole(flags *pflag.FlagSet) role {
	enabled := flags.Bool("recompute", true, "keep usage up to date; with many workers, one or two need to")
	return func(ctx context.Context, s *services) error {
		err := s.metrics.Register(prometheus.NewCounterFunc(prometheus.CounterOpts{
			Name: "kubetoll_sealed_requests_total", Help: "Requests discarded because their month is sealed.",
		}, func() float64 { return float64(s.pipeline.Discarded()) }))
		if !*enabled {
			if err == nil {
				s.pipeline.FollowConfig(ctx)
			}
			return err
		}
		err = errors.Join(err, s.metrics.Register(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "kubetoll_usage_fresh_timestamp_seconds", Help: "When the last recomputation that succeeded began.",
		}, func() float64 { return float64(s.pipeline.FreshAt().Unix()) })))
		if err == nil {
			s.pipeline.KeepFresh(ctx)
		}
		return err
	}
}
