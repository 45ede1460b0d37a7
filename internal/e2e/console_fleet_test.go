package e2e

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
	"github.com/kubetoll/kubetoll/internal/testbed"
	"github.com/kubetoll/kubetoll/internal/testbed/script"
	"github.com/kubetoll/kubetoll/store"
)

// In March 2025 the invoice of prod more than doubles, search changes hands, and legacy is gone.
const fleetConfig = `
clusters:
  prod: {bill: {sampled: true, per_month: 1000, months: {2025-03: 2200}}}
  rated: {bill: {per_month: 500}, rates: {api_requests: 0.5}}
  paris: {bill: {sampled: true, months: {2025-01: 300}}}
owners:
  rules:
    - {namespace: search, team: storefront, until: 2025-03-15}
    - {namespace: search, team: discovery}
    - {namespace: shared, split: {storefront: 70, ml: 30}}
    - {namespace: web, team: storefront}
    - {namespace: batch, team: ml}
    - {namespace: legacy, team: archive, until: 2025-03-01}
teams:
  storefront: {budget: 100, cost_center: CC-1}
  ml: {budget: 5000}
`

// fleetSite is a console over several clusters and months.
type fleetSite struct {
	consoleSite
	services *services.Set
	hook     *auditHook
	// written numbers the requests.
	written uint64
}

// repeat makes so many requests, a step apart.
func (s *fleetSite) repeat(from model.Micros, count int, step model.Micros, r model.Request) (requests []model.Request) {
	took := r.Ended
	for i := range model.Micros(count) {
		s.written++
		binary.BigEndian.PutUint64(r.ID.UUID[:], s.written)
		r.Received, r.Ended = from+i*step, from+i*step+took
		requests = append(requests, r)
	}
	return requests
}

func (s *fleetSite) write(t *testing.T, cluster string, requests ...[]model.Request) {
	t.Helper()
	batch := model.Batch{Cluster: cluster}
	for _, some := range requests {
		batch.Requests = append(batch.Requests, some...)
	}
	if err := s.services.Writer.Write(t.Context(), batch); err != nil {
		t.Fatal(err)
	}
}

func callBy(namespace, name, verb, resource string, changes ...func(*model.Request)) model.Request {
	return script.Request(script.AccountOf(namespace, name), verb, resource, namespace+"/settings", changes...)
}

// halfHourOfScrapes ends at a time. Of each minute's 1,000 requests, some are throttled.
func halfHourOfScrapes(cluster, end string, throttled float64) model.Batch {
	batch, start := model.Batch{Cluster: cluster}, script.Instant(end)-30*model.Minute
	for minute := range 31 {
		batch.Scrapes = append(batch.Scrapes, model.Scrape{
			Component: model.APIServer, Instance: "a", At: start + model.Micros(minute)*model.Minute, ProcessStart: start - model.Hour,
			Readings: []model.Reading{{Signal: model.APIFailures}, {Signal: model.APIRequests, Value: 1000 * float64(minute)}, {Signal: model.APIThrottled, Value: throttled * float64(minute)}},
		})
	}
	return batch
}

func (s *fleetSite) writeMonths(t *testing.T) {
	february, march, at := script.Instant("2025-02-01 09:00"), script.Instant("2025-03-01 09:00"), script.Instant
	offender := callBy("batch", "trainer", "get", "secrets")
	s.write(t, "prod",
		s.repeat(february, 56, model.Day/2, callBy("web", "app", "get", "configmaps")), s.repeat(march, 62, model.Day/2, callBy("web", "app", "get", "configmaps")),
		s.repeat(february, 59, model.Day, callBy("search", "indexer", "update", "configmaps")), s.repeat(february, 28, model.Day, callBy("legacy", "cron", "get", "pods")),
		s.repeat(march, 235, model.Second*15, callBy("shared", "proxy", "get", "services")), s.repeat(at("2025-03-10 09:00"), 400, model.Second, offender),
		s.repeat(at("2025-02-10 09:00"), 200, model.Second, offender),
		s.repeat(at("2025-03-31 20:59"), 300, model.Second/40, callBy("batch", "hog", "get", "pods", script.Failing(429))),
		s.repeat(at("2025-03-31 20:59"), 7, model.Second, callBy("web", "app", "get", "pods", script.Failing(429))))
	s.write(t, "rated", s.repeat(at("2025-01-02 09:00"), 15, 6*model.Day, callBy("web", "app", "get", "configmaps")), s.repeat(at("2025-01-12 09:00"), 200, model.Second, offender))
	s.write(t, "paris", s.repeat(at("2025-01-12 09:00"), 200, model.Second, offender))
	s.write(t, "abandoned", s.repeat(at("2024-12-05 09:00"), 1, 0, offender))
	if err := s.services.Writer.Write(t.Context(), halfHourOfScrapes("prod", "2024-12-05 09:00", 500), halfHourOfScrapes("prod", "2025-03-31 21:00", 710),
		halfHourOfScrapes("rated", "2025-03-31 21:00", 0)); err != nil {
		t.Fatal(err)
	}
}

// closeMonths leaves January closed in two currencies, and March closed in one cluster of two, with a correction and a transfer.
func (s *fleetSite) closeMonths(t *testing.T) {
	s.cli.Run("close", "2025-01", "--force", "--cluster", "paris", "--config", s.cli.File("euros.yaml", fleetConfig+"currency: EUR"))
	s.cli.Run("close", "2025-01", "--force", "--cluster", "rated", "--config", s.cli.File("dollars.yaml", fleetConfig))
	s.cli.Run("close", "2025-02", "--force")
	s.write(t, "prod", s.repeat(script.Instant("2025-02-20 09:00"), 20, model.Minute, callBy("batch", "late", "get", "pods")))
	s.cli.Run("adjust", "--cluster", "prod", "--from", "storefront", "--to", "ml", "--amount", "12.50", "--reason", "A load test that storefront ran on behalf of the ml team")
	s.cli.Run("close", "2025-03", "--force", "--cluster", "prod")
}

func startFleetSite(t *testing.T) *fleetSite {
	dsn, address, webhook := testbed.ClickHouseHTTP(t), testbed.FreeAddr(t), testbed.FreeAddr(t)
	s := &fleetSite{consoleSite: consoleSite{cli: onServer(testbed.Kubetoll(t), dsn), url: "http://" + address}}
	s.admin, s.team = strings.TrimSpace(s.cli.Run("token", "create", "--admin")), strings.TrimSpace(s.cli.Run("token", "create", "--team", "storefront"))
	s.hook = newAuditHook(t, s.cli, "busy", webhook)
	s.cli.Run("token", "create", "--cluster", "unheard")
	s.cli.Run("recompute", "--config", s.cli.File("dollars.yaml", fleetConfig))
	stored, err := store.Open(t.Context(), dsn)
	if err == nil {
		t.Cleanup(func() { _ = stored.Close() })
		s.services, err = services.New(t.Context(), stored, services.Options{})
	}
	if err != nil {
		t.Fatal(err)
	}
	s.writeMonths(t)
	s.closeMonths(t)
	for _, through := range []string{"2025-03-11 00:00", "2025-03-30 00:00"} {
		if _, err := s.services.Diagnose.ReviewFindings(t.Context(), "prod", script.Instant(through)); err != nil {
			t.Fatal(err)
		}
	}
	s.write(t, "dead", s.repeat(model.MicrosOf(time.Now())-36*model.Day-model.Hour, 30, model.Minute, callBy("web", "app", "get", "pods")))
	startListening(t, s.cli, "serve", webhook, "--console", address).WaitForOutput(t, "serving the console")
	return s
}

// postNow sends so many requests of a user through the webhook, dated some time from now.
func (s *fleetSite) postNow(t *testing.T, user string, count int, ahead time.Duration) {
	t.Helper()
	at := time.Now().Add(ahead).UTC().Format("2006-01-02T15:04:05")
	s.hook.post([]byte(strings.ReplaceAll(string(auditBatch(user, count)), "2025-03-04T05:06:07", at))).must(t, 200)
}

func TestConsoleOfAFleet(t *testing.T) {
	t.Parallel()
	site, b := startFleetSite(t), startChromium(t)
	b.signIn(t, site.url+"/?month=2025-03", site.admin)
	for _, part := range []struct {
		name string
		test func(fleetPages)
	}{
		{"figures agree", fleetPages.figuresAgree}, {"costs", fleetPages.costs}, {"requests", fleetPages.requests}, {"findings", fleetPages.findings},
		{"size", fleetPages.size}, {"health", fleetPages.health}, {"statements", fleetPages.statements}, {"live", fleetPages.live},
		{"pipeline", fleetPages.pipeline}, {"a team", fleetPages.asATeam},
	} {
		t.Run(part.name, func(t *testing.T) { part.test(fleetPages{t, site, b}) })
	}
	for _, width := range []int64{desktopWidth, phoneWidth} {
		t.Run(fmt.Sprint("controls at ", width), func(t *testing.T) { fleetPages{t, site, b}.controls(width) })
	}
	b.expectNoComplaints(t)
}
