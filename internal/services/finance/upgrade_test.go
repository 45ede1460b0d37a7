package finance_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/servicetest"
	"github.com/kubetoll/kubetoll/internal/testbed"
	"github.com/kubetoll/kubetoll/internal/testbed/script"
)

// asVersion makes all stored usage look like another release's, whose digests and summaries differed too.
func asVersion(r *servicetest.Rig, attribution int) {
	r.Ask(fmt.Sprintf("ALTER TABLE runs UPDATE attribution = %d, inputs = inputs + 1, summary_digest = summary_digest + 1 WHERE 1 SETTINGS mutations_sync = 1", attribution))
	r.Ask(fmt.Sprintf("ALTER TABLE priced_months UPDATE attribution = %d WHERE 1 SETTINGS mutations_sync = 1", attribution))
	r.Clock += model.Hour
}

// threeMonths has an open December, a closed January whose first hour builds on it, and an open February.
func threeMonths(t *testing.T) *servicetest.Rig {
	r := servicetest.WithJanuary(t)
	for _, at := range []string{"2024-12-31 23:00", "2025-01-01 00:00", "2025-01-14 10:00", "2025-02-03 09:00"} {
		r.Write(script.CallsBy("ops", at, 2))
	}
	r.Must(r.Config.Save(t.Context()))
	r.CloseMonth("2025-01")
	return r
}

const (
	januaryRuns  = "SELECT sum(run) FROM current_runs WHERE toYYYYMM(start) = 202501"
	openVersions = "SELECT groupUniqArray(attribution) FROM runs FINAL WHERE toYYYYMM(start) != 202501"
)

func TestAnUpgradeRedoesOpenMonthsAndCorrectsNoClosedOne(t *testing.T) {
	t.Parallel()
	r := threeMonths(t)
	asVersion(r, model.AttributionVersion-1)
	closed, current := r.Ask(januaryRuns), fmt.Sprint([]int{model.AttributionVersion})
	if stale, err := r.Usage.StaleHours(t.Context(), model.Interval{}); stale["prod"] != 2 || err != nil {
		t.Errorf("%v hours are stale (%v), want December's and February's", stale, err)
	}
	if revisions := r.CloseMonth("2025-02").Revisions; len(revisions) > 0 {
		t.Errorf("the upgrade made January change: %+v", revisions)
	}
	r.Expect(openVersions, current)
	r.Expect("SELECT groupUniqArray(attribution) FROM priced_months FINAL", current)
	r.Must(r.Usage.Force(t.Context()))
	r.Expect(januaryRuns, closed)

	// A late request redoes its own hour and day, and no other.
	r.Write(script.CallsBy("shop", "2025-01-14 09:30", 5))
	r.CloseMonth("2025-03")
	r.ExpectPosted("amends = '2025-01'", "shop 0.05")
	older := fmt.Sprintf("SELECT count() FROM runs FINAL WHERE attribution < %d", model.AttributionVersion)
	r.Expect(older, "3")

	r.Clock += model.Hour
	amended, err := r.Finance.Amend(t.Context(), []model.Month{"2025-01"}, "", false)
	if r.Must(err); !strings.Contains(fmt.Sprint(amended.Notes), "this release's attribution") {
		t.Errorf("amending notes %q", amended.Notes)
	}
	r.Expect(older, "0")
}

func TestANewerReleasesUsageIsLeftAloneUntilForced(t *testing.T) {
	t.Parallel()
	r := threeMonths(t)
	asVersion(r, model.AttributionVersion+1)
	const everything = "SELECT (SELECT sum(run) FROM current_runs), (SELECT sum(version) FROM priced_months FINAL)"
	before, closed := r.Ask(everything), r.Ask(januaryRuns)
	r.Write(script.CallsBy("ops", "2025-02-03 09:30", 1))
	if err := r.Usage.Settle(t.Context()); err == nil || !strings.Contains(err.Error(), "recompute --force") {
		t.Errorf("settling gives %v", err)
	}
	background, stop := context.WithCancel(t.Context())
	var worker sync.WaitGroup
	worker.Go(func() { r.Usage.KeepFresh(background) })
	testbed.Eventually(t, "a pass in the background", func() error {
		if !r.Usage.FreshAt().Equal(r.Now()) {
			return errors.New("none has succeeded")
		}
		return nil
	})
	stop()
	worker.Wait()
	r.Expect(everything, before)

	r.Must(errors.Join(r.Usage.Force(t.Context()), r.Reports.ForceCharges(t.Context()), r.Usage.Settle(t.Context())))
	r.Expect(openVersions, fmt.Sprint([]int{model.AttributionVersion}))
	r.Expect(januaryRuns, closed)
	r.Expect("SELECT sum(cost) FROM charges WHERE month = '2025-02'", "0.03")
}
