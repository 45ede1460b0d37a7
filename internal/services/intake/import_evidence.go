package intake

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/kubetoll/kubetoll/ingest/metrics"
	"github.com/kubetoll/kubetoll/ingest/traces"
	"github.com/kubetoll/kubetoll/internal/ground/credentials"
	"github.com/kubetoll/kubetoll/internal/ground/plaintext"
	"github.com/kubetoll/kubetoll/internal/model"
)

const maxEvidenceWarnings = 20

// Evidence names what tells the sizes of responses, beside the logs: metrics and traces.
type Evidence struct {
	Metrics, Traces []string
	Prometheus      Prometheus
}

// Prometheus is a server to read the control plane's metrics from. Its Period may have open ends.
type Prometheus struct {
	URL, Selector, TokenFile, CAFile string
	Period                           model.Interval
}

// Observer is told how an import goes.
type Observer interface {
	Progress(description string, total int64, inBytes bool) (add func(int), finish func())
	Warnf(format string, args ...any)
	// ImportedScrapes gets a zero period for a source that is read whole.
	ImportedScrapes(counts map[model.Component]int, source string, period model.Interval) error
	ImportedSpans(total int, path string) error
}

// evidenceImport is one call of ImportEvidence.
type evidenceImport struct {
	writer   *Writer
	cluster  string
	observer Observer
	warnings int
}

func (i *evidenceImport) warn(warning model.Reject) {
	if i.warnings++; i.warnings <= maxEvidenceWarnings {
		i.observer.Warnf("%s: %s", warning.Place, warning.Reason)
	}
}

// Given reports whether there is any.
func (e Evidence) Given() bool {
	return len(e.Metrics)+len(e.Traces) > 0 || e.Prometheus.URL != ""
}

// Check finds mistakes before any log is read.
func (e Evidence) Check() error {
	for flag, paths := range map[string][]string{
		"--metrics": e.Metrics, "--traces": e.Traces,
		"--prometheus-token-file": {cmp.Or(e.Prometheus.TokenFile, ".")}, "--prometheus-ca": {cmp.Or(e.Prometheus.CAFile, ".")},
	} {
		for _, path := range paths {
			if _, err := os.Stat(path); err != nil {
				return fmt.Errorf("%s: %w", flag, err)
			}
		}
	}
	if e.Prometheus == (Prometheus{}) {
		return nil
	}
	if parsed, err := url.Parse(e.Prometheus.URL); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return model.Mistakef("--prometheus: give a URL such as http://prometheus:9090")
	}
	_, err := e.Prometheus.period(model.Interval{})
	return err
}

// ImportEvidence stores all that it can. logged is the time of the requests just imported, or zero.
func (w *Writer) ImportEvidence(ctx context.Context, cluster string, e Evidence, logged model.Interval, observer Observer) error {
	i := &evidenceImport{writer: w, cluster: cluster, observer: observer}
	var failures []error
	for _, dir := range e.Metrics {
		failures = append(failures, i.scrapes(ctx, dir, model.Interval{}, func(emit func(model.Scrape) error) error {
			return metrics.ReadDir(dir, emit, i.warn)
		}))
	}
	if e.Prometheus.URL != "" {
		failures = append(failures, i.backfill(ctx, e.Prometheus, logged))
	}
	for _, path := range e.Traces {
		failures = append(failures, i.spans(ctx, path))
	}
	if i.warnings > maxEvidenceWarnings {
		i.observer.Warnf("%d more warnings about metrics and traces are not shown", i.warnings-maxEvidenceWarnings)
	}
	return errors.Join(failures...)
}

func (i *evidenceImport) scrapes(ctx context.Context, source string, period model.Interval, read func(func(model.Scrape) error) error) error {
	add, finish := i.observer.Progress("Reading scrapes", -1, false)
	counts, err := i.writer.ImportScrapes(ctx, i.cluster, func(emit func(model.Scrape) error) error {
		defer finish()
		return read(func(scrape model.Scrape) error {
			add(1)
			return emit(scrape)
		})
	})
	if err != nil {
		return fmt.Errorf("import metrics from %s: %w", source, err)
	}
	return i.observer.ImportedScrapes(counts, source, period)
}

func (i *evidenceImport) spans(ctx context.Context, path string) error {
	add, finish := i.observer.Progress("Reading spans", -1, false)
	total := 0
	err := traces.ReadFile(path, func(spans []model.Span) error {
		total += len(spans)
		add(len(spans))
		return i.writer.Write(ctx, model.Batch{Cluster: i.cluster, Spans: spans})
	}, i.warn)
	finish()
	if err != nil {
		return fmt.Errorf("import traces from %s: %w", path, err)
	}
	return i.observer.ImportedSpans(total, path)
}

func (p Prometheus) period(logged model.Interval) (model.Interval, error) {
	from, to := p.Period.From, p.Period.To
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

func (i *evidenceImport) backfill(ctx context.Context, p Prometheus, logged model.Interval) error {
	period, err := p.period(logged)
	if err != nil {
		return err
	}
	server := metrics.Prometheus{URL: p.URL, Selector: p.Selector, Header: http.Header{}}
	if p.TokenFile != "" {
		token, err := plaintext.ReadSecret(p.TokenFile)
		if err != nil {
			return fmt.Errorf("--prometheus-token-file: %w", err)
		}
		server.Header.Set("Authorization", "Bearer "+token)
	}
	if p.CAFile != "" {
		authorities, err := credentials.LoadPool(p.CAFile)
		if err != nil {
			return fmt.Errorf("--prometheus-ca: %w", err)
		}
		server.Client = &http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: authorities}}}
	}
	return i.scrapes(ctx, "Prometheus", period, func(emit func(model.Scrape) error) error {
		return server.Backfill(ctx, period, emit, i.warn)
	})
}
