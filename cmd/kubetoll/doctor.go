package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/ingest/metrics"
	"github.com/kubetoll/kubetoll/internal/ground/config"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/advise"
	"github.com/kubetoll/kubetoll/internal/services"
)

const (
	scrapeProbeTimeout = 20 * time.Second
	// Merges need room to rewrite a day's requests.
	lowDiskBytes = 2 << 30
)

func newDoctorCommand(a *app) *cobra.Command {
	var transport transportChecks
	command := &cobra.Command{
		Use:     "doctor",
		GroupID: operateGroup,
		Short:   "Check the installation and the data, and say what to do",
		Long: `Check the configuration, certificate, tokens, spool, Kafka and ClickHouse, and for each cluster
its metrics, lag, coverage, bill and owners, and the operators that belong under shared.

Give it the flags that serve, receive or work run with. It exits 1 if a check fails; warnings leave it 0.`,
		Example: `  kubetoll doctor --config kubetoll.yaml
  kubetoll doctor --kafka kafka-0:9092 --clickhouse clickhouse://clickhouse:9000/kubetoll --format json`,
		Args: cobra.NoArgs,
	}
	transport.register(command.Flags())
	format := addChoice(command, "format", "how to print", "table", "json")
	command.RunE = func(command *cobra.Command, _ []string) error {
		checks := a.runChecks(command.Context(), &transport)
		if err := command.Context().Err(); err != nil {
			return err
		}
		slices.SortStableFunc(checks, func(a, b model.Check) int { return cmp.Compare(a.Cluster, b.Cluster) })
		if err := a.out.Checks(checks, format.value); err != nil {
			return err
		}
		if failed := slices.DeleteFunc(checks, func(check model.Check) bool { return check.Level != model.CheckFail }); len(failed) > 0 {
			return fmt.Errorf("%s failed", english.Plural(len(failed), "check", ""))
		}
		return nil
	}
	return command
}

func passedCheck(name, detail string) model.Check {
	return model.Check{Name: name, Level: model.CheckOK, Detail: detail}
}

func warnedCheck(name, detail, advice string) model.Check {
	return model.Check{Name: name, Level: model.CheckWarn, Detail: detail, Advice: advice}
}

func failedCheck(name string, err error, advice string) model.Check {
	return model.Check{Name: name, Level: model.CheckFail, Detail: err.Error(), Advice: advice}
}

// runChecks goes on past a broken configuration or store, since the other answers may explain it.
func (a *app) runChecks(ctx context.Context, transport *transportChecks) (checks []model.Check) {
	opener := *a
	if a.configFile != "" {
		if _, err := config.Load(a.configFile); err != nil {
			checks, opener.configFile = append(checks, failedCheck("configuration", err, "Correct the file. The other checks use the stored configuration.")), ""
		}
	}
	opened := false
	err := opener.withServices(ctx, openMode{}, func(svc *services.Set) error {
		opened = true
		if len(checks) == 0 {
			checks = append(checks, a.checkConfig(ctx, svc))
		}
		checks = slices.Concat(checks, advise.ConfigChecks(svc.Config.Get()), []model.Check{checkStore(ctx, svc)}, transport.run(ctx, a, svc))
		clusters, err := svc.Diagnose.Checkup(ctx)
		checks = slices.Concat(checks, clusters, checkScraping(ctx, svc.Config.Get()))
		return err
	})
	if err != nil {
		advice := "Check that the --data folder is writable and has room. kubetoll engine --help tells how to install the engine without a network."
		if a.clickhouse != "" {
			advice = "Check that the server runs, and the address, port, password and TLS setting in --clickhouse."
		}
		checks = append(checks, failedCheck("clickhouse", err, advice))
	}
	if !opened {
		checks = append(checks, transport.run(ctx, a, nil)...)
	}
	return checks
}

func (a *app) checkConfig(ctx context.Context, svc *services.Set) model.Check {
	check := passedCheck("configuration", "no --config is given, so the stored one or the defaults apply")
	if a.configFile == "" {
		return check
	}
	stored, err := svc.Config.IsStored(ctx)
	switch {
	case err != nil:
		return failedCheck(check.Name, err, "Store it again with kubetoll recompute --config.")
	case stored:
		check.Detail = a.configFile + " is valid, and is the stored one"
	default:
		check.Level, check.Detail = model.CheckWarn, a.configFile+" is valid, but workers and SQL views follow the stored one, which differs"
		check.Advice = "Run kubetoll recompute --config " + a.configFile
	}
	return check
}

func checkStore(ctx context.Context, svc *services.Set) model.Check {
	status, err := svc.Store.Status(ctx)
	if err != nil {
		return failedCheck("clickhouse", err, "See ClickHouse's log.")
	}
	check := passedCheck("clickhouse", "version "+status.Version)
	if status.TotalBytes > 0 {
		check.Detail += fmt.Sprintf(", with %s of %s free", humanize.Bytes(status.FreeBytes), humanize.Bytes(status.TotalBytes))
		if status.FreeBytes < lowDiskBytes {
			check.Level, check.Advice = model.CheckWarn, "Add disk space, or close old months so that they are sealed and their requests dropped."
		}
	}
	return check
}

// checkScraping scrapes each configured component once.
func checkScraping(ctx context.Context, settings *model.Config) (checks []model.Check) {
	for _, name := range slices.Sorted(maps.Keys(settings.Clusters)) {
		cluster := settings.Clusters[name]
		for _, component := range []model.Component{model.APIServer, model.Etcd, model.Scheduler, model.ControllerManager} {
			if cluster.Scrapes(component) {
				check := probeMetrics(ctx, cluster, component)
				check.Cluster = name
				checks = append(checks, check)
			}
		}
	}
	return checks
}

func probeMetrics(ctx context.Context, cluster model.Cluster, component model.Component) model.Check {
	const advice = "Check the cluster's kubeconfig and scrape settings, that this machine can reach it, and that the account may get /metrics."
	name := string(component) + " metrics"
	scraper, err := metrics.NewScraper(cluster, component)
	if err != nil {
		return failedCheck(name, err, advice)
	}
	ctx, cancel := context.WithTimeout(ctx, scrapeProbeTimeout)
	defer cancel()
	round := scraper.Scrape(ctx)
	check := passedCheck(name, english.Plural(len(round.Scrapes), "instance", "")+" answered")
	for _, trouble := range slices.Concat(round.Failures, round.Warnings) {
		check.Level, check.Detail, check.Advice = model.CheckWarn, check.Detail+"; "+trouble.Place+": "+trouble.Reason, advice
	}
	if len(round.Failures) > 0 {
		check.Level = model.CheckFail
	}
	return check
}
