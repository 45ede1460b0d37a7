package finance_test

import (
	"fmt"
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/finance"
	"github.com/kubetoll/kubetoll/internal/services/servicetest"
	"github.com/kubetoll/kubetoll/internal/testbed/script"
	"github.com/kubetoll/kubetoll/internal/testbed/storetest"
)

func TestSealingDropsRequestsAndLosesNoCorrection(t *testing.T) {
	t.Parallel()
	r := servicetest.WithJanuary(t)
	evidence := model.Batch{
		Cluster: "prod",
		Spans:   []model.Span{{Start: script.Instant("2025-01-14 09:00"), End: script.Instant("2025-01-14 09:01"), WireBytes: 5}},
		Scrapes: []model.Scrape{{Component: model.APIServer, Instance: "a", At: script.Instant("2025-01-14 09:00")}},
	}
	r.Must(r.Writer.Write(t.Context(), evidence, model.Batch{Cluster: "open", Requests: script.CallsBy("ops", "2025-01-14 09:00", 2)}))
	_, err := r.Finance.Close(t.Context(), finance.CloseRequest{Month: "2025-01", Cluster: "prod", Force: true})
	r.Must(err)
	frozen := r.Exported("2025-01")

	// These are neither settled nor booked when the seal comes.
	r.Write(script.CallsBy("shop", "2025-01-20 09:00", 5))
	if r.Clock += 90*model.Day - model.Second; r.SealDue() != 0 {
		t.Fatal("sealed too early")
	}
	if r.Clock += model.Second; r.SealDue() != 1 || r.SealDue() != 0 {
		t.Fatal("not sealed once")
	}
	const facts = "SELECT (SELECT groupArray(cluster) FROM requests), (SELECT count() FROM span_facts), (SELECT count() FROM scrapes)"
	r.Expect(facts, "['open','open']\t0\t0")

	r.Write(script.CallsBy("web", "2025-01-21 09:00", 3))
	r.Must(r.Writer.Write(t.Context(), evidence))
	if r.Expect(facts, "['open','open']\t0\t0"); r.Writer.Discarded() != 3 {
		t.Errorf("%d requests count as discarded", r.Writer.Discarded())
	}

	r.Config.Set(servicetest.CentConfig(servicetest.SharingOps))
	amended, err := r.Finance.Amend(t.Context(), []model.Month{"2025-01"}, "prod", false)
	if r.Must(err); len(amended.Notes) != 1 || amended.Total() != 5 {
		t.Errorf("amending a sealed month gives %+v", amended)
	}
	r.CloseMonth("2025-02")
	r.ExpectPosted("amends = '2025-01'", "shop 0.05")
	if r.Exported("2025-01") != frozen {
		t.Error("the statement changed")
	}
}

func TestSealingKeepsWhatTheNextMonthNeeds(t *testing.T) {
	t.Parallel()
	// January ends at 18:30 UTC, in the middle of an hour.
	r := servicetest.WithJanuary(t, func(c *model.Config) { c.Timezone, c.Finance.SealAfterDays = "Asia/Kolkata", new(0) })
	watch := script.CallsBy("web", "2025-01-31 10:00", 1)
	watch[0].Ended, watch[0].Call = script.Instant("2025-02-01 02:00"), &model.Call{Verb: "watch", Version: "v1", Resource: "pods", Traits: model.InitialEvents}
	r.Write(watch)
	r.Write(script.CallsBy("shop", "2025-01-31 18:10", 2))
	r.Write(script.CallsBy("shop", "2025-01-31 18:40", 4))
	r.CloseMonth("2025-01")
	r.SealDue()
	r.Expect("SELECT count(), countIf(verb = 'watch') FROM requests", "7\t1")

	before := r.Ask(storetest.UsageDigest)
	r.Ask("INSERT INTO changes (grain, cluster, start, facts, kinds) SELECT grain, cluster, start, 1, kinds FROM changes")
	r.Settle()
	r.Expect(storetest.UsageDigest, before)
	r.CloseMonth("2025-02")
	r.ExpectPosted("month = '2025-02'", "shop 0.04")
}

func TestAnInterruptedSealIsFinished(t *testing.T) {
	t.Parallel()
	r := servicetest.WithJanuary(t, func(c *model.Config) { c.Finance.SealAfterDays = new(0) })
	r.CloseMonth("2025-01")
	r.Ask("ALTER TABLE seals ADD CONSTRAINT crash CHECK step = 1")
	if _, err := r.Finance.SealDue(t.Context()); err == nil {
		t.Fatal("the seal was recorded")
	}
	r.Expect("SELECT count() FROM requests", "10")
	r.Ask("ALTER TABLE seals DROP CONSTRAINT crash")
	r.Config.Set(servicetest.CentConfig())
	r.SealDue()
	r.Expect("SELECT count() FROM requests", "0")
	r.Expect(storetest.TotalRequests, "10")
}

func TestTheCensusOutlastsASealedMonthsRequests(t *testing.T) {
	t.Parallel()
	r := servicetest.WithJanuary(t)
	on := func(time, verb string, count int) []model.Request {
		requests := script.CallsBy("web", time, count)
		for i := range requests {
			if requests[i].Call = (&model.Call{Verb: verb, Version: "v1", Resource: "secrets"}); verb == "create" {
				requests[i].Name, requests[i].ResponseBytes = fmt.Sprint("key-", i), 5000
			}
		}
		return requests
	}
	r.Write(on("2025-01-15 09:00", "create", 20))
	r.CloseMonth("2025-01")
	r.Clock += 90 * model.Day
	r.SealDue()
	r.Write(on("2025-03-15 09:00", "list", 1))
	r.Settle()
	r.Expect("SELECT count() FROM requests", "1")
	r.Expect("SELECT round(sum(bytes) / 5000, -1), round(sum(byte_hours) / 3750, -1) FROM current_usage WHERE quarter >= '2025-03-01'", "20\t20")
}
