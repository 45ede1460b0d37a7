package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/kubetoll/kubetoll/ingest/metrics"
	"github.com/kubetoll/kubetoll/ingest/traces"
	"github.com/kubetoll/kubetoll/internal/faces/query"
	"github.com/kubetoll/kubetoll/internal/faces/terminal"
	"github.com/kubetoll/kubetoll/internal/ground/credentials"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
)

const maxEvidenceWarnings = 20

// evidenceImport brings in what tells the sizes of responses: metrics and traces.
type evidenceImport struct {
	metrics, traces []string
	prometheus      prometheusFlags
}

type prometheusFlags struct{ url, selector, from, to, tokenFile, caFile string }

func (e *evidenceImport) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&e.metrics, "metrics", nil, "`folder` of /metrics scrapes, each named by its UTC time; a subfolder for each replica")
	flags.StringArrayVar(&e.traces, "traces", nil, "`file` or folder of the apiserver's OTLP trace exports")
	flags.StringVar(&e.prometheus.url, "prometheus", "", "`URL` of a Prometheus to read the control plane's metrics from")
	flags.StringVar(&e.prometheus.selector, "prometheus-selector", "", "label `matchers` that pick this cluster, such as 'cluster=\"prod\"'")
	flags.StringVar(&e.prometheus.from, "prometheus-from", "", "first `time` to read (default: that of the logs, or an hour before the last)")
	flags.StringVar(&e.prometheus.to, "prometheus-to", "", "last `time` to read (default: that of the logs, or now)")
	flags.StringVar(&e.prometheus.tokenFile, "prometheus-token-file", "", "`file` of a bearer token for Prometheus")
	flags.StringVar(&e.prometheus.caFile, "prometheus-ca", "", "`file` of the authority of Prometheus's certificate")
}

func (e *evidenceImport) given() bool {
	return len(e.metrics)+len(e.traces) > 0 || e.prometheus.url != ""
}

// check finds mistakes before any log is read.
func (e *evidenceImport) check() error {
	for flag, paths := range map[string][]string{"--metrics": e.metrics, "--traces": e.traces} {
		for _, path := range paths {
			if _, err := os.Stat(path); err != nil {
				return fmt.Errorf("%s: %w", flag, err)
			}
		}
	}
	if e.prometheus == (prometheusFlags{}) {
		return nil
	}
	if parsed, err := url.Parse(e.prometheus.url); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return model.Mistakef("--prometheus: give a URL such as http://prometheus:9090")
	}
	_, err := e.prometheus.period(model.Interval{}, time.UTC)
	return err
}

// run stores the evidence. logged is the time of the requests just imported, or zero.
func (e *evidenceImport) run(ctx context.Context, a *app, svc *services.Set, cluster string, logged model.Interval) error {
	warnings := 0
	warn := func(warning model.Reject) {
		if warnings++; warnings <= maxEvidenceWarnings {
			a.out.Warnf("%s: %s", warning.Place, warning.Reason)
		}
	}
	var failures []error
	for _, dir := range e.metrics {
		failures = append(failures, a.importScrapes(ctx, svc, cluster, dir, func(emit func(model.Scrape) error) error {
			return metrics.ReadDir(dir, emit, warn)
		}))
	}
	if e.prometheus.url != "" {
		failures = append(failures, e.prometheus.backfill(ctx, a, svc, cluster, logged, warn))
	}
	for _, path := range e.traces {
		failures = append(failures, a.importSpans(ctx, svc, cluster, path, warn))
	}
	if warnings > maxEvidenceWarnings {
		a.out.Warnf("%d more warnings about metrics and traces are not shown", warnings-maxEvidenceWarnings)
	}
	return errors.Join(failures...)
}

func (a *app) importScrapes(ctx context.Context, svc *services.Set, cluster, source string, read func(func(model.Scrape) error) error) error {
	add, finish := a.out.Progress("Reading scrapes", -1, false)
	counts, err := svc.Writer.ImportScrapes(ctx, cluster, func(emit func(model.Scrape) error) error {
		defer finish()
		return read(func(scrape model.Scrape) error {
			add(1)
			return emit(scrape)
		})
	})
	if err != nil {
		return fmt.Errorf("import metrics from %s: %w", source, err)
	}
	return a.out.ImportedScrapes(counts, source)
}

func (a *app) importSpans(ctx context.Context, svc *services.Set, cluster, path string, warn func(model.Reject)) error {
	add, finish := a.out.Progress("Reading spans", -1, false)
	total := 0
	err := traces.ReadFile(path, func(spans []model.Span) error {
		total += len(spans)
		add(len(spans))
		return svc.Writer.Write(ctx, model.Batch{Cluster: cluster, Spans: spans})
	}, warn)
	finish()
	if err != nil {
		return fmt.Errorf("import traces from %s: %w", path, err)
	}
	return a.out.ImportedSpans(total, path)
}

func (f *prometheusFlags) period(logged model.Interval, zone *time.Location) (model.Interval, error) {
	from, fromErr := query.Bound("--prometheus-from", f.from, zone)
	to, toErr := query.Bound("--prometheus-to", f.to, zone)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return model.Interval{}, err
	}
	now := model.MicrosOf(time.Now())
	if logged.To != 0 {
		from, to = cmp.Or(from, logged.From-model.ScrapeMargin), cmp.Or(to, logged.To+model.ScrapeMargin)
	}
	to = cmp.Or(to, now)
	if from = cmp.Or(from, to-model.Hour); from >= to {
		return model.Interval{}, model.Mistakef("--prometheus-from must be before --prometheus-to, and before now")
	}
	return model.Interval{From: from, To: min(to, now)}, nil
}

func (f *prometheusFlags) backfill(ctx context.Context, a *app, svc *services.Set, cluster string, logged model.Interval, warn func(model.Reject)) error {
	zone, err := svc.Config.Get().Location()
	if err != nil {
		return err
	}
	period, err := f.period(logged, zone)
	if err != nil {
		return err
	}
	server := metrics.Prometheus{URL: f.url, Selector: f.selector, Header: http.Header{}}
	if f.tokenFile != "" {
		token, err := os.ReadFile(f.tokenFile)
		if err != nil {
			return fmt.Errorf("--prometheus-token-file: %w", err)
		}
		server.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(token)))
	}
	if f.caFile != "" {
		authorities, err := credentials.LoadPool(f.caFile)
		if err != nil {
			return fmt.Errorf("--prometheus-ca: %w", err)
		}
		server.Client = &http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: authorities}}}
	}
	return a.importScrapes(ctx, svc, cluster, "Prometheus, "+terminal.DescribePeriod(period, zone), func(emit func(model.Scrape) error) error {
		return server.Backfill(ctx, period, emit, warn)
	})
}
