package usage_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/servicetest"
	"github.com/kubetoll/kubetoll/internal/testbed/script"
)

func TestARollUpChangesNoReportAndHidesNoLateRequest(t *testing.T) {
	t.Parallel()
	const requests = 60_000
	start := model.MicrosOf(time.Date(2025, 3, 14, 9, 0, 0, 0, time.UTC))
	r := servicetest.New(t, start+2*model.Day)
	r.Write(script.SteadyRequests(start, requests, 4*model.Hour/requests))
	r.Write(script.SteadyRequests(start+model.Day, 10, model.Hour))
	r.Settle()
	report := func() model.Report {
		report, err := r.Reports.Report(t.Context(), model.ReportQuery{By: []model.Dimension{model.DimUser, model.DimDay}, Bill: new(model.Money(9999))})
		r.Must(err)
		return report
	}
	before := report()
	for range 2 {
		r.Must(r.Usage.RollUp(t.Context()))
		r.Expect("SELECT uniqExact(batch) FROM usage_rollups", "1")
	}
	if diff := cmp.Diff(before.Rows, report().Rows); diff != "" {
		t.Error(diff)
	}

	r.Write(script.SteadyRequests(start+1, 1, 0))
	r.Settle()
	if got, want := report().Total.Requests, before.Total.Requests+model.OneRequest; got != want {
		t.Errorf("after a late request: got %d millionths, want %d", got, want)
	}
	r.Must(r.Usage.RollUp(t.Context()))
	r.Expect("SELECT uniqExact(batch) FROM usage_rollups", "2")
}
