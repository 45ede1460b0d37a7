package finance_test

import (
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/servicetest"
	"github.com/kubetoll/kubetoll/internal/testbed/script"
	"github.com/kubetoll/kubetoll/internal/testbed/storetest"
)

func TestRetentionDropsOldFactsAndKeepsTheirBill(t *testing.T) {
	t.Parallel()
	r := servicetest.WithJanuary(t)
	r.Write(script.CallsBy("shop", "2025-01-20 09:00", 5))
	r.Write(script.CallsBy("shop", "2025-06-08 09:00", 2))
	const held = "SELECT count() FROM requests"
	expire := func(want string) {
		t.Helper()
		r.Must(r.Finance.Expire(t.Context()))
		r.Expect(held, want)
	}
	r.Settle()
	r.Clock += 2 * model.Hour
	expire("17")

	// Facts stay until usage holds them, and for an hour more.
	r.Config.Set(servicetest.CentConfig(func(c *model.Config) { c.RetentionDays = new(30) }))
	r.Write(script.CallsBy("web", "2025-01-20 09:30", 1))
	expire("8")
	r.Settle()
	expire("8")
	r.Clock += 2 * model.Hour
	expire("2")

	before := r.Ask(storetest.UsageDigest)
	r.Write(script.CallsBy("web", "2025-01-14 09:30", 3))
	if r.Expect(held, "2"); r.Writer.Discarded() != 3 {
		t.Errorf("%d late requests count as discarded", r.Writer.Discarded())
	}
	r.Must(r.Usage.Force(t.Context()))
	r.Expect(storetest.UsageDigest, before)
	r.CloseMonth("2025-01")
	r.ExpectPosted("true", "ops 0.1, shop 0.05, web 0.01")

	// A log from before all that is stored can still be imported.
	r.Write(script.CallsBy("ops", "2024-11-02 09:00", 4))
	r.Settle()
	r.Clock += 2 * model.Hour
	// It expires only with all that lies between it and the expired time.
	r.Write(script.CallsBy("ops", "2024-12-02 09:00", 1))
	expire("7")
	r.Settle()
	r.Clock += 2 * model.Hour
	expire("2")
	r.Expect(storetest.TotalRequests, "23")
}
