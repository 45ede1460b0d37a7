package diagnose_test

import (
	"bytes"
	"encoding/json"
	"math"
	"testing"

	"github.com/shopspring/decimal"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"github.com/kubetoll/kubetoll/ingest/logfile"
	"github.com/kubetoll/kubetoll/internal/ground/auditsetup"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/recordings"
	"github.com/kubetoll/kubetoll/internal/services/servicetest"
	"github.com/kubetoll/kubetoll/internal/testbed/script"
)

func tried(r *servicetest.Rig, rules string) model.PolicyTrial {
	r.T.Helper()
	policy, err := auditsetup.LoadAuditPolicy([]byte("apiVersion: audit.k8s.io/v1\nkind: Policy\n" + rules))
	r.Must(err)
	trial, err := r.Diagnose.TryPolicy(r.T.Context(), model.PolicyQuery{Logging: policy.Logging})
	r.Must(err)
	return trial
}

func TestAPolicySavesTheLinesThatItWouldLeaveOut(t *testing.T) {
	t.Parallel()
	r := servicetest.New(t, model.LatestTime)
	log, err := recordings.Unpack("metadata", "audit.log.gz")
	r.Must(err)
	batch := model.Batch{Cluster: "prod"}
	_, err = logfile.NewParser().ParseBytes(t.Context(), "log", log, &batch)
	r.Must(err)
	r.Must(r.Writer.Write(t.Context(), batch))
	r.Settle()
	cases := map[string]func(*auditv1.Event) bool{
		"rules: [{level: Metadata}]":                                func(*auditv1.Event) bool { return false },
		"omitStages: [RequestReceived]\nrules: [{level: Metadata}]": func(e *auditv1.Event) bool { return e.Stage == auditv1.StageRequestReceived },
		"omitStages: [ResponseStarted]\nrules: [{level: Metadata}]": func(e *auditv1.Event) bool { return e.Stage == auditv1.StageResponseStarted },
		`rules: [{level: None, resources: [{group: coordination.k8s.io}]}, {level: None, verbs: [watch]}, {level: Metadata}]`: func(e *auditv1.Event) bool {
			return e.Verb == "watch" || e.ObjectRef != nil && e.ObjectRef.APIGroup == "coordination.k8s.io"
		},
	}
	want := map[string]int{}
	for line := range bytes.Lines(log) {
		var event auditv1.Event
		r.Must(json.Unmarshal(line, &event))
		for rules, leavesOut := range cases {
			if leavesOut(&event) {
				want[rules] += len(line) - 1
			}
		}
	}
	for rules := range cases {
		// A watch's two earlier events are stored as one sum, and so told apart by an estimate.
		if got := tried(r, rules).Total.SavedBytes; math.Abs(float64(got)-float64(want[rules])) > 0.005*float64(want[rules]) {
			t.Errorf("%s saves %d bytes, not %d", rules, got, want[rules])
		}
	}
}

func TestLogFeesAreSavedAndTheRestOnlyMoves(t *testing.T) {
	t.Parallel()
	r := servicetest.New(t, model.LatestTime)
	r.Config.Set(servicetest.CentConfig(servicetest.WithBill(model.Bill{
		PerMonth: new(decimal.New(100, 0)), Items: map[model.Driver]model.BillItem{model.AuditDriver: {PerGB: new(decimal.New(5, -1))}},
	}), func(c *model.Config) {
		c.Weights = model.PerDriver{}
		for _, driver := range model.Drivers() {
			c.Weights[driver] = decimal.Zero
		}
		c.Weights[model.RequestsDriver] = decimal.New(1, 0)
	}))
	// Each writes a MiB a second, half of it bodies: 2,615.6 GiB in March's 744 hours, which cost 1,307.81.
	const monthsLog = 744 * 3600 << 20
	logged := func(r *model.Request) {
		r.LoggedBytes, r.ResponseBytes = 1<<20, 1<<19-uint32(len(`,"responseObject":`))
	}
	w := script.NewWorkload(1, 30*model.Minute)
	w.Between(0, w.Length, model.Second, script.Request(script.AccountOf("web", "reloader"), "get", "configmaps", "web/flags", logged))
	w.Between(0, w.Length, model.Second, script.Request(script.AccountOf("shop", "till"), "create", "events", "shop/", logged))
	r.Write(w.Requests)
	r.Settle()
	near := func(what string, got, want float64) {
		t.Helper()
		if math.Abs(got-want) > 0.002*want {
			t.Errorf("%s is %.0f, not %.0f", what, got, want)
		}
	}
	trial := tried(r, `rules: [{level: None, users: ["system:serviceaccount:web:reloader"]}, {level: Metadata}]`)
	if len(trial.Rows) != 2 || trial.Rows[0].Teams[0] != "web" || trial.Rows[0].Unlogged != 1800 || trial.Rows[1].Unlogged+int64(trial.Rows[1].Moved) != 0 {
		t.Fatalf("%+v", trial)
	}
	near("the log saved", float64(trial.Total.MonthlySavedBytes), 1.5*monthsLog)
	near("the fees saved", float64(trial.Total.Saving), 1.5*130781)
	near("the cost that is hidden", float64(trial.Total.Moved), 5000)

	for _, f := range findings(r, model.FindingsQuery{}) {
		if f.Kind == "hot-get" {
			const avoidable = 1 - 1.0/300
			near("the finding's cost", float64(f.Cost), 130781+5000)
			near("its log", float64(f.LogBytes), avoidable*monthsLog)
			near("its saving in log fees", float64(f.LogSaving), avoidable*130781)
			return
		}
	}
	t.Error("the reloader was not found")
}
