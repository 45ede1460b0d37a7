package intake

import (
	"context"
	"log/slog"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kubetoll/kubetoll/ingest/metrics"
	"github.com/kubetoll/kubetoll/internal/ground/gather"
	"github.com/kubetoll/kubetoll/internal/ground/pause"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/store"
)

const (
	leastScrapeTimeout = 10 * time.Second
	// maxUnstoredScrapes carries three replicas through an hour's outage of the store.
	maxUnstoredScrapes = 720
	countObjectsEvery  = model.Hour
	repeatWarningAfter = time.Hour

	// In scrape intervals: the least time between two lists of the namespaces, and that time without a watch.
	labelsRest, labelsPoll = 4, 20
)

// Scraper gathers evidence from the configured clusters.
type Scraper struct {
	store  *store.Store
	sink   model.Sink
	config func() *model.Config
	now    func() time.Time
	log    *slog.Logger
	// writes joins those of clusters that are scraped at the same time.
	writes *gather.Group[model.Batch]
}

// NewScraper returns a Scraper that writes to sink, and reads the store to see what other processes gather.
func NewScraper(s *store.Store, sink model.Sink, config func() *model.Config, now func() time.Time, log *slog.Logger) *Scraper {
	return &Scraper{store: s, sink: sink, config: config, now: now, log: log, writes: gather.NewGroup[model.Batch](1)}
}

// CollectOptions are Collect's settings.
type CollectOptions struct {
	Interval time.Duration
	// Observe is told the outcome of each round of scrapes.
	Observe func(cluster string, component model.Component, scraped, failed int)
}

// Collect scrapes each configured cluster, and follows its namespaces and object counts, until ctx ends.
// Any number of processes may run it: while one stores a component's scrapes, the others stand by.
func (s *Scraper) Collect(ctx context.Context, options CollectOptions) {
	ctx = s.store.Fleet().Sharing(ctx)
	running := map[string]*collector{}
	pause.Every(ctx, options.Interval, func() {
		clusters := s.config().Clusters
		for name, c := range running {
			if !reflect.DeepEqual(c.settings, accessOf(clusters[name])) {
				c.stop()
				delete(running, name)
			}
		}
		for name, settings := range clusters {
			if running[name] == nil && !model.IsClusterPattern(name) {
				running[name] = s.startCollector(ctx, name, accessOf(settings), options)
			}
		}
	})
	for _, c := range running {
		c.stop()
	}
}

func accessOf(cluster model.Cluster) model.Cluster {
	return model.Cluster{Kubeconfig: cluster.Kubeconfig, APIServers: cluster.APIServers, Scrape: cluster.Scrape}
}

// collector gathers one cluster's evidence.
type collector struct {
	*Scraper
	CollectOptions
	cluster  string
	settings model.Cluster
	stop     func()

	// leading is set while no other process scrapes the apiserver.
	leading  atomic.Bool
	warnedAt sync.Map
}

func (s *Scraper) startCollector(ctx context.Context, cluster string, settings model.Cluster, options CollectOptions) *collector {
	ctx, cancel := context.WithCancel(ctx)
	var tasks sync.WaitGroup
	c := &collector{Scraper: s, CollectOptions: options, cluster: cluster, settings: settings, stop: func() { cancel(); tasks.Wait() }}
	for _, component := range model.Components() {
		if settings.Scrapes(component) {
			tasks.Go(func() { c.scrape(ctx, component) })
		}
	}
	if settings.Scrapes(model.APIServer) {
		tasks.Go(func() { c.followLabels(ctx) })
		if !settings.Scrape.SkipObjectCounts {
			tasks.Go(func() { c.countObjects(ctx) })
		}
	}
	return c
}

// warn logs a trouble once an hour for each place, since most last until someone acts.
func (c *collector) warn(ctx context.Context, message string, trouble model.Reject) {
	key := [2]string{message, trouble.Place}
	if last, warned := c.warnedAt.Load(key); ctx.Err() != nil || warned && c.now().Sub(last.(time.Time)) < repeatWarningAfter {
		return
	}
	c.warnedAt.Store(key, c.now())
	c.log.Warn(message, "cluster", c.cluster, "at", trouble.Place, "error", trouble.Reason)
}

func (c *collector) scrape(ctx context.Context, component model.Component) {
	var (
		scraper  *metrics.Scraper
		ownLast  model.Micros
		unstored []model.Scrape
	)
	pause.Every(ctx, c.Interval, func() {
		leading := !c.scrapedByAnother(ctx, component, ownLast)
		if component == model.APIServer {
			c.leading.Store(leading)
		}
		if leading {
			var scrapes []model.Scrape
			scraper, scrapes = c.scrapeOnce(ctx, component, scraper)
			for _, scrape := range scrapes {
				ownLast = max(ownLast, scrape.At)
			}
			unstored = append(unstored[max(0, len(unstored)-maxUnstoredScrapes):], scrapes...)
		}
		if len(unstored) > 0 && c.keep(ctx, model.Batch{Scrapes: unstored}) {
			unstored = nil
		}
	})
}

// scrapeOnce makes a scraper if given none, and returns the one to use next time. It drops one that
// reached nothing, since its credentials may have been replaced.
func (c *collector) scrapeOnce(ctx context.Context, component model.Component, scraper *metrics.Scraper) (*metrics.Scraper, []model.Scrape) {
	var round metrics.Round
	var err error
	if scraper == nil {
		scraper, err = metrics.NewScraper(c.settings, component)
	}
	if err != nil {
		round.Failures = []model.Reject{{Place: "credentials", Reason: err.Error()}}
	} else {
		roundCtx, cancel := context.WithTimeout(ctx, max(leastScrapeTimeout, c.Interval*2/3))
		defer cancel()
		round = scraper.Scrape(roundCtx)
	}
	c.Observe(c.cluster, component, len(round.Scrapes), len(round.Failures))
	for _, failure := range round.Failures {
		c.warn(ctx, "could not scrape the "+string(component), failure)
	}
	for _, warning := range round.Warnings {
		c.warn(ctx, "a scrape is incomplete", warning)
	}
	if len(round.Scrapes) == 0 {
		return nil, nil
	}
	return scraper, round.Scrapes
}

// scrapedByAnother reports whether the store has a recent scrape that is later than this process's last.
// Of two processes that both scrape, the earlier one finds that, so they settle without a lock.
func (c *collector) scrapedByAnother(ctx context.Context, component model.Component, ownLast model.Micros) bool {
	ctx, cancel := context.WithTimeout(ctx, leastScrapeTimeout)
	defer cancel()
	now, interval := model.MicrosOf(c.now()), model.Micros(c.Interval.Microseconds())
	since := now - interval - model.Micros(leastScrapeTimeout.Microseconds())
	// Whole minutes let the clusters share the query.
	recent, err := c.store.ScrapedSpan(ctx, c.cluster, component, model.Interval{From: since.Floor(model.Minute), To: now.Floor(model.Minute) + 2*model.Minute})
	if err != nil {
		// Whoever was scraping carries on.
		return ownLast < now-3*interval
	}
	return recent.To > max(ownLast+1, since)
}

func (c *collector) keep(ctx context.Context, batch model.Batch) (stored bool) {
	writeCtx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	batch.Cluster = c.cluster
	err := c.writes.Do("", batch, func(batches []model.Batch) error { return c.sink.Write(writeCtx, batches...) })
	if err != nil {
		c.warn(ctx, "could not store evidence", model.Reject{Place: "the store", Reason: err.Error()})
	}
	return err == nil
}
