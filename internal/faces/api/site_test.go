package api

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/ground/credentials"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/export"
	"github.com/kubetoll/kubetoll/internal/services/servicetest"
	"github.com/kubetoll/kubetoll/internal/testbed/script"
)

const wholeBill = "987654"

// site is the API over two teams that poll alike, in a closed month and in the running one. All of the rival's names differ from the shop's.
type site struct {
	*servicetest.Rig
	handler http.Handler
	// closed is long past, and today is a day of the running month.
	closed model.Month
	today  model.Date
}

// A token is "admin", "viewer", or the names of teams with "+" between them.
func verifyByName(token string) (credentials.Grant, error) {
	switch token {
	case "admin", "viewer":
		return credentials.Grant{Role: credentials.Role(token)}, nil
	case "wrong":
		return credentials.Grant{}, credentials.ErrUnknownToken
	case "old":
		return credentials.Grant{}, credentials.ExpiredError{At: script.Start.Time()}
	}
	return credentials.ForTeams(strings.Split(token, "+")...), nil
}

func newSite(t *testing.T) *site {
	t.Helper()
	now := model.MicrosOf(time.Now())
	running := model.MonthOf(now, time.UTC).Interval(time.UTC)
	s := &site{Rig: servicetest.New(t, max(now, running.From+model.Hour)), closed: model.MonthOf(script.Start, time.UTC), today: model.DateOf(running.From, time.UTC)}
	w := script.NewWorkload(1, 10*model.Minute)
	w.Every(2*model.Second, script.Request(script.AccountOf("store", "till"), "list", "pods", "store/"))
	w.Every(2*model.Second, script.Request(script.AccountOf("lair", "spy"), "list", "widgets", "lair/"))
	// The rival leads top.
	w.At(9*model.Minute, script.Request(script.AccountOf("lair", "spy"), "list", "widgets", "lair/"))
	s.Config.Set(&model.Config{
		Clusters: map[string]model.Cluster{"prod": {Bill: model.Bill{PerMonth: new(decimal.RequireFromString(wholeBill))}}},
		Owners: model.Owners{Rules: []model.OwnerRule{
			// The shop's namespace is the rival's for some quiet days.
			{Namespace: "store", Team: "rival", From: model.Date(s.closed + "-10"), Until: model.Date(s.closed + "-12")},
			{Namespace: "store", Team: "shop"}, {Namespace: "lair", Team: "rival"},
		}},
		Teams: map[string]model.Team{"shop": {CostCenter: "cc-retail", Budget: new(decimal.NewFromInt(400))}, "rival": {CostCenter: "cc-covert", Parent: "syndicate", Budget: new(decimal.NewFromInt(5))}},
	})
	s.Write(w.Requests)
	s.Settle()
	_, err := s.Finance.Adjust(t.Context(), &model.Adjustment{From: "rival", To: "shop", Amount: 500, Reason: "load test"}, true)
	s.Must(err)
	s.CloseMonth(s.closed)
	for i := range w.Requests {
		w.Requests[i].Received += running.From - script.Start
		w.Requests[i].Ended += running.From - script.Start
	}
	s.Write(w.Requests)
	s.Settle()
	_, err = s.Diagnose.ReviewFindings(t.Context(), "prod", s.Clock)
	s.Must(err)
	s.handler = s.replica(0)
	return s
}

func (s *site) replica(rate float64) http.Handler {
	return New(access.Shared(access.Everything(s.Set)), Options{
		Config: s.Config.Get, Door: access.Door{Verify: verifyByName}, Rate: rate, Log: slog.New(slog.NewTextHandler(s.T.Output(), nil)),
	})
}

func get(handler http.Handler, token, path string) *httptest.ResponseRecorder {
	request, recorder := httptest.NewRequest(http.MethodGet, Base+"/"+strings.TrimPrefix(path, Base+"/"), nil), httptest.NewRecorder()
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	handler.ServeHTTP(recorder, request)
	return recorder
}

// textOf opens the files that are packed, so that what they hold can be searched.
func textOf(t *testing.T, answer *httptest.ResponseRecorder) string {
	t.Helper()
	var text strings.Builder
	content := bytes.NewReader(answer.Body.Bytes())
	switch answer.Header().Get("Content-Type") {
	case export.ContentType(model.XLSX):
		archive, err := zip.NewReader(content, content.Size())
		must(t, err)
		for _, file := range archive.File {
			part, err := fs.ReadFile(archive, file.Name)
			must(t, err)
			text.Write(part)
		}
	case export.ContentType(model.Parquet):
		rows, err := parquet.Read[any](content, content.Size())
		must(t, err)
		fmt.Fprint(&text, rows)
	default:
		return answer.Body.String()
	}
	return text.String()
}

func decoded[T any](t *testing.T, content []byte) (value T) {
	t.Helper()
	must(t, json.Unmarshal(content, &value))
	return value
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
