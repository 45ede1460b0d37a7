package pipeline

import (
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
)

func (r *rig) sealDue() int {
	r.t.Helper()
	sealed, err := r.SealDue(r.t.Context())
	r.must(err)
	return len(sealed)
}

func TestSealingDropsRequestsAndLosesNoCorrection(t *testing.T) {
	r := newBooksRig(t)
	evidence := model.Batch{
		Cluster: "prod",
		Spans:   []model.Span{{Start: instant("2025-01-14 09:00"), End: instant("2025-01-14 09:01"), WireBytes: 5}},
		Scrapes: []model.Scrape{{Component: model.APIServer, Instance: "a", At: instant("2025-01-14 09:00")}},
	}
	r.must(r.Write(t.Context(), evidence, model.Batch{Cluster: "open", Requests: callsBy("ops", "2025-01-14 09:00", 2)}))
	_, err := r.Close(t.Context(), CloseRequest{Month: "2025-01", Cluster: "prod", Force: true})
	r.must(err)
	frozen := r.exported("2025-01")

	// These are neither settled nor booked when the seal comes.
	r.write(callsBy("shop", "2025-01-20 09:00", 5))
	if r.clock += 90*model.Day - model.Second; r.sealDue() != 0 {
		t.Fatal("sealed too early")
	}
	if r.clock += model.Second; r.sealDue() != 1 || r.sealDue() != 0 {
		t.Fatal("not sealed once")
	}
	const facts = "SELECT (SELECT groupArray(cluster) FROM requests), (SELECT count() FROM span_facts), (SELECT count() FROM scrapes)"
	r.expect(facts, "['open','open']\t0\t0")

	r.write(callsBy("web", "2025-01-21 09:00", 3))
	r.must(r.Write(t.Context(), evidence))
	if r.expect(facts, "['open','open']\t0\t0"); r.Discarded() != 3 {
		t.Errorf("%d requests count as discarded", r.Discarded())
	}

	r.config.Store(centConfig(sharingOps))
	amended, err := r.Amend(t.Context(), []model.Month{"2025-01"}, "prod", false)
	if r.must(err); len(amended.Notes) != 1 || amended.Total() != 5 {
		t.Errorf("amending a sealed month gives %+v", amended)
	}
	r.close("2025-02")
	r.expectPosted("amends = '2025-01'", "shop 0.05")
	if r.exported("2025-01") != frozen {
		t.Error("the statement changed")
	}
}

func TestSealingKeepsWhatTheNextMonthNeeds(t *testing.T) {
	// January ends at 18:30 UTC, in the middle of an hour.
	r := newBooksRig(t, func(c *model.Config) { c.Timezone, c.Finance.SealAfterDays = "Asia/Kolkata", new(0) })
	watch := callsBy("web", "2025-01-31 10:00", 1)
	watch[0].Ended, watch[0].Call = instant("2025-02-01 02:00"), &model.Call{Verb: "watch", Version: "v1", Resource: "pods", Traits: model.InitialEvents}
	r.write(watch)
	r.write(callsBy("shop", "2025-01-31 18:10", 2))
	r.write(callsBy("shop", "2025-01-31 18:40", 4))
	r.close("2025-01")
	r.sealDue()
	r.expect("SELECT count(), countIf(verb = 'watch') FROM requests", "7\t1")

	before := r.ask(usageDigest)
	r.ask("INSERT INTO changes SELECT grain, cluster, start, 1, kinds FROM changes")
	r.settle()
	r.expect(usageDigest, before)
	r.close("2025-02")
	r.expectPosted("month = '2025-02'", "shop 0.04")
}

func TestAnInterruptedSealIsFinished(t *testing.T) {
	r := newBooksRig(t, func(c *model.Config) { c.Finance.SealAfterDays = new(0) })
	r.close("2025-01")
	r.ask("ALTER TABLE seals ADD CONSTRAINT crash CHECK step = 1")
	if _, err := r.SealDue(t.Context()); err == nil {
		t.Fatal("the seal was recorded")
	}
	r.expect("SELECT count() FROM requests", "10")
	r.ask("ALTER TABLE seals DROP CONSTRAINT crash")
	r.config.Store(centConfig())
	r.sealDue()
	r.expect("SELECT count() FROM requests", "0")
	r.expect(totalRequests, "10")
}
