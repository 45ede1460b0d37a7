package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/model"
)

// stubbed is an API whose only answer is report.
func stubbed(rate float64, report func(context.Context, model.ReportQuery) (model.Report, error)) http.Handler {
	return New(access.Source{Report: report}, Options{
		Config: func() *model.Config { return &model.Config{} }, Door: access.Door{Verify: verifyByName}, Root: "/costs", Rate: rate,
	})
}

func reportOf(count int) model.Report {
	report := model.Report{By: []model.Dimension{model.DimNamespace}, Period: model.Month("2026-11").Interval(time.UTC)}
	for i := range count {
		report.Rows = append(report.Rows, model.ReportRow{Values: []string{fmt.Sprint("ns-", i)}, Cost: model.Money(count - i)})
	}
	return report
}

func TestAProblemNamesItsCause(t *testing.T) {
	handler := stubbed(0, func(_ context.Context, query model.ReportQuery) (model.Report, error) {
		if query.Filter[model.DimCluster] != nil {
			return model.Report{}, errors.New("the store choked on the rival's name")
		}
		return reportOf(2000), nil
	})
	for call, want := range map[string]string{
		" report":                 "401 Authorization: Bearer",
		"wrong report":            "401 unknown, or was revoked",
		"old report":              "401 expired at 2017-03-01 00:00 UTC",
		"shop report?team=rival":  "403 only the team shop",
		"shop health":             "403 whole clusters",
		"admin sql":               "404 /costs/api/v1/openapi.json",
		"admin report?month=soon": "400 month: ",
		"admin report?month=2026-11&from=2026-11":                  "400 either month, or from and to",
		"admin report?month=2026-11&month=2026-1":                  "400 month is given twice",
		"admin report?month=2026-11&period=2026":                   "400 takes the place of month",
		"admin report?teams=shop":                                  `400 no parameter "teams": use month, `,
		"admin report?by=colour":                                   `400 unknown dimension "colour"`,
		"admin report?top=many":                                    "400 a whole number",
		"admin report?format=table":                                "400 use csv, json",
		"admin report?format=csv&limit=5":                          "400 comes whole",
		"admin report?limit=0":                                     "400 between 1 and",
		"admin report?cursor=3":                                    "400 follow `next`",
		"admin report?user=%zz":                                    "400 cannot be read",
		"admin export":                                             "400 month is missing",
		"admin report?by=namespace,hour":                           "422 2000 rows for each of 720",
		"admin report?period=2020..2026":                           "422 may have 5 years",
		"admin report?from=2020-01-01&to=2026-01-01":               "422 may have 5 years",
		"admin explain?name=shop&month=2026-11&compare=2010..2025": "422 may have 5 years",
		"admin report?cluster=prod":                                "503 log has the cause",
		"admin report?user=" + strings.Repeat("x", maxURLBytes):    "414 8192",
	} {
		token, path, _ := strings.Cut(call, " ")
		status, detail, _ := strings.Cut(want, " ")
		answer := get(handler, token, path)
		got := decoded[problem](t, answer.Body.Bytes())
		if fmt.Sprint(answer.Code) != status || got.Status != answer.Code || !strings.Contains(got.Detail, detail) ||
			strings.Contains(got.Detail, "--") || answer.Header().Get("Content-Type") != problemType {
			t.Errorf("%.60s gives %d %+v, want %s", call, answer.Code, got, want)
		}
	}
	for _, path := range []string{"report?by=namespace,day", "report?cost_center=a&cost-center=b", "report?month=", "report?period=2022..2026", "report?from=2001-01-01", "report?to=2026-01-01"} {
		if answer := get(handler, "admin", path); answer.Code != http.StatusOK {
			t.Errorf("%s gives %s", path, answer.Body)
		}
	}
}

type listPage struct {
	Rows []struct{ Namespace string }
	Next string
}

func TestPagesHoldEachRowOnceWhileCostsMove(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		count, limit := rapid.IntRange(0, 30).Draw(rt, "rows"), rapid.IntRange(1, 12).Draw(rt, "limit")
		var asked int
		handler := stubbed(0, func(context.Context, model.ReportQuery) (model.Report, error) {
			report := reportOf(count)
			if asked++; asked > 1 {
				slices.Reverse(report.Rows)
			}
			return report, nil
		})
		var seen int
		for link := fmt.Sprint("/costs/api/v1/report?limit=", limit); link != ""; {
			answer := get(handler, "admin", strings.TrimPrefix(link, "/costs"))
			page := decoded[listPage](t, answer.Body.Bytes())
			for _, row := range page.Rows {
				if seen++; row.Namespace != fmt.Sprint("ns-", seen-1) {
					rt.Fatalf("row %d is %s", seen, row.Namespace)
				}
			}
			if link = page.Next; len(page.Rows) > limit || answer.Header().Get("X-Total-Count") != fmt.Sprint(count) || !strings.Contains(answer.Header().Get("Link"), link) {
				rt.Fatalf("a page of %d rows has the headers %v", len(page.Rows), answer.Header())
			}
		}
		if seen != count {
			rt.Fatalf("the pages hold %d rows", seen)
		}
	})
}

func TestAnotherReplicaGoesOnOnlyFromTheSameAnswer(t *testing.T) {
	replica := func(rows int) http.Handler {
		return stubbed(0, func(_ context.Context, query model.ReportQuery) (model.Report, error) {
			return reportOf(rows - len(query.Filter)), nil
		})
	}
	first := replica(5)
	next := strings.TrimPrefix(decoded[listPage](t, get(first, "admin", "report?limit=3").Body.Bytes()).Next, "/costs")
	if page := decoded[listPage](t, get(replica(5), "admin", next).Body.Bytes()); len(page.Rows) != 2 {
		t.Errorf("the same answer gives the page %+v", page)
	}
	if answer := get(replica(6), "admin", next); answer.Code != http.StatusConflict {
		t.Errorf("a changed answer gives %s", answer.Body)
	}
	if answer := get(first, "shop", next); answer.Code != http.StatusConflict {
		t.Errorf("an admin's cursor gives a team %s", answer.Body)
	}
}

func TestOneCallerCannotCrowdOutAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var running atomic.Int64
		handler := stubbed(2, func(_ context.Context, query model.ReportQuery) (model.Report, error) {
			if query.Month != "" {
				running.Add(1)
				time.Sleep(time.Minute)
			}
			return model.Report{}, nil
		})
		statuses := make(chan int, 2*burstSeconds)
		for range cap(statuses) {
			go func() { statuses <- get(handler, "shop", "report?month=2026-11").Code }()
		}
		synctest.Wait()
		if answer := get(handler, "shop", "report"); answer.Code != http.StatusTooManyRequests || answer.Header().Get("Retry-After") != "1" {
			t.Errorf("a call past the rate gives %d %v", answer.Code, answer.Header())
		}
		if answer := get(handler, "rival", "report"); answer.Code != http.StatusOK || running.Load() != answersAtOnce {
			t.Errorf("another caller gets %d, while %d answers are made", answer.Code, running.Load())
		}
		counts := map[int]int{}
		for range cap(statuses) {
			counts[<-statuses]++
		}
		if counts[http.StatusOK] != answersAtOnce || counts[http.StatusTooManyRequests] != cap(statuses)-answersAtOnce {
			t.Errorf("the slow calls end as %v", counts)
		}
		if answer := get(handler, "shop", "report"); answer.Code != http.StatusOK {
			t.Errorf("after waiting, a call gives %d", answer.Code)
		}
	})
}
