// Package doctor checks an installation, from the apiserver to the store. It changes nothing.
package doctor

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"
	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/ingest/kafka"
	"github.com/kubetoll/kubetoll/ingest/metrics"
	"github.com/kubetoll/kubetoll/internal/ground/config"
	"github.com/kubetoll/kubetoll/internal/ground/credentials"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/advise"
	"github.com/kubetoll/kubetoll/internal/services/diagnose"
	"github.com/kubetoll/kubetoll/internal/services/intake"
	"github.com/kubetoll/kubetoll/store"
)

const scrapeProbeTimeout = 20 * time.Second

// Installation is what serve, receive or work run with. What fails to be found or opened is a failed check.
type Installation struct {
	ConfigFile string
	Embedded   bool
	// Credentials and Spool name the folders.
	Credentials, Spool func() (string, error)
	// Certificate is zero for the one in Credentials.
	Certificate credentials.KeyPair
	// OpenTopic returns nil if there is no Kafka.
	OpenTopic    func() (*kafka.Topic, error)
	Topic, Group string
	// WithStore opens the store under a configuration file, or under the stored configuration for none.
	WithStore func(configFile string, use func(Store) error) error
}

// Store is what the checks read of an open store.
type Store struct {
	Tables   *store.Store
	Config   *config.InForce
	Queues   *intake.Queues
	Diagnose *diagnose.Service
}

// Check returns the installation's checks, and then each cluster's.
// It goes on past a broken configuration or store, since the other answers may explain it.
func (i *Installation) Check(ctx context.Context) (checks []model.Check) {
	configFile := i.ConfigFile
	var file *model.ConfigFile
	if configFile != "" {
		if read, err := config.Read(configFile); err == nil {
			file = &read
		} else {
			checks, configFile = append(checks, failedCheck("configuration", err, "Correct the file. The other checks use the stored configuration.")), ""
		}
	}
	opened := false
	err := i.WithStore(configFile, func(s Store) error {
		opened = true
		if len(checks) == 0 {
			checks = append(checks, i.checkConfig(ctx, s))
		}
		checks = slices.Concat(checks, checkSettings(ctx, s, file), advise.ConfigChecks(s.Config.Get()), []model.Check{checkStore(ctx, s)},
			withoutWebhookAdvice(i.checkTransport(ctx), s.Config.Get()), []model.Check{checkQueues(ctx, s), checkRejects(ctx, s)}, checkSources(ctx, s))
		clusters, err := s.Diagnose.Checkup(ctx)
		checks = slices.Concat(checks, clusters, checkScraping(ctx, s.Config.Get()))
		return err
	})
	if err != nil {
		advice := "Check that the server runs, and the address, port, password and TLS setting in --clickhouse."
		if i.Embedded {
			advice = "Check that the --data folder is writable and has room. kubetoll engine --help tells how to install the engine without a network."
		}
		checks = append(checks, failedCheck("clickhouse", err, advice))
	}
	if !opened {
		checks = append(checks, i.checkTransport(ctx)...)
	}
	slices.SortStableFunc(checks, func(a, b model.Check) int { return cmp.Compare(a.Cluster, b.Cluster) })
	return checks
}

func (i *Installation) checkTransport(ctx context.Context) []model.Check {
	return slices.Concat(i.checkCredentials(), i.checkSpool(), i.checkKafka(ctx))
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

func (i *Installation) checkConfig(ctx context.Context, s Store) model.Check {
	check := passedCheck("configuration", "no --config is given, so the stored one or the defaults apply")
	if i.ConfigFile == "" {
		return check
	}
	stored, err := s.Config.IsStored(ctx)
	switch {
	case err != nil:
		return failedCheck(check.Name, err, "Store it again with kubetoll recompute --config.")
	case stored:
		check.Detail = i.ConfigFile + " is valid, and is the stored one"
	default:
		check.Level, check.Detail = model.CheckWarn, i.ConfigFile+" is valid, but workers and SQL views follow the stored one, which differs"
		check.Advice = "Run kubetoll recompute --config " + i.ConfigFile
	}
	return check
}

func checkStore(ctx context.Context, s Store) model.Check {
	status, err := s.Tables.Status(ctx)
	if err != nil {
		return failedCheck("clickhouse", err, "See ClickHouse's log.")
	}
	return advise.StoreCheck(status, s.Config.Get())
}

// checkScraping scrapes each configured component once.
func checkScraping(ctx context.Context, settings *model.Config) []model.Check {
	const clustersAtOnce = 16
	names := slices.Sorted(maps.Keys(settings.Clusters))
	checks := make([][]model.Check, len(names))
	var probes errgroup.Group
	probes.SetLimit(clustersAtOnce)
	for i, name := range names {
		probes.Go(func() error {
			for _, component := range []model.Component{model.APIServer, model.Etcd, model.Scheduler, model.ControllerManager} {
				if cluster := settings.Clusters[name]; cluster.Scrapes(component) {
					check := probeMetrics(ctx, cluster, component)
					check.Cluster = name
					checks[i] = append(checks[i], check)
				}
			}
			return nil
		})
	}
	_ = probes.Wait() // A probe's failure is its check.
	return slices.Concat(checks...)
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
