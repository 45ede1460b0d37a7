package diagnose_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/advise"
	"github.com/kubetoll/kubetoll/internal/services/report"
	"github.com/kubetoll/kubetoll/internal/services/servicetest"
	"github.com/kubetoll/kubetoll/internal/testbed/script"
)

func TestAHabitOutlastsItsSessions(t *testing.T) {
	t.Parallel()
	const role = "arn:aws:sts::111122223333:assumed-role/"
	w := script.NewWorkload(3, 90*model.Minute)
	sessions := func(until, every model.Micros, verb, resource, target string, caller func(session int) model.Caller) {
		for i := 0; model.Micros(i)*every < until; i++ {
			w.At(model.Micros(i)*every, script.Request("", verb, resource, target, func(r *model.Request) { r.Caller = new(caller(i)) }))
		}
	}
	sessions(w.Length, 10*model.Second, "list", "pods", "web", func(i int) model.Caller { return model.Caller{User: fmt.Sprint(role, "poller/s", i)} })
	// It has ended before the window's newest part.
	sessions(10*model.Minute, model.Second, "get", "configmaps", "web/flags", func(i int) model.Caller {
		return model.Caller{User: fmt.Sprint("ci:s", i), Principal: fmt.Sprint(role, "early/s", i)}
	})
	sessions(w.Length, 10*model.Second, "list", "secrets", "web", func(i int) model.Caller {
		return model.Caller{User: "agent", Impersonated: fmt.Sprint("gitlab:ci_job:", i), ImpersonatedGroups: []string{"gitlab:project:42"}}
	})
	// Each of these reads once in five minutes: as a role of its own under a common name, or as one of 150 lasting sessions.
	sessions(w.Length, 10*model.Second, "list", "services", "web", func(i int) model.Caller {
		return model.Caller{User: "admin:main", Principal: fmt.Sprint(role, "team-", i%30, "/main")}
	})
	sessions(w.Length, 2*model.Second, "get", "configmaps", "web/fleet", func(i int) model.Caller {
		return model.Caller{User: fmt.Sprint(role, "fleet/i-", i%150)}
	})
	r := servicetest.New(t, model.LatestTime)
	r.Config.Set(&model.Config{Proxies: []string{"agent"}})
	r.Must(r.Config.Save(t.Context()))
	r.Write(w.Requests)
	r.Settle()

	want := []string{role + "early hot-get 600", role + "poller list-polling", "gitlab:project:42 list-polling"}
	for _, requests := range []int64{0, 100} {
		found := findings(r, model.FindingsQuery{Requests: requests, Bill: new(model.Money(100_000))})
		var got []string
		for _, f := range found {
			if got = append(got, fmt.Sprint(f.Caller, " ", f.Kind)); f.Kind == "hot-get" {
				got[len(got)-1] += fmt.Sprint(" ", f.Requests)
			}
			if f.Bytes == 0 || f.Cost == 0 {
				t.Errorf("the usage of %s was not found: %+v", f.Caller, f)
			}
		}
		if slices.Sort(got); !slices.Equal(want, got) {
			t.Errorf("judged by %d requests (-want +got):\n%s", requests, cmp.Diff(want, got))
		}
		manifest, err := advise.FlowControl(found)
		if r.Must(err); !strings.Contains(string(manifest), `user: {name: "`+role+`poller/s539"}`) {
			t.Errorf("the FlowSchema lacks the newest session:\n%s", manifest)
		}
	}
	explained, err := r.Reports.Explain(t.Context(), report.ExplainQuery{ReportQuery: model.ReportQuery{Filter: model.Filter{model.DimUser: {"arn:aws:iam::111122223333:role/poller"}}}})
	if r.Must(err); len(explained.Rows) != 1 || explained.Rows[0].Requests != 540*model.OneRequest {
		t.Errorf("the poller is explained as %+v", explained.Rows)
	}
}
