package report_test

import (
	"slices"
	"testing"

	"github.com/kubetoll/kubetoll/ingest/logfile"
	"github.com/kubetoll/kubetoll/ingest/metrics"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/recordings"
	"github.com/kubetoll/kubetoll/internal/services/servicetest"
	"github.com/kubetoll/kubetoll/internal/testbed/script"
)

func TestCoverageOfARecordingIsWholeOnlyWithItsLog(t *testing.T) {
	t.Parallel()
	r := servicetest.New(t, model.LatestTime-model.Day)
	var hour model.Micros
	_, err := r.Writer.ImportScrapes(t.Context(), "prod", func(emit func(model.Scrape) error) error {
		return metrics.ReadDir(recordings.Path("mixed", "metrics"), func(scrape model.Scrape) error {
			hour = scrape.At.Floor(model.Hour)
			return emit(scrape)
		}, func(model.Reject) {})
	})
	r.Must(err)
	coverage := func() model.Coverage {
		r.Settle()
		coverage, err := r.Reports.Coverage(t.Context(), "prod", model.Interval{})
		r.Must(err)
		return coverage
	}
	if got := coverage(); got.Expected < 1000 || got.Missing != got.Expected || got.SilentHours != 1 {
		t.Errorf("without the log: %+v", got)
	}

	sources, err := logfile.PathSources(recordings.Path("mixed", "audit.log.gz"))
	r.Must(err)
	_, err = r.Writer.ImportLogs(t.Context(), "prod", sources, nil)
	r.Must(err)
	if got := coverage(); len(got.Warnings()) > 0 || *got.Percent() != 100 || got.Expected < got.Held*8/10 {
		t.Errorf("with the log: %+v", got)
	}

	r.Write(script.SteadyRequests(hour+2*model.Hour, 3, model.Second))
	if got := coverage(); got.ComparedHours != 1 || !slices.Equal([]bool{false, true, false}, []bool{got.Hours[0].Silent(), got.Hours[1].Silent(), got.Hours[2].Silent()}) {
		t.Errorf("with an hour left out: %+v", got)
	}
}

func TestScrapesJustPastALogAreNoLossButLaterOnesAre(t *testing.T) {
	t.Parallel()
	const start = 1741953600*model.Second + 10*model.Minute
	r := servicetest.New(t, start+model.Day)
	r.Write(script.SteadyRequests(start, 601, model.Second))
	missingUpTo := func(end model.Micros) int64 {
		batch := model.Batch{Cluster: "prod"}
		for at := start - model.ScrapeMargin; at <= end; at += model.Minute {
			requests := float64((at - start + model.Hour) / model.Second)
			batch.Scrapes = append(batch.Scrapes, model.Scrape{
				Component: model.APIServer, Instance: "a", At: at, ProcessStart: start - model.Hour,
				Readings: []model.Reading{{Signal: model.AuditEvents, Value: requests}, {Signal: model.AuditedRequests, Value: requests}},
			})
		}
		r.Must(r.Writer.Write(t.Context(), batch))
		r.Settle()
		coverage, err := r.Reports.Coverage(t.Context(), "prod", model.Interval{})
		r.Must(err)
		return coverage.Missing
	}
	if near, far := missingUpTo(start+12*model.Minute), missingUpTo(start+30*model.Minute); near != 0 || far != 1199 {
		t.Errorf("%d and %d requests are missing, want 0 and 1199", near, far)
	}
}
