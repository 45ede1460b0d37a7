package finance_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/finance"
	"github.com/kubetoll/kubetoll/internal/services/servicetest"
	"github.com/kubetoll/kubetoll/internal/testbed/script"
)

// twoClusters has requests of January 2025 in "early" and in "prod", and seals at once.
func twoClusters(t *testing.T) *servicetest.Rig {
	r := servicetest.WithJanuary(t, func(c *model.Config) { c.Clusters["early"], c.Finance.SealAfterDays = c.Clusters["prod"], new(0) })
	r.Must(r.Config.Save(t.Context()))
	r.Must(r.Writer.Write(t.Context(), model.Batch{Cluster: "early", Requests: script.CallsBy("ops", "2025-01-14 09:00", 3)}))
	return r
}

func TestOneClustersFailureHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	r := twoClusters(t)
	failing := func(table string, step func() error) {
		t.Helper()
		r.Ask("ALTER TABLE " + table + " ADD CONSTRAINT crash CHECK cluster != 'early'")
		if err := step(); err == nil || !strings.Contains(err.Error(), "cluster early") {
			t.Errorf("with %s failing, the error is %v", table, err)
		}
		r.Ask("ALTER TABLE " + table + " DROP CONSTRAINT crash")
	}
	failing("runs", func() error { return r.Usage.Settle(t.Context()) })
	r.Expect("SELECT cluster, sum(cost) FROM charges GROUP BY ALL", "prod\t0.1")

	failing("statement_votes", func() error {
		result, err := r.Finance.Close(t.Context(), finance.CloseRequest{Month: "2025-01", Force: true})
		if len(result.Statements) != 1 || !result.Closed() {
			t.Errorf("the close does not say what it recorded: %+v", result)
		}
		return err
	})
	r.Expect("SELECT groupArray(cluster) FROM closed_statements", "['prod']")

	r.CloseMonth("2025-01")
	failing("seals", func() error { _, err := r.Finance.SealDue(t.Context()); return err })
	r.Expect("SELECT groupUniqArray(cluster) FROM requests", "['early']")
}

func TestAMonthThatCannotBePricedFailsNeitherOthersNorACommittedClose(t *testing.T) {
	t.Parallel()
	r := twoClusters(t)
	_, err := r.Finance.Close(t.Context(), finance.CloseRequest{Month: "2025-01", Cluster: "early", Force: true})
	r.Must(err)
	r.Ask("ALTER TABLE statement_drafts UPDATE lines = '[]' WHERE 1 SETTINGS mutations_sync = 1")
	r.Ask("TRUNCATE TABLE priced_months")

	result, err := r.Finance.Close(t.Context(), finance.CloseRequest{Month: "2025-01", Cluster: "prod", Force: true})
	if r.Must(err); !strings.Contains(fmt.Sprint(result.Notes), "altered after closing") {
		t.Errorf("the notes are %q", result.Notes)
	}
	r.Expect("SELECT cluster, sum(cost) FROM charges GROUP BY ALL", "prod\t0.1")
}

func TestACloseWhoseLastVoteGoesUnansweredSucceeds(t *testing.T) {
	t.Parallel()
	r := servicetest.WithJanuary(t)
	// A view's failure fails the insert, once the row is in the table.
	r.Ask(`CREATE MATERIALIZED VIEW lost_answer ENGINE = Null AS
		SELECT throwIf(step = 'decide' AND sleep(if(1, 0.2, 0)) = 0) AS lost FROM statement_votes`)
	result, err := r.Finance.Close(t.Context(), finance.CloseRequest{Month: "2025-01", Force: true})
	if stored := r.Ask("SELECT count() FROM closed_statements"); err != nil || stored != "1" || len(result.Before) > 0 {
		t.Errorf("with %s statements stored, the close gives %+v, %v", stored, result.Before, err)
	}
}
