package pipeline

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kubetoll/kubetoll/internal/model"
)

func TestARollUpChangesNoReportAndHidesNoLateRequest(t *testing.T) {
	const requests = 60_000
	start := model.MicrosOf(time.Date(2025, 3, 14, 9, 0, 0, 0, time.UTC))
	r := newRig(t, start+2*model.Day)
	r.write(steadyRequests(start, requests, 4*model.Hour/requests))
	r.write(steadyRequests(start+model.Day, 10, model.Hour))
	r.settle()
	report := func() model.Report {
		report, err := r.Report(t.Context(), model.ReportQuery{By: []model.Dimension{model.DimUser, model.DimDay}, Bill: new(model.Money(9999))})
		r.must(err)
		return report
	}
	before := report()
	for range 2 {
		r.must(r.RollUp(t.Context()))
		r.expect("SELECT uniqExact(batch) FROM usage_rollups", "1")
	}
	if diff := cmp.Diff(before.Rows, report().Rows); diff != "" {
		t.Error(diff)
	}

	r.write(steadyRequests(start+1, 1, 0))
	r.settle()
	if got, want := report().Total.Requests, before.Total.Requests+model.OneRequest; got != want {
		t.Errorf("after a late request: got %d millionths, want %d", got, want)
	}
	r.must(r.RollUp(t.Context()))
	r.expect("SELECT uniqExact(batch) FROM usage_rollups", "2")
}
