package metrics

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// backfillStep keeps a query of a large apiserver's raw samples well under Prometheus's default sample limit.
const backfillStep = 10 * model.Minute

// Prometheus is a server that speaks Prometheus's query API.
type Prometheus struct {
	// URL may hold a user and password.
	URL    string
	Client *http.Client
	Header http.Header
	// Selector narrows every query, as in cluster="prod".
	Selector string
}

// target is one of Prometheus's scrape targets.
type target struct {
	component     model.Component
	job, instance string
}

// Backfill rebuilds the period's scrapes from Prometheus's raw samples, and passes them to emit in order of time.
func (p Prometheus) Backfill(ctx context.Context, period model.Interval, emit func(model.Scrape) error, warn func(model.Reject)) error {
	p.Selector = strings.Trim(p.Selector, "{}, ")
	sequence := newSequence(emit, warn)
	var gauges gaugeWarning
	for _, day := range cut(period, model.Day) {
		targets, err := p.findTargets(ctx, day)
		if err != nil {
			return err
		}
		for _, step := range cut(day, backfillStep) {
			found, err := p.readStep(ctx, targets, step, warn)
			if err != nil {
				return err
			}
			for _, scrape := range found {
				gauges.see(scrape.place, scrape.unknown)
				if err := sequence.add(scrape.place, scrape.Scrape); err != nil {
					return err
				}
			}
		}
	}
	gauges.report(warn)
	return sequence.finish()
}

func cut(period model.Interval, step model.Micros) []model.Interval {
	var parts []model.Interval
	for from := period.From; from < period.To; from += step {
		parts = append(parts, model.Interval{From: from, To: min(from+step, period.To)})
	}
	return parts
}

// findTargets looks for series that only one component has. Process and queue metrics are on almost every target.
func (p Prometheus) findTargets(ctx context.Context, during model.Interval) ([]target, error) {
	markers := map[model.Component]string{
		model.APIServer:         `__name__="apiserver_request_total",group="",resource="namespaces"`,
		model.Etcd:              `__name__="etcd_server_leader_changes_seen_total"`,
		model.Scheduler:         `__name__="scheduler_pending_pods"`,
		model.ControllerManager: `__name__="workqueue_depth",name="garbage_collector_graph_changes"`,
	}
	var targets []target
	clusters := map[string]bool{}
	for _, component := range model.Components() {
		query := fmt.Sprintf("group by (cluster, job, instance) (last_over_time(%s))", p.rangeOf(markers[component], during))
		err := p.query(ctx, query, during.To, func(found *series) error {
			clusters[found.Metric["cluster"]] = true
			targets = append(targets, target{component, found.Metric["job"], found.Metric["instance"]})
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	if delete(clusters, ""); len(clusters) > 1 {
		names := slices.Sorted(maps.Keys(clusters))
		return nil, fmt.Errorf("the Prometheus holds %d clusters: give a selector such as cluster=%.80q", len(names), names[0])
	}
	slices.SortFunc(targets, func(a, b target) int {
		return cmp.Or(cmp.Compare(a.component, b.component), cmp.Compare(a.instance, b.instance), cmp.Compare(a.job, b.job))
	})
	// Two jobs may scrape one address.
	return slices.CompactFunc(targets, func(a, b target) bool { return a.component == b.component && a.instance == b.instance }), nil
}

func (p Prometheus) rangeOf(matchers string, during model.Interval) string {
	// Whether a range includes its start depends on the release, so ask for a little more.
	return fmt.Sprintf("{%s,%s}[%dms]", matchers, p.Selector, (during.To-during.From)/1000+2)
}

type backfilled struct {
	placedScrape
	unknown unknownGauges
}

func (p Prometheus) readStep(ctx context.Context, targets []target, step model.Interval, warn func(model.Reject)) ([]backfilled, error) {
	var found []backfilled
	type process struct {
		component model.Component
		start     model.Micros
	}
	jobOf := map[process]string{}
	for _, target := range targets {
		byTime, err := p.readSamples(ctx, target, step)
		if err != nil {
			return nil, err
		}
		for at, totals := range byTime {
			place := fmt.Sprintf("%s at %s", target.instance, at.Time().Format("2006-01-02T15:04:05Z"))
			scrape, err := totals.scrape(target.component)
			if err != nil {
				warn(model.Reject{Place: place, Reason: err.Error() + "; the scrape is left out"})
				continue
			}
			scrape.At, scrape.Instance = at, cmp.Or(target.instance, string(target.component))
			// Where one process serves several ports, as in k3s, each shows the same counters.
			own := process{target.component, scrape.ProcessStart}
			if jobOf[own] = cmp.Or(jobOf[own], target.job); jobOf[own] == target.job || scrape.ProcessStart == 0 {
				found = append(found, backfilled{placedScrape{place, scrape}, totals.unknown})
			}
		}
	}
	slices.SortStableFunc(found, func(a, b backfilled) int { return cmp.Compare(a.At, b.At) })
	return found, nil
}

// readSamples groups a target's raw samples by their time, which is that of the scrape.
func (p Prometheus) readSamples(ctx context.Context, target target, step model.Interval) (map[model.Micros]*totals, error) {
	known := knownSeries()
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(known)), func(name string) bool {
		return strings.HasPrefix(name, "workqueue_") && target.component != model.ControllerManager
	})
	matchers := fmt.Sprintf("__name__=~%q,job=%q,instance=%q", strings.Join(names, "|"), target.job, target.instance)
	byTime := map[model.Micros]*totals{}
	return byTime, p.query(ctx, p.rangeOf(matchers, step), step.To, func(found *series) error {
		name := found.Metric["__name__"]
		if known[name] == nil {
			return nil
		}
		var current sample
		for key, value := range found.Metric {
			current.labels = append(current.labels, label{[]byte(key), []byte(value)})
		}
		for _, point := range found.Values {
			if !step.Contains(point.at) {
				continue
			}
			if byTime[point.at] == nil {
				byTime[point.at] = newTotals()
			}
			current.value = point.value
			if err := byTime[point.at].add(known[name], &current); err != nil {
				return fmt.Errorf("%s of %q: %w", name, target.instance, err)
			}
		}
		return nil
	})
}
