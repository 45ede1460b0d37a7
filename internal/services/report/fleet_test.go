package report_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/servicetest"
	"github.com/kubetoll/kubetoll/internal/testbed/script"
)

func TestAFleetsReportHasEachClustersOwnRows(t *testing.T) {
	t.Parallel()
	r := servicetest.New(t, script.Instant("2025-01-16 12:00"))
	config := servicetest.CentConfig(func(c *model.Config) { c.Timezone = "Asia/Kolkata" })
	random := rand.New(rand.NewPCG(5, 5))
	var batches []model.Batch
	for i := range 9 {
		// Some have the same days, and so share their reads.
		batch := model.Batch{Cluster: fmt.Sprint("c", i)}
		for _, at := range []string{"2025-01-14 09:00", "2025-01-15 19:00", "2025-01-16 09:00"}[i%3/2:] {
			batch.Requests = append(batch.Requests, script.CallsBy([]string{"ops", "shop", "web"}[random.IntN(3)], at, 1+random.IntN(20))...)
		}
		batches, config.Clusters[batch.Cluster] = append(batches, batch), config.Clusters["prod"]
	}
	r.Config.Set(config)
	r.Must(errors.Join(r.Config.Save(t.Context()), r.Writer.Write(t.Context(), batches...)))
	r.Settle()
	for _, by := range []model.Dimension{model.DimTeam, model.DimUser, model.DimHour} {
		query := model.ReportQuery{By: []model.Dimension{model.DimCluster, by}}
		fleet, err := r.Reports.Report(t.Context(), query)
		r.Must(err)
		for _, batch := range batches {
			query.Filter = model.Filter{model.DimCluster: {batch.Cluster}}
			alone, err := r.Reports.Report(t.Context(), query)
			r.Must(err)
			own := slices.DeleteFunc(slices.Clone(fleet.Rows), func(row model.ReportRow) bool { return row.Values[0] != batch.Cluster })
			if int(alone.Total.Cost) != len(batch.Requests) || !slices.EqualFunc(own, alone.Rows, func(a, b model.ReportRow) bool {
				return slices.Equal(a.Values, b.Values) && a.Quantities == b.Quantities && a.Cost == b.Cost
			}) {
				t.Errorf("by %s, the fleet has %+v, and the cluster alone %+v", by, own, alone.Rows)
			}
		}
	}
	r.Expect("SELECT sum(cost) * 100 FROM charges", r.Ask("SELECT count() FROM requests"))
}

func TestQuestionsThatWaitedTogetherShareTheirReadsAndNoneGetsAnOlderOne(t *testing.T) {
	t.Parallel()
	r := servicetest.WithJanuary(t)
	var queries []model.ReportQuery
	for _, by := range []model.Dimension{model.DimTeam, model.DimDay, model.DimUser, model.DimDriver} {
		for _, filter := range []model.Filter{nil, {model.DimNamespace: {"ops"}}, {model.DimVerb: {"get"}}, {model.DimCluster: {"other"}}} {
			queries = append(queries, model.ReportQuery{Month: "2025-01", By: []model.Dimension{by}, Filter: filter, Gaps: true, Compare: &model.Comparison{}})
		}
	}
	answers := func(askedAt time.Time) string {
		var all []model.Report
		for _, query := range queries {
			query.AskedAt = askedAt
			report, err := r.Reports.Answer(t.Context(), query)
			r.Must(err)
			all = append(all, report)
		}
		text, err := json.Marshal(all)
		r.Must(err)
		return string(text)
	}
	askedAt, before := time.Now(), answers(time.Time{})
	if answers(askedAt) != before {
		t.Fatal("sharing changed an answer")
	}
	r.Write(script.CallsBy("ops", "2025-01-20 10:30", 5))
	r.Settle()
	queries = queries[:1]
	if shared, fresh := answers(askedAt), answers(time.Time{}); shared == fresh {
		t.Error("one who had been waiting did not share the earlier read")
	} else if answers(time.Now()) != fresh {
		t.Error("a new question was answered from an earlier read")
	}
}

func TestHoursWhoseUsageLagsAreNotCalledEmpty(t *testing.T) {
	t.Parallel()
	r := servicetest.WithJanuary(t)
	r.Write(script.CallsBy("ops", "2025-01-14 12:00", 1))
	r.Settle()
	r.Write(script.CallsBy("ops", "2025-01-14 10:30", 3601))
	notes, err := r.Reports.Gaps(t.Context(), nil, model.Interval{From: script.Instant("2025-01-01 00:00"), To: script.Instant("2025-02-01 00:00")})
	if r.Must(err); len(notes) != 1 || !strings.Contains(notes[0], "2 hours lags") {
		t.Errorf("the notes are %q", notes)
	}
}
