package main

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
	"github.com/kubetoll/kubetoll/internal/services/intake"
)

// observedFlags choose the cluster and the time that health and size look at.
type observedFlags struct {
	cluster string
	period  periodFlags
}

func (f *observedFlags) register(command *cobra.Command, usual string) {
	flags := command.Flags()
	flags.StringVar(&f.cluster, "cluster", "", "`name` of the cluster (default: the only one)")
	flags.StringVar(&f.period.month, "month", "", "the `month`, as YYYY-MM (default: "+usual+")")
	flags.StringVar(&f.period.from, "from", "", "the first `time` included, such as 2026-11-01 or 2026-11-01T14:00")
	flags.StringVar(&f.period.to, "to", "", "the first `time` left out")
	command.MarkFlagsMutuallyExclusive("month", "from")
	command.MarkFlagsMutuallyExclusive("month", "to")
}

// observed is what observedFlags chose.
type observed struct {
	cluster string
	period  model.Interval
	zone    *time.Location
}

func (f *observedFlags) resolve(ctx context.Context, svc *services.Set) (chosen observed, err error) {
	query, err := f.period.query(svc.Config.Get())
	if err != nil {
		return chosen, err
	}
	if chosen.zone, err = svc.Config.Get().Location(); err != nil {
		return chosen, err
	}
	if chosen.period = query.Period; query.Month != "" {
		chosen.period = query.Month.Interval(chosen.zone)
	}
	chosen.cluster, err = knownCluster(ctx, svc, f.cluster)
	return chosen, err
}

// knownCluster checks a cluster's name against those that have data or are configured, or picks the only one.
func knownCluster(ctx context.Context, svc *services.Set, name string) (string, error) {
	withData, err := svc.Diagnose.ObservedClusters(ctx)
	if err != nil {
		return "", err
	}
	_, configured := svc.Config.Get().Clusters[name]
	switch {
	case name != "" && (configured || len(withData) == 0 || slices.Contains(withData, name)):
		return name, nil
	case name != "":
		return "", usageErrorf("--cluster %.140q: there is data only for %s", name, strings.Join(withData, ", "))
	case len(withData) == 1:
		return withData[0], nil
	case len(withData) > 1:
		return "", usageErrorf("there are several clusters (%s): name one with --cluster", strings.Join(withData, ", "))
	}
	if name, err = intake.DefaultCluster(svc.Config.Get()); err != nil {
		return "", usageErrorf("%v: name one with --cluster", err)
	}
	return name, nil
}
