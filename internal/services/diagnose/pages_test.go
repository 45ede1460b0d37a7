package diagnose_test

import (
	"fmt"
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/servicetest"
	"github.com/kubetoll/kubetoll/internal/testbed/script"
)

// unevenDays has a busy hour on its first day, and on its second a quieter one with a burst over many objects.
func unevenDays(t *testing.T) *servicetest.Rig {
	w := script.NewWorkload(1, 3*model.Day)
	app := script.AccountOf("web", "app")
	w.Between(0, model.Hour, 5*model.Second, script.Request(app, "list", "pods", "web/"))
	for i := range 300 {
		w.At(model.Day+model.Micros(i)*model.Second/10, script.Request(app, "update", "configmaps", fmt.Sprint("web/flags-", i)))
	}
	w.At(2*model.Day+model.Hour, script.Request(app, "get", "pods", "web/cart"))
	return servicetest.Settled(t, w.Requests)
}

func TestAPeriodHoldsWhatItsDaysDo(t *testing.T) {
	t.Parallel()
	r := unevenDays(t)
	whole := model.Interval{From: script.Start, To: script.Start + 3*model.Day}
	t.Run("size", func(t *testing.T) {
		month, err := r.Diagnose.Size(t.Context(), "prod", whole, model.SizePlan{})
		r.Must(err)
		peaks := map[model.SizeInput]float64{}
		for from := whole.From; from < whole.To; from += model.Day {
			day, err := r.Diagnose.Size(t.Context(), "prod", model.Interval{From: from, To: from + model.Day}, model.SizePlan{})
			r.Must(err)
			for _, figure := range day.Inputs {
				peaks[figure.Input] = max(peaks[figure.Input], figure.Amount.Value)
			}
		}
		if peaks[model.ConfigMaps] != 300 || peaks[model.WriteRate] != 5 {
			t.Errorf("the days' peaks are %v", peaks)
		}
		for _, figure := range month.Inputs {
			if figure.Amount.Value < peaks[figure.Input] {
				t.Errorf("the period has %v of %s, and one of its days %v", figure.Amount.Value, figure.Input, peaks[figure.Input])
			}
		}
	})
	t.Run("findings", func(t *testing.T) {
		count := func(query model.FindingsQuery) string {
			query.Period = whole
			found, err := r.Diagnose.Findings(t.Context(), query)
			r.Must(err)
			return fmt.Sprint(len(found.Rows) > 0, found.Windows[0].From == whole.From, found.Shortened)
		}
		for want, query := range map[string]model.FindingsQuery{
			"false false false": {Window: model.Day},
			"true true false":   {Window: model.Day, Requests: 10, Reach: 5000},
			"false false true":  {Window: model.Hour, Reach: 1},
		} {
			if got := count(query); got != want {
				t.Errorf("%+v has findings, covers the period and is shortened: %s, want %s", query, got, want)
			}
		}
	})
}

func TestArrivalsIgnoreTheFutureAndKnowClustersWithoutRequests(t *testing.T) {
	t.Parallel()
	w := script.NewWorkload(1, model.Day)
	get := script.Request(script.AccountOf("web", "app"), "get", "pods", "web/cart")
	w.Between(0, 10*model.Minute, model.Minute, get)
	w.At(70*model.Minute, get)
	r := servicetest.New(t, script.Start+10*model.Minute)
	r.Write(w.Requests)
	r.Must(r.Writer.Write(t.Context(), model.Batch{Cluster: "garbled", Rejects: []model.Reject{{Reason: "not JSON"}}}))
	status, err := r.Diagnose.ClusterStatus(t.Context(), "prod")
	r.Must(err)
	if age := r.Clock - status.To; age < 0 || age > model.Minute || len(status.Minutes) != 10 {
		t.Errorf("the newest request is %d µs old, and %d minutes have requests", age, len(status.Minutes))
	}
	arrivals, err := r.Diagnose.Arrivals(t.Context(), []string{"new"})
	r.Must(err)
	var got []string
	for _, c := range arrivals.Clusters {
		got = append(got, fmt.Sprint(c.Cluster, " ", c.Newest != 0, c.Ahead != 0, c.Rejected))
	}
	if want := "[garbled false false 1 new false false 0 prod true true 0]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}
