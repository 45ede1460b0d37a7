package metrics

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kubetoll/kubetoll/ingest/internal/kube"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Scraper reads the metrics of every instance of one component. It is not safe for concurrent use.
type Scraper struct {
	component model.Component
	client    *kube.Client
	// byServerName reaches apiservers whose certificate has the cluster's name but not their own address.
	byServerName *kube.Client
	configured   []string
	discovery    discovery
	cpu          cpuCounters
}

// NewScraper prepares to scrape a component, for which cluster.Scrapes must hold.
func NewScraper(cluster model.Cluster, component model.Component) (*Scraper, error) {
	cpu := cpuCounters{repeatAfter: model.Hour}
	if component == model.APIServer {
		byServerName, err := kube.ForCluster(cluster)
		if err == nil {
			byServerName, err = byServerName.Trusting(model.ScrapeTarget{ServerName: byServerName.ServerName()})
		}
		if err != nil {
			return nil, err
		}
		byAddress, err := byServerName.Trusting(model.ScrapeTarget{})
		return &Scraper{component: component, client: byAddress, byServerName: byServerName, configured: cluster.APIServers, cpu: cpu}, err
	}
	target := cluster.Scrape.Target(component)
	client, err := targetClient(cluster, component, target)
	return &Scraper{component: component, client: client, configured: target.URLs, cpu: cpu}, err
}

// targetClient lends the cluster's credentials to a scheduler or controller manager that has none of
// its own, since both accept the apiserver's users. They never go out in plain text.
func targetClient(cluster model.Cluster, component model.Component, target model.ScrapeTarget) (*kube.Client, error) {
	plain := slices.ContainsFunc(target.URLs, func(address string) bool { return !strings.HasPrefix(address, "https://") })
	if component == model.Etcd || plain || target.TokenFile != "" || target.CertFile != "" || !cluster.Scrapes(model.APIServer) {
		return kube.ForTarget(target)
	}
	client, err := kube.ForCluster(cluster)
	if err != nil {
		return nil, err
	}
	return client.Trusting(target)
}

// Round is the outcome of scraping each instance once.
type Round struct {
	Scrapes []model.Scrape
	// Failures has an entry for each instance that could not be scraped. Warnings are lesser troubles.
	Failures, Warnings []model.Reject
}

// Scrape reads all instances at the same time.
func (s *Scraper) Scrape(ctx context.Context) Round {
	if len(s.configured) > 0 {
		return s.scrapeAll(ctx, s.client, s.configured, len(s.configured))
	}
	return s.scrapeDiscovered(ctx)
}

func (s *Scraper) scrapeAll(ctx context.Context, client *kube.Client, addresses []string, replicas int) Round {
	var (
		round Round
		mu    sync.Mutex
		group sync.WaitGroup
	)
	for _, address := range addresses {
		group.Go(func() {
			page, instance := metricsPage(address)
			scrape, unknown, err := s.fetch(ctx, client, page)
			if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted && s.byServerName != nil {
				scrape, unknown, err = s.fetch(ctx, s.byServerName, page)
			}
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				round.Failures = append(round.Failures, model.Reject{Place: instance, Reason: err.Error()})
				return
			}
			scrape.Instance, scrape.Replicas = instance, replicas
			round.Scrapes = append(round.Scrapes, scrape)
			if warning, found := s.cpu.check(instance+", CPU", &scrape); found {
				round.Warnings = append(round.Warnings, warning)
			}
			if len(unknown.names) > 0 {
				round.Warnings = append(round.Warnings, model.Reject{Place: instance, Reason: unknown.String()})
			}
		})
	}
	group.Wait()
	return round
}

// metricsPage completes an address such as 10.0.0.1:6443.
func metricsPage(address string) (page, instance string) {
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	base := strings.TrimSuffix(strings.TrimSuffix(address, "/"), "/metrics")
	if parsed, err := url.Parse(base); err == nil {
		return base + "/metrics", parsed.Host + parsed.Path
	}
	return base + "/metrics", base
}

func (s *Scraper) fetch(ctx context.Context, client *kube.Client, page string) (model.Scrape, unknownGauges, error) {
	// A component reads its counters as soon as it has the request, and then takes long to print them.
	var asked atomic.Int64
	trace := &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { asked.Store(time.Now().UnixMicro()) }}
	asked.Store(time.Now().UnixMicro())
	response, err := client.Get(httptrace.WithClientTrace(ctx, trace), page, "text/plain;version=0.0.4")
	if err != nil {
		return model.Scrape{}, unknownGauges{}, err
	}
	defer response.Body.Close()
	scrape, unknown, err := parse(response.Body, s.component)
	if err == nil && scrape.ProcessStart == 0 {
		err = fmt.Errorf("%w before process_start_time_seconds", errCutOff)
	}
	scrape.At = model.Micros(asked.Load())
	return scrape, unknown, err
}
