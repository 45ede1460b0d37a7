package console

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/ground/credentials"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
	"github.com/kubetoll/kubetoll/internal/services/diagnose"
	"github.com/kubetoll/kubetoll/internal/services/report"
	"github.com/kubetoll/kubetoll/internal/testbed"
	"github.com/kubetoll/kubetoll/store"
)

func verifyAdmin(token string) (credentials.Grant, error) {
	if token != "secret" {
		return credentials.Grant{}, credentials.ErrUnknownToken
	}
	return credentials.Grant{Role: credentials.Admin}, nil
}

func call(handler http.Handler, method, target, form string, headers ...string) *httptest.ResponseRecorder {
	request, recorder := httptest.NewRequest(method, target, strings.NewReader(form)), httptest.NewRecorder()
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	handler.ServeHTTP(recorder, request)
	return recorder
}

func TestSigningIn(t *testing.T) {
	handler := New(access.Source{}, Options{Verify: verifyAdmin})
	for next, want := range map[string]string{
		"/findings?kind=hot-get": "/findings?kind=hot-get", "https://example.com/": "/", "//example.com": "/", `/\example.com`: "/", "/\t/example.com": "/",
	} {
		answer := call(handler, http.MethodPost, "/login", "token=secret&next="+url.QueryEscape(next))
		if got := answer.Header().Get("Location"); got != want {
			t.Errorf("signing in for %q leads to %q, want %q", next, got, want)
		}
	}
	cookie := call(handler, http.MethodPost, "/login", "token=secret", "X-Forwarded-Proto: https").Header().Get("Set-Cookie")
	if !strings.Contains(cookie, "HttpOnly; Secure; SameSite=Lax") {
		t.Errorf("the cookie behind a TLS proxy is %q", cookie)
	}
	for name, answer := range map[string]*httptest.ResponseRecorder{
		"a wrong token":         call(handler, http.MethodPost, "/login", "token=guess"),
		"another site's form":   call(handler, http.MethodPost, "/login", "token=secret", "Sec-Fetch-Site: cross-site"),
		"a token in a link":     call(handler, http.MethodGet, "/login?token=secret", ""),
		"a form over the limit": call(handler, http.MethodPost, "/login", "token=secret&next="+strings.Repeat("x", maxFormBytes)),
	} {
		if cookie := answer.Header().Get("Set-Cookie"); cookie != "" {
			t.Errorf("%s signs in: %s", name, cookie)
		}
	}
	demo := New(access.Source{}, Options{Verify: verifyAdmin, TokenInLink: true})
	if call(demo, http.MethodGet, "/login?token=secret", "").Header().Get("Set-Cookie") == "" {
		t.Error("the demo's link does not sign in")
	}
}

func TestEveryPageOfAnEmptyStoreSaysWhatToDo(t *testing.T) {
	s, err := store.Open(t.Context(), testbed.ClickHouse(t))
	if err != nil {
		t.Fatal(err)
	}
	set, err := services.New(t.Context(), s, services.Options{})
	if err != nil {
		t.Fatal(err)
	}
	handler := New(access.Everything(set), Options{Config: set.Config.Get, Verify: verifyAdmin})
	for _, section := range new(console).sections() {
		answer := call(handler, http.MethodGet, section.Path, "", "Authorization: Bearer secret")
		if answer.Code != http.StatusOK || !strings.Contains(answer.Body.String(), "kubetoll import") {
			t.Errorf("%s answers %d:\n%s", section.Path, answer.Code, answer.Body)
		}
	}
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	if answer := call(handler, http.MethodGet, "/?cluster=prod", "", "Authorization: Bearer secret"); answer.Code != http.StatusServiceUnavailable {
		t.Errorf("without its store, the console answers %d", answer.Code)
	}
}

func TestChartsStayInTheirPlot(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := chart{Series: make([]chartSeries, 3)}
		for _, values := range rapid.SliceOfN(rapid.SliceOfN(rapid.Int64Range(0, 1e12), 3, 3), 1, 100).Draw(t, "columns") {
			c.Columns = append(c.Columns, chartColumn{values: []float64{float64(values[0]), float64(values[1]), float64(values[2])}})
		}
		c.layOut(model.ShareText, model.ShareText)
		if len(c.Ticks) < 2 || len(c.Ticks) > 6 {
			t.Fatalf("%d ticks", len(c.Ticks))
		}
		for _, column := range c.Columns {
			bottom := 1.0
			if len(column.Segments) > 0 {
				bottom = column.Segments[0].Y
			}
			if bottom < -1e-6 || column.BarLeft < 0 || column.BarLeft+column.BarWidth > 1 {
				t.Fatalf("a column leaves the plot: %+v", column)
			}
		}
	})
}

func TestMoneyIsWrittenExactly(t *testing.T) {
	for want, got := range map[string]string{
		"$1,873.20": money("", 187320), "−€0.05": money("EUR", -5), "¥1,200": money("JPY", 1200), "1.234\u00a0KWD": money("KWD", 1234),
		"$10,000,000,000,000.00": money("USD", model.MaxMoney),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// troubled is a cluster with everything wrong at once, which no recording is.
type troubled struct{}

func (troubled) Config() *model.Config { return &model.Config{} }

func (troubled) Holdings(context.Context, string) (report.Holdings, error) {
	return report.Holdings{Clusters: []string{"prod"}}, nil
}

func (troubled) FleetHealth(context.Context, model.Interval) (fleet model.FleetHealth, _ error) {
	for i := range 300 {
		fleet.Rows = append(fleet.Rows, model.ClusterHealth{Cluster: fmt.Sprint("c", i), Score: new(69.9 + float64(i)/10), Stale: true})
	}
	return fleet, nil
}

func (troubled) Health(context.Context, string, model.Interval) (model.Health, error) {
	now, slow := time.Now(), model.Measure{Value: 2.5, Unit: model.InSeconds}
	return model.Health{
		Score:      new(69.9),
		History:    []model.HealthPoint{{At: now.Add(-time.Hour), Score: 100}, {At: now.Add(-time.Minute)}, {At: now, Score: 69.9}},
		Components: []model.ComponentHealth{{Objectives: []model.ObjectiveResult{{Status: model.StatusBreached, Observed: &slow}}}},
		Breaches:   []model.Breach{{Ongoing: true, Worst: slow, Callers: []model.CallerLoad{{User: "poller", CPUSeconds: 4, CPUPercent: 81, Heaviest: "list pods"}}}},
	}, nil
}

func (troubled) Arrivals(context.Context, []string) (diagnose.Arrivals, error) {
	return diagnose.Arrivals{At: now(), Clusters: []model.Receipts{{Cluster: "prod", Newest: now() - 10*model.Minute}}}, nil
}

func (troubled) Coverage(context.Context, string, model.Interval) (model.Coverage, error) {
	return model.Coverage{}, nil
}

func (troubled) Sources(context.Context) ([]model.SourceStatus, error) {
	return []model.SourceStatus{{Source: "eks", ReadTo: now() - 3*model.Hour, Error: "access denied"}, {Source: "gke"}}, nil
}

func (troubled) Size(context.Context, string, model.Interval, model.SizePlan) (model.Size, error) {
	return model.Size{Cluster: "prod", Components: []model.ComponentSize{{Undersized: []string{"a growing queue"}}}}, nil
}

func (troubled) ClusterStatus(context.Context, string) (diagnose.ClusterStatus, error) {
	return diagnose.ClusterStatus{StaleHours: 3}, nil
}

func (troubled) InUse(context.Context) ([]model.Progress, error) {
	return []model.Progress{{Queue: "partition 4", Waiting: 12345}}, nil
}

func (troubled) Rejects(context.Context, string, int) ([]model.StoredReject, error) {
	return []model.StoredReject{{Reject: model.Reject{Reason: "not JSON"}}}, nil
}

func (troubled) RejectCounts(context.Context) ([]model.RejectCount, error) {
	return []model.RejectCount{{Unreadable: 40, Expired: 2}}, nil
}

func TestPagesShowTrouble(t *testing.T) {
	var is troubled
	handler := New(access.Source{Holdings: is.Holdings, Size: is.Size, Clusters: &access.Clusters{
		FleetHealth: is.FleetHealth, Arrivals: is.Arrivals, Coverage: is.Coverage, Sources: is.Sources,
		Health: is.Health, Status: is.ClusterStatus, Queues: is.InUse, Rejects: is.Rejects, RejectCounts: is.RejectCounts,
	}}, Options{Config: is.Config, Verify: verifyAdmin})
	for path, wanted := range map[string][]string{
		"/health":   {`class="poor"><b id="score">69<`, "2.5 s ▲", "ongoing", "81.0%, mostly list pods", "1 to 15 of 300", "stale"},
		"/size":     {"undersized: a growing queue"},
		"/pipeline": {"hours to recompute: 3", "12,345", "not JSON", "The newest of 42", "late for 10 min", `breached">3 h`, "access denied", "never read"},
	} {
		body := call(handler, http.MethodGet, path, "", "Authorization: Bearer secret").Body.String()
		for _, want := range wanted {
			if !strings.Contains(body, want) {
				t.Errorf("%s lacks %q:\n%s", path, want, body)
			}
		}
	}
}

func TestALargeFleetsFindingsComeFromItsReviewsUnlessAskedOtherwise(t *testing.T) {
	handler := New(access.Source{
		Holdings: func(context.Context, string) (report.Holdings, error) {
			return report.Holdings{Clusters: strings.Fields("a b c d e f g h i j k")}, nil
		},
		FindingHistory: func(context.Context, model.HistoryQuery) (model.FindingHistory, error) {
			return model.FindingHistory{Rows: []model.FindingRecord{{Finding: model.Finding{User: "on-record"}}}}, nil
		},
		Findings: func(context.Context, model.FindingsQuery) (model.Findings, error) {
			return model.Findings{Rows: []model.Finding{{User: "judged-now"}}, Windows: make([]model.Extent, 1)}, nil
		},
	}, Options{Config: troubled{}.Config, Verify: verifyAdmin})
	for query, want := range map[string]string{"": "on-record", "cluster=a": "judged-now", "judge=all": "judged-now"} {
		page := call(handler, http.MethodGet, "/findings?"+query, "", "Authorization: Bearer secret").Body.String()
		if !strings.Contains(page, want) || strings.Contains(page, "hourly reviews") != (query == "") {
			t.Errorf("with %q, the page lacks %s, or is wrong about where that is from:\n%s", query, want, page)
		}
	}
}
