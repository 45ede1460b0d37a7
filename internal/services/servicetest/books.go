package servicetest

import (
	"bytes"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/export"
	"github.com/kubetoll/kubetoll/internal/services/finance"
	"github.com/kubetoll/kubetoll/internal/testbed/script"
)

// CentConfig charges a cent a request, and gives each namespace a team of its name.
func CentConfig(changes ...func(*model.Config)) *model.Config {
	config := &model.Config{Clusters: map[string]model.Cluster{"prod": {Rates: model.PerDriver{model.RequestsDriver: decimal.New(1, -2)}}}}
	for _, name := range []string{"ops", "shop", "web"} {
		config.Owners.Rules = append(config.Owners.Rules, model.OwnerRule{Namespace: name, Team: name})
	}
	for _, change := range changes {
		change(config)
	}
	return config
}

func WithBill(bill model.Bill) func(*model.Config) {
	return func(c *model.Config) { c.Clusters["prod"] = model.Cluster{Bill: bill} }
}

func SharingOps(c *model.Config) { c.Shared = []string{"system:serviceaccount:ops:*"} }

// WithJanuary has 10 requests by ops in January 2025. It is June.
func WithJanuary(t *testing.T, changes ...func(*model.Config)) *Rig {
	r := New(t, script.Instant("2025-06-10 00:00"))
	r.Config.Set(CentConfig(changes...))
	r.Write(script.CallsBy("ops", "2025-01-14 09:00", 10))
	return r
}

func (r *Rig) CloseMonth(month model.Month, amend ...model.Month) *model.Statement {
	r.T.Helper()
	result, err := r.Finance.Close(r.T.Context(), finance.CloseRequest{Month: month, Force: true, Amend: amend})
	r.Must(err)
	return &result.Statements[0]
}

func (r *Rig) Exported(month model.Month) string {
	r.T.Helper()
	chargeback, err := r.Finance.Chargeback(r.T.Context(), month, "")
	r.Must(err)
	var out bytes.Buffer
	r.Must(export.Write(&out, model.CSV, &chargeback))
	return out.String()
}

// ExpectPosted compares the teams' sums of the closed lines that meet a condition, as in "ops 0.1, web -2".
func (r *Rig) ExpectPosted(condition, want string) {
	r.T.Helper()
	r.Expect(`SELECT arrayStringConcat(arraySort(groupArray(concat(team, ' ', toString(total)))), ', ')
		FROM (SELECT team, sum(cost) AS total FROM statements WHERE `+condition+` GROUP BY team HAVING total != 0)`, want)
}

func (r *Rig) Transfer() (waiting bool) {
	r.T.Helper()
	waiting, err := r.Finance.Adjust(r.T.Context(), &model.Adjustment{From: "ops", To: "web", Amount: 500, Reason: "load test"}, true)
	r.Must(err)
	return waiting
}

func (r *Rig) SealDue() int {
	r.T.Helper()
	sealed, err := r.Finance.SealDue(r.T.Context())
	r.Must(err)
	return len(sealed)
}
